#pragma once

#include "tpc/cluster/rules.hpp"
#include "tpc/cluster/slices.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// A row for each peak, in no defined order.
struct LooseClusters {
  /// The line of a peak whose cluster was dropped. It sorts after all others.
  static constexpr int dropped = tpc::n_sectors << 8;
  static constexpr int line_bits = 14;

  [[nodiscard]] int size() const { return line.size(); }

  Buffer<Record<PackedCluster>> packed;
  Buffer<int> line; ///< 256 * sector + row.
  Buffer<int> time; ///< As in `packed`.
  int n_time_bins;  ///< No peak is as late.
};

LooseClusters cluster_tiles(Executor& executor, const PadTables& pads, const Samples& samples, const Runs& slices,
                            View<const std::uint8_t> is_noisy, const ClusterRules& rules);

} // namespace driftlane::DRIFTLANE_BACK_END
