#pragma once

#include "core/primitives.hpp"
#include "helix/local_track.hpp"

#include <driftlane/v0.hpp>

namespace driftlane::DRIFTLANE_BACK_END {

struct Vertices {
  View<const float> x, y, z;
};

/// The tracks that may be a V0's daughters, each under one collision: by collision, negatives before
/// positives, then by row.
struct Daughters {
  Buffer<Record<LocalTrack>> tracks;
  Buffer<int> row;
  Buffer<int> group;       ///< 2 * collision, plus 1 for a positive track.
  Buffer<int> group_begin; ///< For each group, and then the end.
  Vertices collisions;
  Buffer<int> skipped_rows;
};

Daughters select_daughters(Executor& executor, const Tracks& tracks, const Collisions& collisions,
                           const V0Settings& settings);

/// A track is a daughter under each collision that its time allows, at its closest approach to that vertex.
Daughters select_daughters(Executor& executor, const tpc::Tracks& tracks, const Collisions& collisions,
                           const tpc::Conditions& conditions, const V0Settings& settings);

} // namespace driftlane::DRIFTLANE_BACK_END
