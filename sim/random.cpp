#include "sim/random.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace driftlane::sim {

double Random::azimuth() { return uniform(-std::numbers::pi, std::numbers::pi); }

double Random::exponential() { return -std::log(uniform()); }

// Marsaglia's polar method, which makes two at a time.
double Random::normal() {
  if (std::exchange(has_spare_normal_, false)) return spare_normal_;
  while (true) {
    const double u = uniform(-1, 1), v = uniform(-1, 1);
    const double square = u * u + v * v;
    if (square >= 1) continue;
    const double scale = std::sqrt(-2 * std::log(square) / square);
    spare_normal_ = v * scale;
    has_spare_normal_ = true;
    return u * scale;
  }
}

// Marsaglia's tail method.
double Random::normal_above(double limit) {
  while (true) {
    const double x = std::sqrt(limit * limit + 2 * exponential());
    if (chance(limit / x)) return x;
  }
}

// Marsaglia and Tsang's method.
double Random::gamma(double shape) {
  const double d = shape - 1.0 / 3;
  while (true) {
    const double x = normal();
    const double root = 1 + x / std::sqrt(9 * d);
    const double cube = root * root * root;
    if (cube > 0 && exponential() > d * (cube - 1 - std::log(cube)) - x * x / 2) return d * cube / shape;
  }
}

// Exact for small means, and normal for large ones.
int Random::poisson(double mean) {
  if (mean > 30) return static_cast<int>(std::fmax(0, std::round(mean + std::sqrt(mean) * normal())));
  int count = 0;
  double term = std::exp(-mean);
  double left = uniform() - term;
  while (left > 0 && term > 0) {
    term *= mean / ++count;
    left -= term;
  }
  return count;
}

} // namespace driftlane::sim
