#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

namespace driftlane {

/// When a table that comes with a result is written to a file.
enum class Stored : std::uint8_t { never, always, if_any, once };

/// Declares a member that is neither a column nor a setting, such as what comes with a stage's result. Python, the
/// tool's output and its summary derive from these declarations, which a struct gives as a tuple in `members()`.
template <class Owner, class T> struct MemberInfo {
  using value_type = T;

  constexpr MemberInfo(std::string_view name, T Owner::* member, std::string_view meaning = "")
      : name(name), member(member), meaning(meaning) {}

  [[nodiscard]] constexpr MemberInfo written(Stored when) const {
    auto info = *this;
    info.stored = when;
    return info;
  }

  /// A column that files hold as a table of its own.
  [[nodiscard]] constexpr MemberInfo written_as(std::string_view its_table, std::string_view its_column) const {
    auto info = written(Stored::always);
    info.table = its_table;
    info.column = its_column;
    return info;
  }

  /// Only a call on raw data fills it.
  [[nodiscard]] constexpr MemberInfo of_raw_data() const {
    auto info = *this;
    info.is_of_raw_data = true;
    return info;
  }

  /// The rows of an input that were left out, or their number. `why` follows, say, "left out 3 tracks".
  [[nodiscard]] constexpr MemberInfo left_out_of(std::string_view input, std::string_view why) const {
    auto info = *this;
    info.table = input;
    info.complaint = why;
    return info;
  }

  std::string_view name;
  T Owner::* member;
  std::string_view meaning;
  Stored stored = Stored::never;
  bool is_of_raw_data = false;
  std::string_view table, column, complaint;
};

} // namespace driftlane
