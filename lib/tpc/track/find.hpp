#pragma once

#include "tpc/track/hits.hpp"
#include "tpc/track/segments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Seeds and follows segments in rounds, the long ones first. Their hits run from the outside in.
Segments find_segments(Executor& executor, const Context& context, const Hits& hits);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
