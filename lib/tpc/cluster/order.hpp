#pragma once

#include "tpc/cluster/tiles.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {

/// A portion's clusters in O2's order, with no room to spare.
struct SortedClusters {
  Buffer<Record<PackedCluster>> packed;
  Buffer<int> label_begin; ///< For each cluster, and then the end; empty without labels.
  Buffer<std::uint64_t> labels;
};

SortedClusters sort_clusters(Executor& executor, const LooseClusters& loose, const Portion& portion, float time_shift);

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
