#pragma once

#include <driftlane/tracks.hpp>

#include <cstdint>
#include <vector>

/// Tracks without a detector: true helices, smeared by the errors that they state. It is for work on vertices.
namespace driftlane::sim {

struct TrackSettings {
  int seed = 1;
  int collisions = 1;
  double multiplicity = 6;   ///< Charged primaries per unit of pseudorapidity.
  double strangeness = 1;    ///< Factor on the yields of K0S, Lambda, Xi and Omega.
  double conversions = 0.05; ///< The share of photons that convert.
  double bz_tesla = 0.5;
  double sigma = 0.05;        ///< Of y and z, cm; the errors of angles and q/pT scale with it.
  double strays = 0;          ///< The share of primaries that start some 10 cm off, as secondaries from material do.
  double stored_after = 4;    ///< cm of flight.
  double frame_spread = 0.17; ///< A track's frame is turned from its flight by up to this, rad.
};

struct TrackTruth {
  int pdg = 0;
  int mother_pdg = 0;                ///< 0 for none.
  int mother = -1, grandmother = -1; ///< Numbers that tell particles apart; -1 for none.
};

struct SimulatedTracks {
  Tracks tracks;
  Collisions collisions;
  std::vector<TrackTruth> truth; ///< By track.
};

[[nodiscard]] SimulatedTracks simulate_tracks(const TrackSettings& settings);

} // namespace driftlane::sim
