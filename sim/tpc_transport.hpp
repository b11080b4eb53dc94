#pragma once

#include "sim/particle.hpp"

#include <driftlane/tpc/detector.hpp>
#include <driftlane/tpc/geometry.hpp>
#include <driftlane/tpc/solenoid.hpp>

#include <optional>
#include <vector>

namespace driftlane::sim {

/// The radii between which the gas is read out, cm.
inline constexpr double tpc_inner_radius = 84.85;
inline constexpr double tpc_outer_radius = 246.4;

/// The space through which particles fly, and its matter. Lengths are in cm.
struct Vessel {
  explicit Vessel(const tpc::Detector& detector)
      : half_length(detector.drift_length_cm), layers(material_of(detector)),
        gas_radiation_length(detector.gas_radiation_length_cm), gas_energy_loss(detector.gas_energy_loss) {}

  double inner_radius = tpc_inner_radius, outer_radius = tpc_outer_radius;
  double half_length;
  tpc::DetectorMaterial layers;
  double gas_radiation_length, gas_energy_loss;
};

/// A straight piece of a charged particle's path through the TPC's gas.
struct Segment {
  Vector from;
  Vector to;
  double ionisation; ///< Relative to the minimum.
};

/// What became of a particle.
struct Flight {
  std::vector<Segment> segments;
  std::vector<Particle> daughters;
  std::optional<State> entry; ///< Its first state between the readout's radii, if it is charged.
  double turns = 0;           ///< Full circles between those radii.
};

/// Follows a particle until it leaves the TPC, stops, decays or converts.
Flight fly(Particle particle, const Vessel& vessel, const tpc::Solenoid& field, Random& random);

} // namespace driftlane::sim
