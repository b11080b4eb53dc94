#pragma once

#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Pieces of track that do not turn round in radius. No hit is on two of them.
///
/// Leg i has the ends 2i, at its first hit, and 2i + 1, at its last and innermost.
struct Legs {
  static constexpr int max_count = 1 << 23; ///< So that an end and a rank fit one word.

  Buffer<int> begin;       ///< Each leg's first seat, and then the end.
  Buffer<int> hit_at_seat; ///< The legs' hits, each leg from the outside in.
  Buffer<int> leg_at_seat;
  Buffer<Record<TrackState>> ends; ///< Each heads away from its leg.
  int count = 0;
  int n_seats = 0;

  struct Views {
    View<int> begin, hit_at_seat, leg_at_seat;
    View<Record<TrackState>> ends;

    [[nodiscard]] TrackState state(Int end) const { return gather_record<TrackState>(ends, end); }
  };
  [[nodiscard]] Views views() const { return {begin.view(), hit_at_seat.view(), leg_at_seat.view(), ends.view()}; }
};

/// Seeds and follows in rounds, long legs first. It gives every hit that it uses a seat.
Legs find_legs(Executor& executor, const TrackingContext& context, const Hits& hits);

} // namespace driftlane::DRIFTLANE_BACK_END
