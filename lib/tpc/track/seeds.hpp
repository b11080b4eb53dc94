#pragma once

#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// One pass over the hits that are still unused.
struct Round {
  int first_row, row_step; ///< The rows that seed; the step is a power of two.
  float max_slope;         ///< Of a seed against the rows' normal, in y.
  int min_hits;            ///< Of a leg.
  float q_pt_sigma = 10;   ///< How far from straight a seed may turn out to be, in c/GeV.
};

/// Each hit of the round's rows with the straightest line through it, if a short way inwards confirms
/// that. The states head inwards, and come in the order of their hits.
Buffer<Record<TrackState>> find_seeds(Executor& executor, const TrackingContext& context, const Hits& hits,
                                      const Round& round);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
