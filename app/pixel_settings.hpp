#pragma once

#include <driftlane/settings.hpp>

#include <array>

namespace driftlane::app {

/// What the tool may change in the pixel conditions.
struct PixelConditionSettings {
  enum class Constants : std::uint8_t { stated, run3 };

  float bz_tesla = unstated;
  Constants constants = Constants::stated;

  static constexpr std::string_view section = "pixel";
  static constexpr std::array<std::string_view, 2> constants_names{"stated", "run3"};
  static constexpr auto settings() {
    using T = PixelConditionSettings;
    return std::tuple{
        SettingInfo{"bz_tesla", &T::bz_tesla, -10, 10, "The field along +z, which pixel tracks need; CMS's is 3.8"}
            .optional(),
        SettingInfo{"constants", &T::constants, constants_names,
                    "With run3, gains are in electrons and every layer's charge cut is 4000"}};
  }
};

} // namespace driftlane::app
