#pragma once

#include "tpc/track/legs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Follows on from the chosen `ends` of legs: over gaps, round turns and through the central electrode. The hits on
/// the way become a leg that is linked to its end. If `joins_legs`, it is also linked to the end that it runs into.
/// Otherwise, or if it runs into none, it is followed on in turn.
void extend_legs(Executor& executor, const TrackingContext& context, const Hits& hits, Buffer<int> ends,
                 bool joins_legs, Legs& legs);

/// Whether a track will be over the rows again before the follower gives up.
inline Mask may_go_on(const Helix& helix) {
  constexpr float inner = tpc::pad_rows.front().x, outer = tpc::pad_rows.back().x, margin = 6, furthest = 25;
  const Float radius = length(helix.position);
  const Mask heads_outwards = dot(helix.position, helix.direction) > 0.0F;
  const Float nearest = helix.distance_from({0.0F, 0.0F});
  const Mask turns_in_time = select(heads_outwards, 2.0F - abs(helix.curvature) * (outer + furthest - nearest),
                                    inner - furthest - nearest) < 0.0F;
  return turns_in_time || select(heads_outwards, outer - radius, radius - inner) > margin;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
