#pragma once

#include "tpc/track/legs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Seeds and follows legs that do not turn round in radius, in rounds, the long ones first.
/// Their hits run from the outside in.
Legs find_legs(Executor& executor, const TrackingContext& context, const Hits& hits);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
