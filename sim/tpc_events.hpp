#pragma once

// Collisions, and their particles' ways through a TPC of any size.

#include "sim/tpc.hpp"
#include "sim/tpc_transport.hpp"

#include <functional>

namespace driftlane::sim {

struct Events {
  Collisions collisions; ///< By time.
  Particles particles;
};

/// Takes the segments of one particle: its row, and its collision's row and time.
using FlightVisitor =
    std::function<void(const std::vector<Segment>& segments, int particle, int collision, double time)>;

/// Those that happen in one of the settings' frames.
Events simulate_events(const TpcSettings& settings, const tpc::Conditions& conditions, const Vessel& vessel,
                       Random& random, const FlightVisitor& visit, int frame = 0);

/// With ALICE's 0.5 T if they state no field. Throws for values that the stages would refuse.
tpc::Conditions with_field(tpc::Conditions conditions);

/// With all the detector's matter times a factor.
[[nodiscard]] tpc::Conditions with_material(tpc::Conditions conditions, float factor);

/// The given conditions, with the simulated field, beam and dead regions.
tpc::Conditions true_conditions(const TpcSettings& settings, tpc::Conditions conditions, Random& random);

} // namespace driftlane::sim
