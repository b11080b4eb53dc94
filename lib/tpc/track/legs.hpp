#pragma once

#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

inline constexpr int no_end = -1;

/// Pieces of track, and the links that join them. Leg i has the ends 2i, at its first hit, and 2i + 1, at its last.
struct Legs {
  static constexpr int max_count = 1 << 23; ///< So that an end and a rank fit one word.

  Legs(Executor& executor, int n_hits);

  /// Adds legs with no links, whose seats and ends are still to be filled in.
  void add(Executor& executor, int n_legs, int n_more_seats);

  Buffer<int> begin;       ///< Each leg's first seat, and then the end.
  Buffer<int> hit_at_seat; ///< A hit that two legs share knows only the later of its seats.
  Buffer<int> leg_at_seat;
  Buffer<Record<TrackState>> ends; ///< Each heads away from its leg.
  Buffer<int> links;               ///< For each end: the one that it is joined to, or `no_end`.
  Buffer<float> z_shifts;          ///< For each leg that bridges the central electrode: see `Chains`. Else 0.
  int count = 0;
  int n_seats = 0;

  struct Views {
    View<int> begin, hit_at_seat, leg_at_seat;
    View<Record<TrackState>> ends;
    View<int> links;
    View<float> z_shifts;

    [[nodiscard]] TrackState state(Int end) const { return gather_record<TrackState>(ends, end); }
  };
  [[nodiscard]] Views views() const {
    return {begin.view(), hit_at_seat.view(), leg_at_seat.view(), ends.view(), links.view(), z_shifts.view()};
  }
};

/// Would-be legs, before they have settled who gets which hit.
class Contest {
public:
  static constexpr int most_hits = 255;

  /// A leg with a link at each end is `anchored`: it stands however few hits it gets.
  struct Standing {
    static constexpr int out = 0, open = 1, anchored = 2;
  };

  struct Views {
    View<std::array<int, most_hits>> hits;
    View<int> n_hits, standing;

    void note(Int contender, Int place, Int hit, Mask mask) const {
      Lane::each_lane(mask, [to = hits](int own, int i, int value) { to[own][i] = value; }, contender, place, hit);
    }
  };

  Contest(Executor& executor, int n);

  [[nodiscard]] Views views() const { return {hits_.view(), n_hits_.view(), standing_.view()}; }

  /// A hit goes to the longest leg that wants it. Those that win `min_hits` and most of theirs share the others, and
  /// are added to `legs`. Gives their numbers in the contest.
  Buffer<int> settle(Executor& executor, const Hits& hits, int min_hits, Legs& legs) const;

private:
  Buffer<std::array<int, most_hits>> hits_;
  Buffer<int> n_hits_, standing_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
