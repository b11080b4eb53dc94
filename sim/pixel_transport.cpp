#include "sim/pixel_transport.hpp"

#include <algorithm>
#include <optional>

namespace driftlane::sim {
namespace {

// In radiation lengths. They are a little below the tracker's defaults, which also have to cover the tails.
constexpr double in_barrel = 0.0135, in_endcap = 0.018, in_pipe = 0.0023;
constexpr double pipe_radius = 2.2; // cm

/// The path after which a helix reaches a layer's nominal surface, on its way out.
std::optional<double> path_to(const PixelLayer& layer, const State& start, double rate) {
  constexpr int most_steps = 10;
  constexpr double tolerance = 0.01, shallowest = 0.02; // cm; the share of its way that leads outwards.
  if (!layer.is_barrel()) {
    const double path = (layer.z - start.position.z) / unit(start.momentum).z;
    return path > 0 ? std::optional(path) : std::nullopt;
  }
  double path = std::max(layer.radius - transverse(start.position), 0.0) / transverse(unit(start.momentum));
  for (int i = 0; i < most_steps && path > 0; ++i) {
    const State state = advance(start, rate, path);
    const Vector direction = unit(state.momentum);
    const double radius = transverse(state.position),
                 outwards = (direction.x * state.position.x + direction.y * state.position.y) / radius;
    if (outwards < shallowest) break;
    if (std::abs(layer.radius - radius) < tolerance) return path;
    path += (layer.radius - radius) / outwards;
  }
  return std::nullopt;
}

/// The path to a module's sensor, if the helix meets it. Newton's method, from a first guess.
std::optional<double> path_through(const PixelModule& module, const State& start, double rate, double path) {
  constexpr int most_steps = 6;
  constexpr double tolerance = 1e-4, margin = 0.5, least_path = 0.01; // cm
  constexpr double shallowest = 0.03;                                 // Sine of the angle to the sensor.
  for (int i = 0; i < most_steps; ++i) {
    const State state = advance(start, rate, path);
    const Vector position = module.to_local(state.position - module.centre),
                 direction = module.to_local(unit(state.momentum));
    const double step = -position.z / direction.z;
    const Vector hit = position + step * direction;
    const double outside = std::max(std::abs(hit.x) - module.pitch_x * module.n_pitches_x / 2,
                                    std::abs(hit.y) - module.pitch_y * module.n_pitches_y / 2);
    path += step;
    if (std::abs(direction.z) < shallowest || path < least_path || outside > margin) break;
    if (std::abs(step) < tolerance) return outside < 0 ? std::optional(path) : std::nullopt;
  }
  return std::nullopt;
}

/// Highland's angle. One in fifty scatters three times as much.
void scatter(Particle& particle, double thickness, Random& random) {
  Vector& momentum = particle.state.momentum;
  const double p = norm(momentum);
  const double angle =
      0.0136 * std::hypot(p, particle.mass()) / (p * p) * std::sqrt(thickness) * (random.chance(0.02) ? 3 : 1);
  const Vector forward = 1 / p * momentum, sideways = unit(cross(forward, {0, 0, 1}));
  const Vector kick = angle * random.normal() * sideways;
  momentum = p * unit(forward + kick + angle * random.normal() * cross(forward, sideways));
}

/// A few pions share its momentum.
std::vector<Particle> interact(const Particle& hadron, Random& random) {
  constexpr double mean_number = 2.5, kick = 0.2; // GeV/c
  std::vector<Particle> pions(random.poisson(mean_number));
  for (double left = 1; Particle& pion : pions) {
    const double share = left * random.uniform(0, 0.6);
    left -= share;
    const Vector recoil{kick * random.normal(), kick * random.normal(), kick * random.normal()};
    pion = {random.sign() * pdg::pion,
            {hadron.state.position, share * hadron.state.momentum + std::sqrt(share) * recoil}};
  }
  return pions;
}

} // namespace

PixelFlight fly_through_pixels(Particle particle, const PixelDetector& detector, const PixelSettings& settings,
                               Random& random) {
  constexpr double neighbourhood = 7; // cm; half a module, and what a shallow track covers between two ladders.
  constexpr double interactions_per_radiation_length = 0.25;
  State& state = particle.state;
  const double rate = turn_rate(particle.charge(), norm(state.momentum), settings.bz_tesla);
  if (const auto path = path_to({.radius = pipe_radius}, state, rate)) {
    state = advance(state, rate, *path);
    scatter(particle, settings.material * in_pipe / transverse(unit(state.momentum)), random);
  }

  PixelFlight flight;
  std::vector<int> near;
  for (const PixelLayer& layer : detector.layers) {
    auto guess = path_to(layer, state, rate);
    if (!guess) continue;
    const Vector point = advance(state, rate, *guess).position;
    near.clear();
    for (int index = layer.first_module; index < layer.first_module + layer.n_modules; ++index) {
      if (const Vector offset = point - detector.modules[index].centre; dot(offset, offset) < square(neighbourhood))
        near.push_back(index);
    }
    while (true) {
      std::optional<std::pair<double, int>> first;
      for (const int index : near) {
        const auto path = path_through(detector.modules[index], state, rate, *guess);
        if (path && (!first || *path < first->first)) first = {*path, index};
      }
      if (!first) break;
      const auto [path, index] = *first;
      const PixelModule& module = detector.modules[index];
      std::erase(near, index);
      state = advance(state, rate, path);
      *guess -= path;
      const Vector direction = module.to_local(unit(state.momentum));
      flight.crossings.push_back({index, module.to_local(state.position - module.centre), direction, 0});

      const double thickness = settings.material * (module.is_barrel ? in_barrel : in_endcap) / std::abs(direction.z);
      if (std::abs(particle.pdg) >= pdg::pion && random.chance(interactions_per_radiation_length * thickness)) {
        flight.secondaries = interact(particle, random);
        return flight;
      }
      scatter(particle, thickness, random);
    }
  }
  return flight;
}

} // namespace driftlane::sim
