#pragma once

#include "core/primitives.hpp"

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// The parts' tracks, one part after the other.
tpc::FoundTracks joined(Executor& executor, std::vector<tpc::FoundTracks> parts);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
