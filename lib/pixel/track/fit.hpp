#pragma once

#include "pixel/track/candidates.hpp"
#include "track/trajectory.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

struct FittedTrack {
  Trajectory path; ///< Nearest to the beam line.
  Float chi2;
  Int first_entry, n_hits;
};

/// The tracks of some events, in their order.
struct FittedTracks {
  Buffer<Record<FittedTrack>> tracks;
  Buffer<int> rows;        ///< Of the input. Each track's entries go from the outside in.
  Buffer<int> hits_before; ///< For each track, and then their total.
  int n_hits = 0;
};

/// Fits the chosen candidates on all their hits, and keeps those that fit.
FittedTracks fit_tracks(Executor& executor, const Model& model, const HitViews& input, const HitIndex& index,
                        const Candidates& candidates, const Buffer<int>& chosen);

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
