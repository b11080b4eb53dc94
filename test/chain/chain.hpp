#pragma once

// The whole TPC chain, as a framework would keep it.

#include "io/raw_files.hpp"
#include "sim/tpc.hpp"
#include "support/devices.hpp"

namespace driftlane::test {

struct Results {
  tpc::Clusters clusters;
  tpc::Tracks tracks;
  Collisions collisions;
  V0s v0s;
  Cascades cascades;

  [[nodiscard]] std::string differences_from(const Results& other) const {
    return differences(clusters, other.clusters) + differences(tracks, other.tracks) +
           differences(collisions, other.collisions) + differences(v0s, other.v0s) +
           differences(cascades, other.cascades);
  }
};

class Chain {
public:
  explicit Chain(const Device& device = Device::cpu())
      : find_clusters_(device), find_tracks_(device), find_collisions_(device), find_v0s_(device),
        find_cascades_(device) {}

  Results operator()(std::span<const std::byte> pages) {
    Results results{find_clusters_(tpc::Pages{{pages}, 0})};
    results.tracks = find_tracks_(results.clusters, in_alice);
    results.collisions = find_collisions_(results.tracks, in_alice);
    results.v0s = find_v0s_(results.tracks, results.collisions, in_alice);
    results.cascades = find_cascades_(results.v0s, results.tracks, results.collisions, in_alice);
    return results;
  }

private:
  tpc::ClusterFinder find_clusters_;
  tpc::Tracker find_tracks_;
  tpc::CollisionFinder find_collisions_;
  V0Finder find_v0s_;
  CascadeFinder find_cascades_;
};

inline tpc::Digits strange_collision(int seed, float multiplicity = 8) {
  return sim::simulate_tpc(
             {.seed = seed, .collisions = 1, .time_bins = 700, .multiplicity = multiplicity, .strangeness = 40})
      .digits;
}

} // namespace driftlane::test
