#pragma once

#include "tpc/cluster/slices.hpp"
#include "tpc/readout/format.hpp"

#include <driftlane/tpc/clusters.hpp>

namespace driftlane::DRIFTLANE_BACK_END::clustering {

/// O2's cut of a frame into overlapping fragments. Each owns its bins but for a halo towards each
/// neighbour. Here they matter only as the stretches in which pads are tested for noise.
class Fragments {
public:
  explicit Fragments(const tpc::ClusterSettings& settings) : step_(settings.fragment_length - 2 * halo_bins) {
    constexpr int triggered_bins = 601;
    const int last_bin = (settings.orbits * zs::bc_per_orbit + 14) / zs::bc_per_time_bin;
    end_ = settings.triggered ? max(triggered_bins, settings.fragment_length)
                              : max(last_bin, settings.fragment_length) + 1;
    count_ = (end_ - settings.fragment_length + step_ - 1) / step_ + 1;
  }

  [[nodiscard]] int count() const { return count_; }
  /// The frame's number of time bins.
  [[nodiscard]] int end() const { return end_; }
  [[nodiscard]] int owner(int time) const { return min(max(time - halo_bins, 0) / step_, count_ - 1); }
  /// The first bin that a fragment owns; for `count()`, the frame's end.
  [[nodiscard]] int begin(int fragment) const {
    return fragment == 0 ? 0 : min(select(fragment < count_, fragment * step_ + halo_bins, end_), end_);
  }

private:
  int step_;
  int end_;
  int count_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
