#pragma once

#include "tpc/cluster/fragments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {

/// The pads of a portion that are too busy to seed clusters.
struct NoisyPads {
  static constexpr int never = 0xFFFF;

  /// By CRU of the portion, then cell: the first fragment in which the pad is noisy, or `never`.
  Buffer<std::uint16_t> since;
  /// If not, what holds in fragment 0 holds throughout.
  bool differ_by_fragment;
};

NoisyPads find_noisy_pads(Executor& executor, const PadTables& pads, const SlicedSamples& samples,
                          const tpc::ClusterSettings& settings);

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
