#include "sim/pixel.hpp"

#include "sim/column_of.hpp"
#include "sim/particle.hpp"
#include "sim/pixel_readout.hpp"

#include <algorithm>
#include <optional>

namespace driftlane::sim {
namespace {

constexpr double multiplicity = 7; // Charged particles per unit of pseudorapidity.
constexpr double max_eta = 3;
constexpr double beam_width = 0.001, beam_length = 3.5; // Standard deviations, cm.

/// The path after which a helix from near the beam reaches a layer's nominal surface, on its first way out.
std::optional<double> path_to(const PixelLayer& layer, const State& start, double rate) {
  const Vector direction = unit(start.momentum);
  if (!layer.is_barrel()) {
    const double path = (layer.z - start.position.z) / direction.z;
    return path > 0 ? std::optional(path) : std::nullopt;
  }
  const double sine = layer.radius * rate / (2 * transverse(direction));
  return std::abs(sine) < 1 ? std::optional(2 * std::asin(sine) / rate) : std::nullopt;
}

/// Finds the modules that a helix crosses.
class Crosser {
public:
  explicit Crosser(const pixel::Conditions& conditions)
      : half_size_(0.5 * Vector{conditions.pitch_x * pitches_x, conditions.pitch_y * pitches_y}) {}

  void operator()(const Particle& particle, std::vector<Crossing>& crossings) const {
    constexpr double neighbourhood = 7; // cm; half a module, and what a shallow track covers between two ladders.
    const double rate = turn_rate(particle.charge(), norm(particle.state.momentum), cms_field_tesla);
    for (const PixelLayer& layer : pixel_layers) {
      const auto path = path_to(layer, particle.state, rate);
      if (!path) continue;
      const State near = advance(particle.state, rate, *path);
      for (int index = layer.first_module; index < layer.first_module + layer.n_modules; ++index) {
        const Vector offset = near.position - modules_[index].centre;
        if (dot(offset, offset) > square(neighbourhood)) continue;
        if (const auto crossing = cross_module(index, near, rate, *path)) crossings.push_back(*crossing);
      }
    }
  }

private:
  /// Newton's method, from a state `path` cm after the vertex.
  [[nodiscard]] std::optional<Crossing> cross_module(int index, State state, double rate, double path) const {
    constexpr int most_steps = 6;
    constexpr double tolerance = 1e-3, margin = 0.5; // cm
    constexpr double shallowest = 0.03;              // Sine of the angle to the sensor.
    const PixelModule& module = modules_[index];
    for (int i = 0; i < most_steps; ++i) {
      const Vector position = module.to_local(state.position - module.centre);
      const Vector direction = module.to_local(unit(state.momentum));
      const double step = -position.z / direction.z;
      const Vector hit = position + step * direction;
      const double outside = std::max(std::abs(hit.x) - half_size_.x, std::abs(hit.y) - half_size_.y);
      path += step;
      if (std::abs(direction.z) < shallowest || path < 0 || outside > margin) break;
      if (std::abs(step) < tolerance)
        return outside < 0 ? std::optional(Crossing{index, hit, direction}) : std::nullopt;
      state = advance(state, rate, step);
    }
    return std::nullopt;
  }

  std::vector<PixelModule> modules_ = place_pixel_modules();
  Vector half_size_; ///< Of a sensor.
};

} // namespace

pixel::RawEvent PixelEvent::view() const {
  pixel::RawEvent event;
  for (const Fragment& fragment : fragments) event.push_back({fragment.fed, fragment.bytes});
  return event;
}

std::vector<pixel::RawEvent> PixelBatch::views() const {
  std::vector<pixel::RawEvent> raw(events.size());
  std::ranges::transform(events, raw.begin(), &PixelEvent::view);
  return raw;
}

PixelBatch simulate_pixels(const PixelSettings& settings) {
  check_settings(settings);
  PixelBatch batch{.conditions = ideal_pixel_detector()};
  const pixel::BeamSpot beam = batch.conditions.beam_spot;
  const Crosser cross_detector(batch.conditions);
  PixelReadout read_out(batch.conditions, place_pixel_modules(), settings.threshold);

  struct Hit {
    int event, module;
    float x, y;
  };
  std::vector<Hit> hits;
  Random random(settings.seed);
  for (int event = 0; event < settings.events; ++event) {
    std::vector<Crossing> crossings;
    for (int i = random.poisson(settings.pile_up); i > 0; --i) {
      const Vector vertex{beam.x + beam_width * random.normal(), beam.y + beam_width * random.normal(),
                          beam.z + beam_length * random.normal()};
      for (const Particle& particle : collide(vertex, multiplicity, max_eta, 0, random)) {
        if (particle.charge() != 0) cross_detector(particle, crossings);
      }
    }
    std::ranges::stable_sort(crossings, {}, &Crossing::module);
    batch.events.push_back(read_out(event, crossings, random));
    for (const auto& [module, position, direction] : crossings) {
      hits.push_back({event, module, static_cast<float>(position.x), static_cast<float>(position.y)});
    }
  }
  batch.true_hits = {column_of<std::uint32_t>(hits, &Hit::event), column_of<std::uint16_t>(hits, &Hit::module),
                     column_of<float>(hits, &Hit::x), column_of<float>(hits, &Hit::y)};
  return batch;
}

} // namespace driftlane::sim
