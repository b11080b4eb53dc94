#pragma once

#include "tpc/readout/samples.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {

using namespace readout;

/// Clusters are found in tiles of one CRU by this many time bins.
inline constexpr int tile_bits = 7;
inline constexpr int tile_bins = 1 << tile_bits;
/// A cluster depends on no cell further from its peak in time.
inline constexpr int halo_bins = 8;

/// Samples are grouped by slice. Each tile has three: the head and the tail, which are its neighbours'
/// halos, and the core between them. So a tile with both halos is a range of slices.
struct Slices {
  static constexpr int head = 0, core = 1, tail = 2;
  static constexpr int bits = Samples::cru_bits + Samples::time_bits - tile_bits + 2;

  template <class I> static I of(I stamp) {
    // The three terms go up where a head, a core and a tail begin.
    return (stamp >> tile_bits) * 2 + ((stamp + (tile_bins - halo_bins)) >> tile_bits) +
           ((stamp + halo_bins) >> tile_bits);
  }
  template <class I> static I make(I tile, std::type_identity_t<I> part) { return tile * 4 + part; }
  /// A tile's number is the stamp of its first time bin, without the low bits.
  static Int tile(Int slice) { return slice >> 2; }
};

/// A portion's samples, grouped.
struct SlicedSamples {
  SlicedSamples(Executor& executor, Samples all, const Portion& portion)
      : samples(std::move(all)), slices(find_runs(executor, samples.stamp.view(), samples.size(), Slices::bits,
                                                  [](Int stamp) { return Slices::of(stamp); })),
        first_cru(portion.first_cru), end_cru(portion.end_cru) {}

  Samples samples;
  Runs slices;
  int first_cru, end_cru;
};

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
