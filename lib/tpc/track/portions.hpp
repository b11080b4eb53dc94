#pragma once

// Shares out a frame's slabs and seams. On a CPU a portion is one of them, or a few sparse ones; a GPU takes all at
// once. No track depends on that.

#include "tpc/track/hits.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

struct Portion {
  Slabs slabs;
  std::optional<SomeRows> rows; ///< None for all the clusters.
};

struct Portions {
  std::vector<Portion> list;
  Buffer<int> first_rows, offsets; ///< What their rows are views of.
};

Portions portions_of_slabs(Executor& executor, const ClusterViews& clusters, const Slabs& slabs);

/// Of the clusters near the slabs' edges that have no `uses`.
Portions portions_of_seams(Executor& executor, const ClusterViews& clusters, const Slabs& slabs, View<const int> uses);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
