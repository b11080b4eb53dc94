#pragma once

#include "tpc/track/legs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Links open ends that lie on one helix, with too long a way between them to follow hit by hit: through the inner
/// hole, outside the rows, or along a sector's edge.
void link_across_gaps(Executor& executor, const TrackingContext& context, const Legs& legs);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
