#pragma once

// A frame is tracked in *slabs*, equal stretches of time whose edges depend on nothing else. A track that may go on
// beyond its slab is left to the *seam* there, which reaches one drift length into both neighbours, and has only the
// clusters that they left. So slabs need nothing from each other, nor do seams.

#include "core/math.hpp"

#include <driftlane/tpc/geometry.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A run of slabs, or of seams. A *tick* is a time bin, and a *depth* is a time as the drift that it allows, in cm.
struct Slabs {
  static constexpr float earliest_time = tpc::earliest_cluster, latest_time = 2.0F * tpc::n_time_bins;

  float cm_per_tick = 0, ticks_per_cm;
  float origin;    ///< The tick at which slab 0 begins.
  float width = 0; ///< In ticks; a whole number.
  int first = 0, count = 1;
  float seam_reach = 0; ///< In cm; 0 if nothing is left to seams.

  /// Four orbits, so that a frame's edges are also slabs', or as many times that as a slow drift needs. Clusters that
  /// `begin_early`, before time 0, have a slab of their own.
  static Slabs of(float drift_cm_per_bin, float drift_length, bool begin_early) {
    constexpr float four_orbits = 1782, spare_cm = 16;
    const float reach = drift_length + spare_cm;
    const float width = four_orbits * to_float(truncate(2 * reach / drift_cm_per_bin / four_orbits) + 1);
    const float origin = begin_early ? -width : 0;
    return {
        drift_cm_per_bin, 1 / drift_cm_per_bin, origin, width, 0, truncate((latest_time - origin) / width) + 1, reach};
  }

  static Slabs whole_frame(float drift_cm_per_bin) {
    return {drift_cm_per_bin, 1 / drift_cm_per_bin, earliest_time, latest_time - earliest_time};
  }

  /// Seam i lies about the edge at which slab i begins.
  [[nodiscard]] Slabs seams() const { return {cm_per_tick, ticks_per_cm, origin - width / 2, width, first, count + 1}; }

  /// From this run's slab `begin` to before its `end`.
  [[nodiscard]] Slabs part(int begin, int end) const {
    Slabs some = *this;
    some.first = first + begin;
    some.count = end - begin;
    return some;
  }

  [[nodiscard]] bool has_seams() const { return seam_reach > 0; }

  static Float depth(Int volume, Float z) { return negated_if(!has_bits(volume, 1), z); }
  [[nodiscard]] Float depth_at(Float time) const { return time * cm_per_tick; }

  /// Counted from `first`. A depth before or after the run, or NaN, counts to one of its ends.
  [[nodiscard]] Int slab_at(Float depth) const {
    return clamp(to_int(clamp(fma(depth, ticks_per_cm, -origin) * (1 / width), 0.0F, 1e6F)) - first, 0, count - 1);
  }
  [[nodiscard]] Int volume_at(Int side, Float z) const {
    return count == 1 ? side : 2 * slab_at(depth(side, z)) + side;
  }

  [[nodiscard]] Float ticks_within(Int slab, Float depth) const {
    return fma(depth, ticks_per_cm, fma(to_float(slab + first), -width, -origin));
  }

  /// The depth of the nearest edge between two slabs.
  [[nodiscard]] Float nearest_edge(Float depth) const {
    return depth_at(
        fma(width, to_float(max(to_int(fma(depth, ticks_per_cm / width, 0.5F - origin / width)), 1)), origin));
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
