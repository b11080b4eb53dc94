#pragma once

// What the tracks of continuous readout tell of their collisions. Times are in time bins.
//
// A primary of a collision at time t and at z points to z = 0 at the *apparent time* t - side * z / drift velocity. So
// a collision shows as one peak of those times on each side. A track that leaves through the pads, or crosses the
// central electrode, is *timed*: it tells t itself. Any other limits t, since its clusters must lie within the drift
// length.

#include "vertex/beam.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// A track that may be a primary.
struct Witness {
  Float sign; ///< +1 on side A, -1 on C.
  Float apparent, weight;
  Float earliest, latest;
  Float time, time_weight; ///< The latter is 0 unless it is timed. Weights are inverse variances.
  Float background;        ///< The density there of tracks that are of no collision, per time bin.
};

/// Times from a few orbits before a frame to its end, as whole numbers that sort by side and then by time.
struct TimeKey {
  static constexpr int bits = 24;
  static constexpr float earliest = -4096, per_bin = 32, latest = (1 << (bits - 1)) / per_bin + earliest - 1;

  static Int of(Float time, Float sign = 1.0F) {
    return to_int((clamp(time, earliest, latest) - earliest) * per_bin) + select(sign < 0.0F, 1 << (bits - 1), 0);
  }
};

/// Some consecutive elements, of which every `stride`-th stands for as many.
struct Sample {
  Int begin, end, stride;

  static Sample of(Int begin, Int end, int most) {
    return {begin, end, truncate(to_float(max(end - begin - 1, 0)) / static_cast<float>(most)) + 1};
  }

  /// Calls `body(Int index, Float share)`. The share is the stride, or 0 in lanes that are through.
  template <class Body> void for_each(const Body& body) const {
    for (Int i = begin + (stride >> 1); any(i < end); i = i + stride)
      body(select(i < end, i, 0), select(i < end, to_float(stride), 0.0F));
  }
};

/// By side, then by apparent time.
struct Witnesses {
  Buffer<Record<Witness>> records;
  Buffer<int> keys;
  Buffer<int> rows; ///< In the tracks.

  struct Views {
    View<const Record<Witness>> records;
    View<const int> keys;
    int size;

    [[nodiscard]] Witness operator[](Int index) const { return gather_record<Witness>(records, index); }

    /// Those of one side within `reach` of an apparent time, or at `most` so many of them.
    [[nodiscard]] Sample near(Float sign, Float apparent, Float reach, int most = max_rows) const {
      return Sample::of(lower_bound(keys, size, TimeKey::of(apparent - reach, sign)),
                        lower_bound(keys, size, TimeKey::of(apparent + reach, sign) + 1), most);
    }
  };

  [[nodiscard]] int size() const { return keys.size(); }
  [[nodiscard]] Views views() const { return {records.view(), keys.view(), size()}; }
};

/// How much later the tracks through the pads put their collisions than the two sides' peaks do. That is 0 only with
/// the true drift velocity, since the one time is taken at the pads and the other at the electrode.
struct PadDelay {
  float bins, error;
};

struct Testimony {
  Witnesses witnesses; ///< With the delay taken out.
  std::optional<PadDelay> delay;
};

/// Collisions lie at most `furthest` from z = 0, in time bins of drift.
Testimony hear_tracks(Executor& executor, const tpc::Tracks& tracks, const Buffer<Record<Passage>>& passages,
                      const tpc::Conditions& conditions, const Beam& beam, float furthest);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
