#pragma once

// The magnetic field and the distortions. The simulation uses the formulas, and hands out maps of them.

#include "sim/kinematics.hpp"

#include <driftlane/tpc/conditions.hpp>

namespace driftlane::sim {

/// A solenoid's field, to second order.
struct Solenoid {
  double bz_tesla; ///< At the centre.
  double drop;     ///< The share by which it is lower on the axis at the pad planes.

  [[nodiscard]] Vector at(Vector position) const;
  /// It has no rows if the field is uniform.
  [[nodiscard]] tpc::FieldMap map() const;
};

/// Like those of space charge: they grow with the drift, and push the inner and outer rows' clusters to the middle.
struct Distortions {
  double largest; ///< cm

  /// Where the ionisation at a point is measured, if it drifts to this side.
  [[nodiscard]] Vector measured(Vector position, int side) const;
  /// It has no rows if there are none.
  [[nodiscard]] tpc::DistortionMap map() const;
};

} // namespace driftlane::sim
