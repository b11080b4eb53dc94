#pragma once

#include "sim/particle.hpp"
#include "sim/pixel_readout.hpp"

namespace driftlane::sim {

/// A particle's way out through the pixels.
struct PixelFlight {
  std::vector<Crossing> crossings; ///< Of all modules, dead or alive.
  std::vector<Particle> secondaries;
};

/// It scatters in the beam pipe and in each module, and a hadron may interact there.
PixelFlight fly_through_pixels(Particle particle, const PixelDetector& detector, const PixelSettings& settings,
                               Random& random);

} // namespace driftlane::sim
