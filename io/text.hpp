#pragma once

#include <algorithm>
#include <cctype>
#include <optional>
#include <span>
#include <string>

namespace driftlane::io {

[[nodiscard]] inline std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

/// The enumerator that a user's text names, in capitals or not.
template <class Enum>
[[nodiscard]] std::optional<Enum> choice_named(std::span<const std::string_view> choices, const std::string& text) {
  const auto found = std::ranges::find(choices, lower_case(text));
  return found == choices.end() ? std::nullopt : std::optional(static_cast<Enum>(found - choices.begin()));
}

} // namespace driftlane::io
