#pragma once

#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>

namespace driftlane::tpc {

/// No rows, or one for each pad: by sector, row and pad.
struct PadGains {
  Column<float> gain; ///< Charges are divided by it, but at most doubled. Up to 1e-5 it counts as 1.

  [[nodiscard]] std::size_t size() const { return gain.size(); }
  static constexpr std::string_view name = "pad_gains";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"gain", &PadGains::gain}}; }
};

/// What changes during a run, and so comes with each call.
struct Conditions {
  float bz_tesla = 0.5F;
  float drift_cm_per_bin = 0.516F;
  PadGains pad_gains;

  static constexpr std::string_view section = "tpc";
  static constexpr auto settings() {
    using T = Conditions;
    return std::tuple{
        SettingInfo{"bz_tesla", &T::bz_tesla, -10, 10, "The physical field along +z, tesla"},
        SettingInfo{"drift_cm_per_bin", &T::drift_cm_per_bin, 0.01F, 10, "Drift velocity, cm per time bin"}};
  }
};

} // namespace driftlane::tpc
