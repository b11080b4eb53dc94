#pragma once

#include "tpc/track/refit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// The clusters on each track: by track, then along its flight.
struct Members {
  Buffer<int> begin; ///< For each track, and then the end.
  Buffer<int> track, cluster;
};

/// The chains' hits less their outliers and repeats, with the attached hits in their places.
/// `paths` are those of `InwardFits`.
Members list_members(Executor& executor, const Hits& hits, const Chains& chains, View<const int> paths,
                     const Attachments& attached);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
