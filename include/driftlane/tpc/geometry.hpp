#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numbers>

/// The ALICE TPC. Lengths are in cm. A sector's frame has x along its centre line, outwards.
namespace driftlane::tpc {

inline constexpr int n_sectors = 36; ///< 0-17 are side A (z > 0), 18-35 side C.
inline constexpr int sectors_per_side = 18;
inline constexpr int n_regions = 10; ///< Per sector; one CRU reads each: CRU = 10 * sector + region.
inline constexpr int n_rows = 152;   ///< Per sector.
inline constexpr int pads_per_sector = 14560;
inline constexpr float drift_length = 250;
inline constexpr int max_orbits = 256; ///< In a time frame.
inline constexpr float bins_per_orbit = 445.5F;
inline constexpr double microseconds_per_bin = 0.199606;

/// Time bins run from 0 to one below this: a time frame of 256 orbits, and the bins that straddle its end.
inline constexpr std::uint32_t n_time_bins = 114050;
/// Clusters that a frame takes over from the one before have times from here on: four orbits before its start.
inline constexpr float earliest_cluster = -4 * bins_per_orbit;

struct PadRow {
  int region;
  int n_pads;
  float x; ///< Of the pads' centres.
  float pad_length;
  float pad_width;
};

inline constexpr std::array<PadRow, n_rows> pad_rows = [] {
  struct Region {
    double first_x;
    double pad_length;
    float pad_width;
    int fewest_pads;
    std::array<int, 7> rows_by_width; // How many rows have the fewest pads, two more, four more, ...
  };
  constexpr std::array<Region, n_regions> regions{{{85.225, 0.75, 0.416F, 66, {3, 3, 3, 3, 4, 1}},
                                                   {97.975, 0.75, 0.420F, 76, {3, 3, 3, 3, 3}},
                                                   {109.225, 0.75, 0.420F, 86, {3, 3, 4, 3, 3}},
                                                   {121.225, 0.75, 0.436F, 92, {3, 3, 3, 3, 3}},
                                                   {135.2, 1.0, 0.600F, 76, {4, 3, 4, 3, 4}},
                                                   {153.2, 1.0, 0.600F, 86, {3, 3, 4, 3, 3}},
                                                   {171.4, 1.2, 0.608F, 94, {1, 3, 3, 2, 3, 3, 1}},
                                                   {190.6, 1.2, 0.588F, 110, {2, 3, 3, 3, 3}},
                                                   {209.65, 1.5, 0.604F, 118, {2, 2, 2, 3, 2, 2}},
                                                   {229.15, 1.5, 0.607F, 128, {1, 2, 3, 2, 2, 2}}}};
  std::array<PadRow, n_rows> rows{};
  std::size_t row = 0;
  for (int number = 0; const Region& region : regions) {
    double x = region.first_x;
    int n_pads = region.fewest_pads;
    for (const int count : region.rows_by_width) {
      for (int i = 0; i < count; ++i, x += region.pad_length) {
        rows[row++] = {number, n_pads, static_cast<float>(x), static_cast<float>(region.pad_length), region.pad_width};
      }
      n_pads += 2;
    }
    ++number;
  }
  return rows;
}();

/// +1 on side A, -1 on side C.
constexpr int side_of(int sector) { return sector < sectors_per_side ? 1 : -1; }

/// The azimuth of a sector's centre line, in rad.
constexpr double sector_azimuth(int sector) {
  return 2 * std::numbers::pi / sectors_per_side * (sector % sectors_per_side + 0.5);
}

/// The y of a pad coordinate in its sector's frame; whole numbers are pad centres.
constexpr float pad_y(int sector, const PadRow& row, float pad) {
  return static_cast<float>(side_of(sector)) * (pad - static_cast<float>(row.n_pads - 1) / 2) * row.pad_width;
}

} // namespace driftlane::tpc
