#pragma once

#include "pixel/unpack.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// A cluster along one axis: its first and last line of pixels, and the charge in each of those.
template <class I> struct Extent {
  I first, last, first_charge, last_charge;
};

/// Along rows, then along columns.
template <class I> using Extents = std::array<Extent<I>, 2>;

/// The clusters that pass the charge cut, by place, then by their earliest digi.
struct PixelClusters {
  Buffer<int> place;
  Buffer<int> root; ///< The earliest digi.
  Buffer<int> charge;
  Buffer<Record<Extents<Int>>> extents;
};

/// Also gives each digi its cluster's number, or takes its module away if the cluster is cut.
PixelClusters find_clusters(Executor& executor, const UnpackedDigis& digis, const Places& places,
                            const pixel::Modules& modules);

} // namespace driftlane::DRIFTLANE_BACK_END
