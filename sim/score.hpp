#pragma once

#include "sim/tpc.hpp"

#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/tracks.hpp>
#include <driftlane/v0.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

/// Compares a reconstruction with the simulation's truth; docs/simulation.md has the definitions.
/// A ratio or a quantile of nothing is NaN.
namespace driftlane::sim {

inline constexpr std::int32_t no_particle = -1;

struct TrackScore {
  /// By track: the particle that it matches, or `no_particle` for a fake or a track that is too short.
  std::vector<std::int32_t> particle;
  /// By particle: whether it is findable, primary or not.
  std::vector<bool> is_findable;

  // The rest is about primaries.
  std::size_t findable = 0;
  std::size_t found = 0;
  double efficiency = 0;
  double fake_rate = 0;     ///< Per findable particle.
  double clone_rate = 0;    ///< Per findable particle.
  double pt_resolution = 0; ///< Relative.
};

/// `clusters` are those from which the tracks were made.
[[nodiscard]] TrackScore score_tracks(const TpcFrame& truth, const tpc::Clusters& clusters,
                                      const tpc::FoundTracks& tracks);

/// The same for the tracks of simulated points.
[[nodiscard]] TrackScore score_tracks(const PointEvents& truth, const tpc::FoundTracks& tracks);

struct SpeciesScore {
  std::size_t findable = 0; ///< Decays of which both daughters are.
  std::size_t found = 0;    ///< Those of them with a true candidate.
  double efficiency = 0;
  double peak = 0;  ///< The true candidates' median mass, GeV.
  double width = 0; ///< Half their central 68%, GeV.
};

struct V0Score {
  SpeciesScore k0s;
  SpeciesScore lambda; ///< With the anti-Lambda.
};

/// `tracks` is the score of the tracks from which the V0s were made.
[[nodiscard]] V0Score score_v0s(const TpcFrame& truth, const TrackScore& tracks, const V0s& v0s);

} // namespace driftlane::sim
