#pragma once

#include "tpc/track/segments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// What following on from an end may do.
enum class Following : std::uint8_t { only_extends, merges };

/// Follows on from the chosen `ends` of segments: over gaps, round turns and through the central electrode. The hits on
/// the way become a segment that is linked to its end. If it `merges`, that is also linked to the end that it runs
/// into. Otherwise, or if it runs into none, it is followed on in turn.
void follow_ends(Executor& executor, const Context& context, Buffer<int> ends, Following following, Segments& segments);

/// Links open ends that lie on one helix, with too long a way between them to follow hit by hit: through the inner
/// hole, outside the rows, along a sector's edge, or round a turn in which a looper crosses the central electrode.
void merge_across_gaps(Executor& executor, const Context& context, int n_volumes, const Segments& segments);

/// It never does in triggered data, where nothing happens there.
inline Mask heads_for_electrode(const Model& model, const TrackState& end) {
  return model.shift_sign(end.volume) * end.path.tgl < 0.0F;
}

/// For two ends on different sides of the central electrode: the shift of `Chains` that makes z continuous.
inline Float z_shift_between(const Context& context, const TrackState& measured_a, const TrackState& measured_b) {
  const TrackState a = context.corrected(measured_a), b = context.corrected(measured_b);
  const Helix helix = context.helix(a);
  const Float a_at_b = fma(arc_ahead(helix, b.path.position), helix.tgl, helix.z);
  return 0.5F * context.model.shift_sign(a.volume) * ((b.z_origin - a.z_origin) + (b.path.z - a_at_b));
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
