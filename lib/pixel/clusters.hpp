#pragma once

#include "pixel/pixels.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// For each module: the least charge of a cluster, and the most that a pixel adds to an edge.
using ModuleLimits = std::array<int, 2>;
inline constexpr int least_charge = 0, most_per_pixel = 1;

/// The sums over a cluster's pixels.
struct PixelCluster {
  /// Minus the first row, the last row, minus the first column, the last column: so each only ever rises.
  std::array<Int, 4> bounds;
  std::array<Int, 4> edge_charges; ///< In those four lines.
  Int charge, place;
};

struct PixelClusters {
  Buffer<Record<PixelCluster>> records; ///< In no defined order.
  Buffer<int> order;                    ///< By place, then by cluster number.
};

/// Pixels that touch, corners included, form a cluster. In each place they are numbered by their earliest pixel.
/// If `column` is given, it gets each pixel's number, and pixels that are cut lose their place.
PixelClusters find_clusters(Executor& executor, const Pixels& pixels, const pixel::Topology& topology,
                            View<const ModuleLimits> limits, bool drops_repeats,
                            Column<std::int32_t>* column = nullptr);

/// For clusters whose numbers are given. Throws `InputError` if one is not below the count of its place's pixels.
PixelClusters sum_clusters(Executor& executor, const Pixels& pixels, View<const std::int32_t> numbers,
                           View<const ModuleLimits> limits);

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
