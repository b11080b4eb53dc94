#pragma once

#include "pixel/clusters.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Gives each cluster its position, errors and size.
void build_hits(Executor& executor, const PixelClusters& clusters, const DigiViews& digis,
                const pixel::Conditions& conditions, pixel::Hits& hits);

/// The ladders and endcaps, from the beam spot.
void shift_average_geometry(Executor& executor, const pixel::Conditions& conditions, pixel::Ladders& ladders,
                            pixel::Endcaps& endcaps);

} // namespace driftlane::DRIFTLANE_BACK_END
