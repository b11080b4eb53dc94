#pragma once

#include "sim/particle.hpp"

#include <driftlane/tpc/solenoid.hpp>

#include <driftlane/tpc/geometry.hpp>

#include <optional>
#include <vector>

namespace driftlane::sim {

/// The radii between which the gas is read out, cm.
inline constexpr double tpc_inner_radius = 84.85;
inline constexpr double tpc_outer_radius = 246.4;

/// The space through which particles fly, in cm.
struct Vessel {
  double inner_radius = tpc_inner_radius, outer_radius = tpc_outer_radius;
  double half_length = tpc::drift_length;

  /// For ALICE's material, which shrinks with the inner hole.
  [[nodiscard]] double scale() const { return inner_radius / tpc_inner_radius; }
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

/// Follows a particle until it leaves the TPC, stops, decays or converts. `material` scales all matter.
Flight fly(Particle particle, const Vessel& vessel, const tpc::Solenoid& field, double material, Random& random);

} // namespace driftlane::sim
