#pragma once

// A primary track of a collision at time t and at z has z = 0 at the beam for the *apparent time* t - side * z / drift.
// So each collision shows as a peak of those times on side A, and another on side C.

#include "core/primitives.hpp"

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// In time bins.
struct Peak {
  float time;
  float earliest, latest; ///< Its tracks allow the collision only between these.
  int n_tracks;
};

/// Side A's by time, then side C's.
struct Peaks {
  Buffer<Peak> peaks;
  int n_on_a;
};

Peaks find_peaks(Executor& executor, const tpc::Tracks& tracks, const tpc::Conditions& conditions);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
