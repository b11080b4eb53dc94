#pragma once

#include "app/configuration.hpp"
#include "app/reco.hpp"
#include "app/tpc_frame.hpp"

namespace driftlane::app {

/// The stages on one device. They take one frame at a time, and keep their memory from frame to frame.
class TpcWorker {
public:
  TpcWorker(Run& run, const Device& device, const Configuration& configuration, Levels levels);

  void compute(TpcFrame& frame);

private:
  void unpack_pages(TpcFrame& frame);
  void cluster_digits(TpcFrame& frame);
  void track_points(TpcFrame& frame);
  template <class Compute> auto make(const TpcFrame& frame, Compute stage);

  Run& run_;
  Levels levels_;
  tpc::Conditions conditions_;
  bool damage_is_fatal_;

  tpc::Decoder decode_;
  tpc::ClusterFinder find_clusters_;
  tpc::Tracker find_tracks_;
  tpc::CollisionFinder find_collisions_;
  V0Finder find_v0s_;
  CascadeFinder find_cascades_;
};

} // namespace driftlane::app
