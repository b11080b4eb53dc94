#pragma once

#include "tpc/samples.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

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

  static Int of(Int stamp) {
    const Int bin = field(stamp, 0, tile_bits);
    return make(stamp >> tile_bits, select(bin < halo_bins, head, select(bin < tile_bins - halo_bins, core, tail)));
  }
  static Int make(Int tile, Int part) { return tile * 4 + part; }
  /// A tile's number is the stamp of its first time bin, without the low bits.
  static Int tile(Int slice) { return slice >> 2; }
};

} // namespace driftlane::DRIFTLANE_BACK_END
