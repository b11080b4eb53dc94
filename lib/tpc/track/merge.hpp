#pragma once

#include "tpc/track/legs.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Tracks as lists of hits, each in the order of flight.
struct Chains {
  Buffer<int> begin; ///< For each track, and then the end.
  Buffer<int> hits;
  Buffer<int> track_of_hit;
  Buffer<Record<TrackState>> last_ends;
};

/// Joins the legs of one particle: across sector edges and other gaps, and through its turns.
Chains merge_legs(Executor& executor, const TrackingContext& context, const Legs& legs, int min_hits);

} // namespace driftlane::DRIFTLANE_BACK_END
