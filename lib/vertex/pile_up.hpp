#pragma once

#include "vertex/source.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The beam's length, in time bins of drift.
struct LuminousRegion {
  float z_sigma;

  [[nodiscard]] float furthest() const { return 4 * z_sigma; }
};

struct PileUp {
  static constexpr int no_source = -1;

  Sources sources;
  Buffer<int> source_of_witness; ///< That whose primary it most likely is.
};

/// Finds the collisions that the witnesses call for. Each round proposes one for each peak that those so far leave
/// unexplained, takes the proposals that no better one competes with, and fits all anew.
PileUp resolve_pile_up(Executor& executor, const Witnesses& witnesses, LuminousRegion region);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
