#pragma once

#include "core/primitives.hpp"

#include <driftlane/tpc/collisions.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The collisions of a frame of continuous readout, by time.
tpc::FoundCollisions fit_frame_vertices(Executor& executor, const tpc::Tracks& tracks,
                                        const tpc::Conditions& conditions, const tpc::CollisionSettings& settings);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
