#pragma once

#include "pixel/pixels.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// `first_module` holds each layer's, and then the end.
pixel::HitIndex index_hits(Executor& executor, const Buffer<int>& hit_places, const Places& places,
                           View<const std::int16_t> iphi, const Buffer<int>& first_module, pixel::Rules rules);

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
