#pragma once

#include <driftlane/tpc/geometry.hpp>

#include <array>
#include <cstdint>

namespace driftlane::lib {

inline constexpr int n_crus = tpc::n_sectors * tpc::n_regions;
inline constexpr int channels_per_fec = 80;
inline constexpr int max_fecs = 20;
inline constexpr int max_channels = max_fecs * channels_per_fec;

/// A region's pads are numbered as cells of one line, row after row, with two empty cells before each
/// row and after the last. So a 5 x 5 window never reaches from one row into the next.
inline constexpr int row_gap = 2;
inline constexpr int cells_per_region = 1664;

/// The numbering and wiring of a sector's pads, which is the same in all sectors.
struct PadMap {
  PadMap();

  std::array<int, tpc::n_regions + 1> first_row{};
  std::array<int, tpc::n_regions> n_fecs{15, 15, 18, 18, 18, 18, 20, 20, 20, 20};
  /// The cell of each row's pad 0.
  std::array<int, tpc::n_rows> first_cell{};
  /// By region, then by 80 * FEC in the partition + channel.
  std::array<std::array<std::uint16_t, max_channels>, tpc::n_regions> cell_of_channel{};
};

/// The one, immutable map.
const PadMap& pad_map();

} // namespace driftlane::lib
