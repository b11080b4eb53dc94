#pragma once

// The layout of the ideal Phase-1 detector, which its conditions, the tracks and the readout all follow.

#include "sim/kinematics.hpp"

#include <array>
#include <cstdint>
#include <vector>

namespace driftlane::sim {

inline constexpr double cms_field_tesla = 3.8;
inline constexpr int chips_per_module = 16;

struct PixelLayer {
  int first_module;
  int n_modules;
  double radius; ///< cm; 0 for a disk.
  double z;      ///< cm; 0 in the barrel.
  int chips_per_link;

  [[nodiscard]] constexpr bool is_barrel() const { return radius > 0; }
};

/// The barrel, the disks at +z, and those at -z.
inline constexpr std::array<PixelLayer, 10> pixel_layers{{{0, 96, 2.9, 0, 2},
                                                          {96, 224, 6.8, 0, 4},
                                                          {320, 352, 10.9, 0, 8},
                                                          {672, 512, 16, 0, 8},
                                                          {1184, 112, 0, 32, 8},
                                                          {1296, 112, 0, 39.5, 8},
                                                          {1408, 112, 0, 49, 8},
                                                          {1520, 112, 0, -32, 8},
                                                          {1632, 112, 0, -39.5, 8},
                                                          {1744, 112, 0, -49, 8}}};

struct PixelModule {
  Vector centre;
  Vector u, v, w; ///< The local axes: across the rows, along the columns, and through the sensor.
  std::uint32_t raw_id;
  bool is_barrel;
  int layer;      ///< Or disk; from 1.
  int first_link; ///< Counted from 0 through all FEDs.
  int chips_per_link;

  [[nodiscard]] Vector to_local(Vector direction) const {
    return {dot(u, direction), dot(v, direction), dot(w, direction)};
  }
  [[nodiscard]] bool is_innermost() const { return is_barrel && layer == 1; }
};

/// All modules, by index.
std::vector<PixelModule> place_pixel_modules();

} // namespace driftlane::sim
