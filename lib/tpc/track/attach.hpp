#pragma once

// Where a track runs along a row or steeply in z, it leaves several clusters in that row, and a filter takes only one
// at each step. So the way that it took is gone over again, in short pieces that are each a lane.

#include "tpc/track/follower.hpp"
#include "tpc/track/hits.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// The interval of a chain that leads up to one of its entries, as it was measured.
struct Interval {
  Helix helix; ///< At its end, with z as its hits have it.
  Float arc;   ///< 0 if there is nothing to find on it.
  Across variance;
  Int volume, sector, entry;
};

/// Hits that no segment has, by the entry before which they belong.
struct Attachments {
  Buffer<int> hit, entry;
  double lane_occupancy = 1; ///< Of the searches in a row: the share of their lanes that had that row within reach.
};

/// Each hit goes to the interval that passes nearest, if one passes its gate within reach of its row.
Attachments attach_hits(Executor& executor, const Context& context, const Hits& hits,
                        const Buffer<Record<Interval>>& intervals, bool scans_all_rows = false);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
