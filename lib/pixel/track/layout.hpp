#pragma once

// The detector as the tracker sees it, from the beam spot: thick cylinders and disks.

#include <driftlane/pixel/conditions.hpp>

#include <vector>

namespace driftlane::lib {

/// Its *depth* is r in the barrel and z in a disk. The other of the two runs *along* it.
struct PixelLayer {
  /// It is cut into so many cells in azimuth, and along it.
  static constexpr int phi_bits = 7, along_bits = 6;
  static constexpr int n_phi = 1 << phi_bits, n_along = 1 << along_bits, n_cells = n_phi * n_along;

  bool is_barrel;
  float depth, half_thickness;
  float low, high, cells_per_cm; ///< Along it.
  float material;                ///< In radiation lengths, at right angles.
  float variance_y, variance_z;  ///< Of a usual hit, across a track that meets it at right angles.
};

/// Of the two outermost hits of a track.
struct PixelLayerPair {
  int outer, inner;
};

/// What the tracker needs of a module: its local axes, and two more numbers.
struct PixelModuleFacts {
  std::array<float, 3> u, v;
  float material;
  float slope_per_size; ///< A track's tgl for each eighth of a pitch in `size_y`; 0 if that does not tell it.
};

struct PixelLayout {
  PixelLayout(const pixel::Conditions& conditions, float z0_max);

  /// A track meets those that it crosses from the last to the first.
  std::vector<PixelLayer> layers;
  std::vector<int> layer_of_module; ///< -1 for a module that is absent.
  std::vector<PixelModuleFacts> modules;
  std::vector<PixelLayerPair> pairs;
  std::vector<std::uint8_t> is_dead; ///< By layer and cell.
};

} // namespace driftlane::lib
