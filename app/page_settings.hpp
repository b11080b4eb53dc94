#pragma once

#include <driftlane/settings.hpp>

#include <cstdint>
#include <limits>
#include <optional>

namespace driftlane::app {

/// How the tool treats files of TPC pages.
struct PageSettings {
  static constexpr std::int64_t earliest = -1;

  std::int64_t first_orbit = earliest;
  bool damage_is_fatal = false;

  [[nodiscard]] std::optional<std::uint32_t> given_first_orbit() const {
    if (first_orbit == earliest) return std::nullopt;
    return static_cast<std::uint32_t>(first_orbit);
  }

  static constexpr std::string_view section = "pages";
  static constexpr auto settings() {
    using T = PageSettings;
    return std::tuple{SettingInfo{"first_orbit", &T::first_orbit, earliest, std::numeric_limits<std::uint32_t>::max(),
                                  "Where frame 0 of page files starts; -1 is at the earliest page, or 0 when encoding"},
                      SettingInfo{"damage_is_fatal", &T::damage_is_fatal, false, true,
                                  "The first damaged page ends the run with an error"}};
  }
};

} // namespace driftlane::app
