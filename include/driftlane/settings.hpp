#pragma once

#include <driftlane/error.hpp>

#include <concepts>
#include <cstddef>
#include <span>
#include <sstream>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace driftlane {

/// Declares one setting; its default is the member's initialiser. The command line, TOML files and
/// the reference page derive from these declarations.
template <class Owner, class T> struct SettingInfo {
  using value_type = T;

  /// A number from `low` to `high`, both included.
  constexpr SettingInfo(std::string_view name, T Owner::* member, std::type_identity_t<T> low,
                        std::type_identity_t<T> high, std::string_view meaning)
      : name(name), member(member), low(low), high(high), meaning(meaning) {}

  /// An enumerator; `choices` names them in order.
  constexpr SettingInfo(std::string_view name, T Owner::* member, std::span<const std::string_view> choices,
                        std::string_view meaning)
      : name(name), member(member), low(), high(static_cast<T>(choices.size() - 1)), choices(choices),
        meaning(meaning) {}

  std::string_view name;
  T Owner::* member;
  T low;
  T high;
  std::span<const std::string_view> choices;
  std::string_view meaning;
};

/// A struct of settings, with the section that prefixes their names and a tuple of their `SettingInfo`.
template <class T>
concept Settings = requires {
  { T::section } -> std::convertible_to<std::string_view>;
  T::settings();
};

/// Calls `visit(info, value)` for each setting, in the declared order.
template <class T, class Visitor>
  requires Settings<std::remove_const_t<T>>
void for_each_setting(T& settings, Visitor visit) {
  std::apply([&](const auto&... info) { (visit(info, settings.*info.member), ...); }, T::settings());
}

/// Throws `SettingError` if a value is out of its range. Every stage does this when it is made.
template <Settings T> void check_settings(const T& settings) {
  for_each_setting(settings, [](const auto& info, auto value) {
    if (value >= info.low && value <= info.high) return;
    std::ostringstream text;
    text << T::section << '.' << info.name << " is " << static_cast<double>(value) << ", but must be from "
         << static_cast<double>(info.low) << " to " << static_cast<double>(info.high);
    throw SettingError(text.str());
  });
}

} // namespace driftlane
