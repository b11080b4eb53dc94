#pragma once

#include "core/primitives.hpp"

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Gives the tracks their `label` and `purity`. Throws `InputError` for a label of a cluster that does not exist.
void label_tracks(Executor& executor, const tpc::ClusterLabels& labels, int n_clusters, tpc::FoundTracks& tracks);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
