#pragma once

// The layout of the ideal detectors, which their conditions, the tracks and the readout all follow.

#include "sim/kinematics.hpp"
#include "sim/pixel.hpp"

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

struct PixelModule {
  Vector centre;
  Vector u, v, w; ///< The local axes: across the rows, along the columns, and through the sensor.
  std::uint32_t raw_id;
  bool is_barrel;
  int layer;      ///< Or disk; from 1.
  int first_link; ///< Counted from 0 through all FEDs.
  int chips_per_link;
  /// In Phase-1, the pixels along a chip's inner edges take two pitches.
  int n_pitches_x = pixel::module_rows + 2, n_pitches_y = pixel::module_columns + chips_per_module;
  double pitch_x = 0.01, pitch_y = 0.015; ///< cm

  [[nodiscard]] Vector to_local(Vector direction) const {
    return {dot(u, direction), dot(v, direction), dot(w, direction)};
  }
  [[nodiscard]] bool is_innermost() const { return is_barrel && layer == 1; }
};

struct PixelDetector {
  explicit PixelDetector(PixelDetectorKind kind);

  std::vector<PixelLayer> layers; ///< The barrel, the disks at +z, and those at -z.
  std::vector<PixelModule> modules;
  pixel::Conditions conditions;
};

} // namespace driftlane::sim
