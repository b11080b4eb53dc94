#pragma once

#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

struct Fit {
  TrackState state; ///< At the first hit, heading away from the others.
  Float chi2;
  Float turn;         ///< In rad, from the first hit to the last.
  Float z_min, z_max; ///< Of the hits.
};

/// Fits each list of hits from its last to its first. `last_ends` are near the last hits, heading away from
/// the others; they only say where to linearise.
Buffer<Record<Fit>> fit_backwards(Executor& executor, const TrackingContext& context,
                                  const Buffer<Record<TrackState>>& last_ends, View<const int> list_begin,
                                  View<const int> lists);

} // namespace driftlane::DRIFTLANE_BACK_END
