#pragma once

#include "sim/pixel.hpp"
#include "sim/pixel_detector.hpp"
#include "sim/random.hpp"

#include <span>
#include <vector>

namespace driftlane::sim {

/// A particle's way through a sensor, in the module's frame.
struct Crossing {
  int module;
  Vector position;  ///< In the middle plane.
  Vector direction; ///< Of any length.
  int particle;
};

struct ChargedPixel {
  int module, row, column;
  double electrons;
};

/// Turns crossings into charge in pixels, and that into what a detector sends.
class PixelReadout {
public:
  PixelReadout(const PixelDetector& detector, float threshold);

  /// Those above the threshold. The crossings are sorted by module.
  std::vector<ChargedPixel> collect(std::span<const Crossing> crossings, Random& random);

  /// For Phase-1.
  [[nodiscard]] PixelEvent fragments(int event, std::span<const ChargedPixel> pixels) const;
  /// For Phase-2: the inverse of the uniform gain.
  [[nodiscard]] int counts(const ChargedPixel& pixel) const;

private:
  void deposit(const Crossing& crossing, Random& random);
  void add(const PixelModule& module, int pitch_x, int pitch_y, double electrons);
  [[nodiscard]] std::uint32_t to_adc(const ChargedPixel& pixel) const;

  const PixelDetector* detector_;
  float threshold_;
  std::vector<double> charges_; ///< Of the module being read, by column and row.
  std::vector<int> charged_;    ///< Those that are not 0.
};

} // namespace driftlane::sim
