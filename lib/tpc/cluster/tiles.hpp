#pragma once

#include "tpc/cluster/labels.hpp"
#include "tpc/cluster/noisy_pads.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {

/// A portion's peaks, in no defined order.
struct LooseClusters {
  static constexpr int dropped = -1;

  [[nodiscard]] int size() const { return line.size(); }

  Buffer<Record<PackedCluster>> packed;
  Buffer<int> line; ///< 152 * sector + row, or `dropped` for a peak that makes no cluster.
  Buffer<int> time; ///< As in `packed`.
  int n_time_bins;  ///< No peak is as late.

  Buffer<LabelRange> label_ranges;
  Buffer<std::uint64_t> labels;
};

/// `labels`, if there are any, count digits as the samples do.
LooseClusters cluster_tiles(Executor& executor, const PadTables& pads, const SlicedSamples& samples,
                            const NoisyPads& noisy, const tpc::ClusterSettings& settings,
                            const std::optional<LabelIndex::Views>& labels);

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
