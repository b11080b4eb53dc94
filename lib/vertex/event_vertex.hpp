#pragma once

#include "core/primitives.hpp"

#include <driftlane/tpc/collisions.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The primary vertex of each triggered event that has one, by rising event.
tpc::FoundCollisions fit_event_vertices(Executor& executor, const tpc::Tracks& tracks,
                                        const tpc::Conditions& conditions, const tpc::CollisionSettings& settings);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
