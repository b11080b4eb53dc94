#pragma once

// Reads an input as edits to valid values. Random bytes would hardly ever get past a stage's first checks.

#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

namespace driftlane::fuzz {

struct Edit {
  enum class Kind : std::uint8_t { set_row, set_all_rows, add_to_row, copy_row, resize, set_row_to_extreme, n_kinds };

  std::uint8_t field; ///< Columns, tables and settings are numbered as they are offered.
  std::uint8_t kind;
  std::uint16_t row;
  std::uint32_t bits;

  [[nodiscard]] bool is(Kind other) const { return kind % static_cast<int>(Kind::n_kinds) == static_cast<int>(other); }
};

template <class T> std::vector<T> records_in(std::string_view input) {
  std::vector<T> records(input.size() / sizeof(T));
  std::copy_n(input.begin(), records.size() * sizeof(T), reinterpret_cast<char*>(records.data()));
  return records;
}

/// No edit, and one of each field.
inline std::vector<std::string> edit_seeds() {
  std::vector<std::string> seeds{""};
  for (std::uint8_t field = 0; field < 160; ++field) {
    const Edit edit{field, static_cast<std::uint8_t>(Edit::Kind::set_row_to_extreme), field, 2};
    seeds.emplace_back(reinterpret_cast<const char*>(&edit), sizeof edit);
  }
  return seeds;
}

template <class T> T extreme(std::uint32_t choice) {
  if constexpr (std::floating_point<T>) {
    constexpr std::array values{0.0F, 1.0F, 0.99999994F, 1e-42F, 1e-20F,   2e-6F, 250.0F,
                                9e5F, 3e9F, 1e19F,       3e38F,  INFINITY, NAN};
    return values[choice / 2 % values.size()] * (choice % 2 == 0 ? 1.0F : -1.0F);
  } else {
    return static_cast<T>((std::uint64_t{1} << choice / 3 % 33) + choice % 3 - 2); // At a power of two, or just below.
  }
}

class Editor {
public:
  explicit Editor(std::string_view input) : edits_(records_in<Edit>(input)) {}

  template <class... T> void operator()(T&... values) { (edit(values), ...); }

  /// A number by which the input chooses among alternatives. It stays while later edits change.
  [[nodiscard]] std::size_t choice() const { return edits_.empty() ? 0 : edits_.front().row; }

private:
  template <class T> void edit(T& value) {
    if constexpr (Table<T>) {
      for (const Edit& change : next_field())
        for_each_column(value, [&](const auto& /*info*/, auto& column) {
          if (change.is(Edit::Kind::copy_row) || change.is(Edit::Kind::resize)) apply(change, column);
        });
      for_each_column(value, [&](const auto& /*info*/, auto& column) { this->edit(column); });
    } else if constexpr (Settings<T>) {
      for_each_setting(value, [&](const auto& /*info*/, auto& setting) { this->edit(setting); });
    } else {
      for (const Edit& change : next_field()) apply(change, value);
    }
  }

  std::vector<Edit> next_field() {
    std::vector<Edit> chosen;
    std::ranges::copy_if(edits_, std::back_inserter(chosen),
                         [&](const Edit& edit) { return std::cmp_equal(edit.field, field_); });
    ++field_;
    return chosen;
  }

  template <class T> static void apply(const Edit& edit, Column<T>& column) {
    std::vector<T> values(column.begin(), column.end());
    if (edit.is(Edit::Kind::resize)) {
      values.resize(edit.row % (values.size() + 20), values.empty() ? T{} : values.back());
    } else if (edit.is(Edit::Kind::set_all_rows)) {
      for (T& value : values) apply(edit, value);
    } else if (!values.empty() && edit.is(Edit::Kind::copy_row)) {
      values[edit.row % values.size()] = values[edit.bits % values.size()];
    } else if (!values.empty()) {
      apply(edit, values[edit.row % values.size()]);
    }
    column = std::move(values);
  }

  template <class T, std::size_t N> static void apply(const Edit& edit, std::array<T, N>& row) {
    apply(edit, row[edit.kind / static_cast<int>(Edit::Kind::n_kinds) % N]);
  }

  template <class T>
    requires std::is_scalar_v<T>
  static void apply(const Edit& edit, T& value) {
    if constexpr (std::same_as<T, bool>) {
      value = edit.bits % 2 != 0;
    } else if (edit.is(Edit::Kind::set_row_to_extreme)) {
      value = extreme<T>(edit.bits);
    } else if constexpr (std::floating_point<T>) {
      const auto step = static_cast<float>(static_cast<std::int16_t>(edit.bits)) / 64;
      value = edit.is(Edit::Kind::add_to_row) ? value + step : std::bit_cast<float>(edit.bits);
    } else {
      value =
          static_cast<T>(edit.is(Edit::Kind::add_to_row) ? static_cast<std::uint32_t>(value) + edit.bits : edit.bits);
    }
  }

  std::vector<Edit> edits_;
  int field_ = 0;
};

} // namespace driftlane::fuzz
