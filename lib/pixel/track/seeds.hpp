#pragma once

#include "pixel/track/index.hpp"

#include <functional>

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

/// Two hits that may be a track's outermost.
struct Seed {
  Int outer, inner;
  Int event, outer_layer, inner_layer;
};

/// Of the layers that a track must have met, so many in a row may have no hit for it.
inline constexpr int most_missed = 1;

/// The pairs of hits whose road leads to a third, in no defined order. Throws `InputError` for an event with far more
/// hits than collisions give; `event_number(event)` names it.
Buffer<Record<Seed>> find_seeds(Executor& executor, const Model& model, const HitIndex& index,
                                const std::vector<PixelLayerPair>& pairs,
                                const std::function<std::uint32_t(int)>& event_number);

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
