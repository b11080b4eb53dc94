#pragma once

#include "tpc/cluster/order.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {

/// The result, while it grows. Portions come by CRU, so their clusters only need to be put end to end.
class ClusterTable {
public:
  /// `outlook` is the frame's number of samples over that of all portions so far, these included.
  void append(Executor& executor, const std::vector<SortedClusters>& portions, double outlook);

  [[nodiscard]] tpc::FoundClusters finish(Executor& executor) &&;

private:
  Buffer<std::uint8_t> sector_, row_, flags_;
  Buffer<float> pad_, time_, sigma_pad_, sigma_time_;
  Buffer<std::uint16_t> q_max_, q_tot_;
  Buffer<std::uint32_t> owners_;
  Buffer<std::uint64_t> particles_;
  int n_clusters_ = 0;
  int n_labels_ = 0;
};

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
