#pragma once

// The tracker's results as the caller's tables.

#include "tpc/track/members.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

struct Fits {
  OutwardFits outward;
  InwardFits inward;
  Buffer<float> dedx;
};

/// All but the labels and the classes. It adds to `uses`, which is 0 for each row of the input that is on no track.
tpc::FoundTracks output_tracks(Executor& executor, const Context& context, const tpc::Conditions& conditions,
                               tpc::Recording recording, const Hits& hits, const Chains& chains, const Fits& fits,
                               const Members& members, View<int> uses);

tpc::ClusterClasses classify_clusters(Executor& executor, const Buffer<int>& uses);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
