#pragma once

// The tracker's results as the caller's tables.

#include "tpc/track/members.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

struct Fits {
  OutwardFits outward;
  InwardFits inward;
};

/// All but the labels.
tpc::FoundTracks output_tracks(Executor& executor, const Context& context, const tpc::Conditions& conditions,
                               const Hits& hits, const Chains& chains, const Fits& fits, const Members& members);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
