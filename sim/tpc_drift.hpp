#pragma once

#include "sim/random.hpp"
#include "sim/tpc_transport.hpp"

#include <driftlane/tpc/geometry.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace driftlane::sim {

/// The amplified signal of a short piece of track in one pad row: a Gaussian in pad and time.
struct Cloud {
  static constexpr std::int32_t no_particle = -1;
  static constexpr float reach = 3; ///< In standard deviations.

  std::int32_t particle;
  std::int32_t row;
  float pad;
  float time;
  float sigma_pad;
  float sigma_time;
  float charge; ///< ADC counts, summed over all samples.
};

/// By sector.
using Clouds = std::array<std::vector<Cloud>, tpc::n_sectors>;

/// Ionises the gas along one particle's segments, and drifts the electrons to the pads.
struct Drift {
  std::int32_t particle;
  double collision_time; ///< Time bins.
  double cm_per_bin;

  void operator()(const Segment& segment, Clouds& clouds, Random& random) const;
};

} // namespace driftlane::sim
