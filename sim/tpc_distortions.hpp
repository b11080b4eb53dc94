#pragma once

// The simulation uses a formula, and hands out a map of it.

#include "sim/kinematics.hpp"

#include <driftlane/tpc/conditions.hpp>

namespace driftlane::sim {

/// Like those of space charge: they grow with the drift, and push the inner and outer rows' clusters to the middle.
struct Distortions {
  double largest; ///< cm

  /// Where the ionisation at a point is measured, if it drifts to this side.
  [[nodiscard]] Vector measured(Vector position, int side) const;
  /// It has no rows if there are none.
  [[nodiscard]] tpc::DistortionMap map() const;
};

} // namespace driftlane::sim
