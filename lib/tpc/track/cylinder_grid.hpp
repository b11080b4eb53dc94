#pragma once

#include <driftlane/tpc/conditions.hpp>

#include <array>
#include <vector>

namespace driftlane::lib {

/// Nodes by z, then phi, then r. Those in phi go round the full circle, unless each sector has a grid of its own.
struct CylinderGrid {
  struct Axis {
    int n = 0;
    float first = 0, step = 1;
  };

  Axis r, phi, z;    ///< With sectors, `phi` is the first one's.
  int n_sectors = 0; ///< On a side.

  [[nodiscard]] int size() const { return r.n * phi.n * z.n; }
};

struct CylinderNodes {
  CylinderGrid grid;
  std::vector<std::array<float, 3>> values;
};

// These read the grid off the rows. They throw `InputError` unless it is regular and all values are finite.
CylinderNodes field_nodes(const tpc::FieldMap& map);
/// Side A's, then side C's, on the same grid and with the conditions' factors.
CylinderNodes distortion_nodes(const tpc::Conditions& conditions);

} // namespace driftlane::lib
