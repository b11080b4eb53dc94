#pragma once

#include <driftlane/tpc/conditions.hpp>

#include <array>

namespace driftlane::tpc {

/// A solenoid's field to second order, which fits ALICE's measured one within 0.12% rms over the TPC.
struct DRIFTLANE_API Solenoid {
  double bz_tesla; ///< At the centre.
  double drop;     ///< The share by which it is lower on the axis at the pad planes.

  /// In tesla, at a point in cm.
  [[nodiscard]] std::array<double, 3> at(double x, double y, double z) const {
    constexpr double length = 250;
    const double bend = bz_tesla * drop / (length * length);
    return {bend * z * x, bend * z * y, bz_tesla - bend * (z * z - (x * x + y * y) / 2)};
  }

  /// It has no rows if the field is uniform.
  [[nodiscard]] FieldMap map() const;
};

} // namespace driftlane::tpc
