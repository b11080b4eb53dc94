#pragma once

#include <driftlane/error.hpp>

#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <sstream>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace driftlane {

/// The default of a real setting for which no value can be assumed.
inline constexpr float unstated = std::numeric_limits<float>::quiet_NaN();

template <class T> [[nodiscard]] bool is_stated(T value) {
  // By its bits, since with -ffast-math a caller's `std::isnan` is always false.
  if constexpr (std::floating_point<T>)
    return std::bit_cast<std::uint32_t>(static_cast<float>(value)) << 1U <= 0xFF000000;
  return true;
}

inline void fall_back(float& setting, float if_unstated) { setting = is_stated(setting) ? setting : if_unstated; }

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

  /// The value may be `unstated`.
  [[nodiscard]] constexpr SettingInfo optional() const {
    auto info = *this;
    info.is_optional = true;
    return info;
  }

  std::string_view name;
  T Owner::* member;
  T low;
  T high;
  std::span<const std::string_view> choices;
  std::string_view meaning;
  bool is_optional = false;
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
    if ((value >= info.low && value <= info.high) || (info.is_optional && !is_stated(value))) return;
    std::ostringstream text;
    text << T::section << '.' << info.name << " is " << static_cast<double>(value) << ", but must be from "
         << static_cast<double>(info.low) << " to " << static_cast<double>(info.high);
    throw SettingError(text.str());
  });
}

} // namespace driftlane
