#pragma once

#include "sim/pixel.hpp"
#include "sim/pixel_detector.hpp"
#include "sim/random.hpp"

#include <span>
#include <vector>

namespace driftlane::sim {

/// A module's size in pitches: the pixels along a chip's inner edges are twice as wide.
inline constexpr int pitches_x = pixel::module_rows + 2;
inline constexpr int pitches_y = pixel::module_columns + chips_per_module;

/// A particle's way through a sensor, in the module's frame.
struct Crossing {
  int module;
  Vector position;  ///< In the middle plane.
  Vector direction; ///< Of any length.
};

/// Turns crossings into charge in pixels, and that into the FEDs' fragments.
class PixelReadout {
public:
  PixelReadout(pixel::Conditions conditions, std::vector<PixelModule> modules, float threshold);

  /// The crossings are sorted by module.
  PixelEvent operator()(int event, std::span<const Crossing> crossings, Random& random);

private:
  void deposit(const Crossing& crossing, Random& random);
  void collect(int pitch_x, int pitch_y, double electrons);
  void read_module(int index, std::vector<std::uint32_t>& words, Random& random);
  [[nodiscard]] std::uint32_t to_adc(int index, int row, int column, double electrons) const;

  pixel::Conditions conditions_;
  std::vector<PixelModule> modules_;
  float threshold_;
  std::vector<double> charges_; ///< Of the module being read, by column and row.
  std::vector<int> charged_;    ///< Those that are not 0.
};

} // namespace driftlane::sim
