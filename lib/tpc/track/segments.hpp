#pragma once

#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// One of a segment's two ends, or none. `I` is `int`, or `Int` for one in each lane.
template <class I> struct EndOf {
  I number; ///< Its place in the lists of ends.

  static EndOf none() { return {-1}; }
  static EndOf first_of(I segment) { return {2 * segment}; }
  static EndOf last_of(I segment) { return {2 * segment + 1}; }

  [[nodiscard]] auto exists() const { return number >= 0; }
  [[nodiscard]] auto is_last() const { return (number & 1) != 0; }
  [[nodiscard]] I segment() const { return number >> 1; }
  [[nodiscard]] EndOf opposite() const { return {number ^ 1}; }
  /// One that is safe to read.
  [[nodiscard]] EndOf or_any() const { return {max(number, 0)}; }
};
using End = EndOf<int>;
using Ends = EndOf<Int>;

/// Pieces of track that do not turn round in radius, and the links that merge them. Their hits stand in one list,
/// whose places are *slots*.
struct Segments {
  static constexpr int max_count = 1 << 23; ///< So that a segment and a rank fit one word.
  static constexpr int no_slot = -1, no_bid = std::numeric_limits<int>::max();

  Segments(Executor& executor, int n_hits);

  /// Adds segments with no links, whose slots and ends are still to be filled in.
  void add(Executor& executor, int n_segments, int n_more_slots);

  Buffer<int> begin; ///< Each segment's first slot, and then the end.
  Buffer<int> hit_in_slot, segment_of_slot;
  Buffer<int> slot_of_hit;         ///< A hit that two segments share knows only the later of its slots.
  Buffer<int> bid_for_hit;         ///< `no_bid` for an unused one, but while candidates vie for it.
  Buffer<Record<TrackState>> ends; ///< Each heads away from its segment.
  Buffer<int> links;               ///< For each end: the one that it is merged with, if any.
  Buffer<float> z_shifts; ///< For one of two ends that meet across the central electrode: see `Chains`. Else 0.
  int count = 0;
  int n_slots = 0;

  struct Views {
    View<int> begin, hit_in_slot, segment_of_slot, slot_of_hit;
    View<Record<TrackState>> ends;
    View<int> links;
    View<float> z_shifts;

    [[nodiscard]] TrackState state(Ends end) const { return gather_record<TrackState>(ends, end.number); }
    void set_state(Ends end, const TrackState& state, Mask mask) const {
      scatter_record(ends, end.number, state, mask);
    }
    [[nodiscard]] Mask is_open(Ends end) const { return !Ends{gather(links, end.number)}.exists(); }
    [[nodiscard]] int size_of(int segment) const { return begin[segment + 1] - begin[segment]; }

    /// For a track that enters a segment at `end`: where it enters the next.
    [[nodiscard]] End after(End end) const { return {links[end.opposite().number]}; }

    void link(Ends a, Ends b, Mask mask) const {
      const auto join = [this](int one, int other) {
        expect(!End{links[one]}.exists() && !End{links[other]}.exists(), "an end is merged once");
        links[one] = other;
        links[other] = one;
      };
      Lane::each_lane(mask, join, a.number, b.number);
    }
  };
  [[nodiscard]] Views views() const {
    return {begin.view(), hit_in_slot.view(), segment_of_slot.view(), slot_of_hit.view(),
            ends.view(),  links.view(),       z_shifts.view()};
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
