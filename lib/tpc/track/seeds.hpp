#pragma once

#include "tpc/track/follower.hpp"
#include "tpc/track/hits.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A seed stands if so many steps inwards find so many hits.
inline constexpr int steps_to_confirm_seed = 12, fewest_hits = 8;

/// One pass over the hits that are still unused.
struct Round {
  int first_row, row_step; ///< The rows that seed; the step is a power of two.
  float max_slope;         ///< Of a seed against the rows' normal, in y.
  int min_hits;            ///< Of a segment.
  float q_pt_sigma;        ///< How far from straight a seed may turn out to be, in c/GeV.

  /// How many of a detector's rows it seeds in.
  [[nodiscard]] int n_rows(int of) const { return max(of - 2 - first_row + row_step, 0) / row_step; }
};

/// The lines that a round seeds in, and how many hits they have.
struct RoundLines {
  RoundLines(Executor& executor, const Hits& hits, const Round& of);

  Round round;
  Buffer<int> offsets;
  Count n_hits;
};

/// Each hit of the round's rows with the straightest line through it, if a short way inwards confirms
/// that. The states head inwards, and come in the order of their hits.
Buffer<Record<TrackState>> find_seeds(Executor& executor, const Context& context, const Hits& hits,
                                      const RoundLines& lines);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
