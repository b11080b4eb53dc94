#include "sim/tpc_transport.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

namespace driftlane::sim {
namespace {

constexpr double beyond_rows = 258 - tpc_outer_radius; // cm, to the outer wall
constexpr double field_cage = 78.8 / tpc_inner_radius; // Its radius, inside which no charge drifts.
constexpr double lowest_momentum = 0.001;              // GeV/c
constexpr double longest_path = 5000;                  // cm; ends a looper that nothing else does

/// The Bethe-Bloch curve in ALEPH's form, close to 1 at its minimum.
double relative_ionisation(double beta_gamma) {
  constexpr double lowest_valid = 0.05;
  const double x = std::max(beta_gamma, lowest_valid);
  const double beta_power = std::pow(x / std::sqrt(1 + x * x), 1.8631);
  return 0.076176 * (10.632 - beta_power - std::log(1.3279e-5 + std::pow(x, -1.9479))) / beta_power;
}

/// Short enough for its chord to stand for the arc, and to end within 1 mm of a layer that it crosses.
double step_length(double radius, const tpc::DetectorMaterial& layers, double rate) {
  constexpr double longest = 2, longest_across_layer = 0.1, largest_turn = 0.1;
  double step = longest;
  for (const double layer : layers.radius) step = std::min(step, std::abs(radius - layer));
  return std::min(std::max(step, longest_across_layer), largest_turn / std::abs(rate));
}

struct Matter {
  double thickness; ///< In radiation lengths.
  double loss;      ///< At minimum ionisation, GeV.
};

Matter matter_between(double from_radius, double to_radius, const Vessel& vessel, double step) {
  constexpr double largest_slant = 10;
  const tpc::DetectorMaterial& layers = vessel.layers;
  Matter sum{step / vessel.gas_radiation_length, step * vessel.gas_energy_loss};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if ((from_radius < layers.radius[i]) == (to_radius < layers.radius[i])) continue;
    const double slant = std::min(step / std::abs(to_radius - from_radius), largest_slant);
    sum = {sum.thickness + slant * layers.thickness[i], sum.loss + slant * layers.energy_loss[i]};
  }
  return sum;
}

/// The momentum after scattering and energy loss in some matter; zero if the particle stops.
Vector traverse(Vector momentum, double mass, int charge, const Matter& matter, double ionisation, Random& random) {
  const double p = norm(momentum);
  const double energy = std::sqrt(p * p + mass * mass);
  const double energy_left = energy - matter.loss * ionisation;
  if (energy_left <= mass) return {};

  // Highland's angle, without the logarithm, so that thin steps add up.
  const double angle = 0.0136 * std::abs(charge) * energy / (p * p) * std::sqrt(matter.thickness);
  const Vector forward = 1 / p * momentum;
  const Vector sideways = unit(cross(forward, {0, 0, 1}));
  const Vector kick = angle * random.normal() * sideways;
  const Vector direction = unit(forward + kick + angle * random.normal() * cross(forward, sideways));
  return std::sqrt(square(energy_left) - square(mass)) * direction;
}

bool goes_on(const State& state, const Vessel& vessel) {
  return transverse(state.position) < vessel.outer_radius + beyond_rows &&
         std::abs(state.position.z) < vessel.half_length && norm(state.momentum) > lowest_momentum;
}

} // namespace

Flight fly(Particle particle, const Vessel& vessel, const tpc::Solenoid& field, Random& random) {
  const int charge = particle.charge();
  const double mass = particle.mass();
  const double decay_path = particle.decay_length() * random.exponential();
  double thickness_to_conversion =
      particle.pdg == pdg::photon ? 9.0 / 7 * random.exponential() : std::numeric_limits<double>::infinity();

  Flight flight;
  State& state = particle.state;
  for (double path = 0; path < longest_path && goes_on(state, vessel);) {
    const State before = state;
    const double p = norm(before.momentum), radius = transverse(before.position);
    const Vector ahead = before.position + 1 / p * before.momentum; // About the middle of a step.
    const auto [b_x, b_y, b_z] = field.at(ahead.x, ahead.y, ahead.z);
    const double rate = turn_rate(charge, p, b_z);
    const double free_step = step_length(radius, vessel.layers, rate);
    const bool decays = free_step >= decay_path - path;
    const double step = decays ? decay_path - path : free_step;
    state = advance(before, rate, step);
    path += step;
    if (field.drop != 0) {
      const Vector push = turn_rate(-charge, p, step) * cross(before.momentum + state.momentum, {b_x, b_y, 0});
      state.momentum = p * unit(state.momentum + 0.5 * push);
    }

    const Matter matter = matter_between(radius, transverse(state.position), vessel, step);
    if (charge != 0) {
      const double ionisation = charge * charge * relative_ionisation(p / mass);
      state.momentum = traverse(state.momentum, mass, charge, matter, ionisation, random);
      if (radius > field_cage * vessel.inner_radius)
        flight.segments.push_back({before.position, state.position, ionisation});
      if (radius > vessel.inner_radius && radius < vessel.outer_radius) {
        if (!flight.entry) flight.entry = before;
        flight.turns += std::abs(rate) * step / (2 * std::numbers::pi);
      }
    }
    thickness_to_conversion -= matter.thickness;
    if (decays || thickness_to_conversion < 0) {
      flight.daughters = decays ? decay(particle, random) : convert(particle, random);
      break;
    }
  }
  return flight;
}

} // namespace driftlane::sim
