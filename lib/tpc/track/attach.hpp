#pragma once

// Where a track runs along a row or steeply in z, it leaves several clusters in that row, and a filter takes only one
// at each step. So the way that it took is gone over again, in short pieces that are each a lane.

#include "tpc/track/follower.hpp"
#include "tpc/track/hits.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// The interval of a chain that leads up to one of its entries, as it was measured.
struct Interval {
  Helix helix; ///< At its end, with z as its hits have it.
  Float arc;
  Across variance;
  Int volume, sector, entry;
};

struct Intervals {
  Buffer<Record<Interval>> records; ///< Undefined where there is no piece.
  Buffer<int> n_pieces;             ///< With room for a scan.

  static Int pieces_of(Float arc) {
    constexpr float longest_piece = 2, longest_interval = 128; // cm
    return select(arc < longest_interval, to_int(arc * (1 / longest_piece)) + 1, 0);
  }
};

/// Whether to search every row, and to count how full the lanes are. Both serve `LooperFollower`.
struct AttachOptions {
  bool scans_all_rows = false, counts_lanes = false;
};

/// Hits that no segment has, by the entry before which they belong.
struct Attachments {
  Buffer<int> hit, entry;
  double lane_occupancy = 1; ///< Of the searches in a row: the share of their lanes that had that row within reach.
};

/// Each hit goes to the interval that passes nearest, if one passes its gate within reach of its row.
Attachments attach_hits(Executor& executor, Context context, const Hits& hits, Intervals all,
                        AttachOptions options = {});

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
