#pragma once

#include <driftlane/settings.hpp>

namespace driftlane::tpc {

/// What changes during a run, and so comes with each call.
struct Conditions {
  float bz_tesla = 0.5F;
  float drift_cm_per_bin = 0.516F;

  static constexpr std::string_view section = "tpc";
  static constexpr auto settings() {
    using T = Conditions;
    return std::tuple{
        SettingInfo{"bz_tesla", &T::bz_tesla, -10, 10, "The physical field along +z, tesla"},
        SettingInfo{"drift_cm_per_bin", &T::drift_cm_per_bin, 0.01F, 10, "Drift velocity, cm per time bin"}};
  }
};

} // namespace driftlane::tpc
