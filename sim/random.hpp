#pragma once

#include <cstdint>

namespace driftlane::sim {

/// SplitMix64 and the distributions that the simulators need. Those of <random> differ between standard libraries.
class Random {
public:
  explicit Random(int seed) : state_(mix(seed)) {}

  std::uint64_t bits() { return mix(state_ += 0x9E3779B97F4A7C15); }

  /// Between 0 and 1, and never either.
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  bool chance(double probability) { return uniform() < probability; }
  int sign() { return chance(0.5) ? 1 : -1; }

  /// An angle around a full circle, rad.
  double azimuth();
  /// With mean 1.
  double exponential();
  /// With mean 0 and standard deviation 1.
  double normal();
  /// The tail of `normal()` above a positive `limit`.
  double normal_above(double limit);
  /// With mean 1 and variance 1 / `shape`; the shape is at least 1.
  double gamma(double shape);
  int poisson(double mean);

private:
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }

  std::uint64_t state_;
  double spare_normal_ = 0;
  bool has_spare_normal_ = false;
};

} // namespace driftlane::sim
