#pragma once

#include "pixel/clusters.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// Gives each cluster its position, errors and size, and returns the hits' places.
Buffer<int> make_hits(Executor& executor, const PixelClusters& clusters, const Places& places,
                      const pixel::Conditions& conditions, pixel::Rules rules, pixel::Hits& hits);

/// The ladders and endcaps, from the beam spot.
void shift_average_geometry(Executor& executor, const pixel::Conditions& conditions, pixel::Ladders& ladders,
                            pixel::Endcaps& endcaps);

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
