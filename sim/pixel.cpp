#include "sim/pixel.hpp"

#include "sim/column_of.hpp"
#include "sim/pixel_transport.hpp"

#include <algorithm>
#include <set>

namespace driftlane::sim {
namespace {

constexpr double beam_width = 0.001, beam_length = 3.5; // Standard deviations, cm.

class Simulation {
public:
  explicit Simulation(const PixelSettings& settings)
      : settings_(settings), detector_(settings.detector), readout_(detector_, settings.threshold),
        random_(settings.seed),
        beam_{detector_.conditions.beam_spot.x, detector_.conditions.beam_spot.y, detector_.conditions.beam_spot.z} {
    for (int module = 0; settings.dead_share > 0 && std::cmp_less(module, detector_.modules.size()); ++module) {
      if (random_.chance(settings.dead_share)) dead_.insert(module);
    }
  }

  void add_event(int event) {
    const bool is_phase1 = settings_.detector == PixelDetectorKind::phase1;
    std::vector<Crossing> crossings;
    for (int i = random_.poisson(settings_.pile_up); i > 0; --i) {
      const Vector vertex{beam_width * random_.normal(), beam_width * random_.normal(), beam_length * random_.normal()};
      collisions_.push_back({event, vertex});
      std::vector<Particle> born = collide(beam_ + vertex, settings_.multiplicity, is_phase1 ? 3 : 4, 0, random_);
      for (std::size_t own = 0, n_primaries = born.size(); own < born.size(); ++own) {
        if (born[own].charge() != 0)
          std::ranges::copy(follow(born[own], own < n_primaries, crossings), std::back_inserter(born));
      }
    }
    std::ranges::stable_sort(crossings, {}, &Crossing::module);
    for (const Crossing& crossing : crossings) hits_.push_back({event, crossing});
    const std::vector<ChargedPixel> pixels = readout_.collect(crossings, random_);
    if (is_phase1) {
      events_.push_back(readout_.fragments(event, pixels));
    } else {
      for (const ChargedPixel& pixel : pixels) digis_.push_back({event, pixel});
    }
  }

  PixelBatch finish() && {
    PixelBatch batch{detector_.conditions, std::move(events_)};
    batch.conditions.bz_tesla = settings_.bz_tesla;
    batch.conditions.dead_modules = {column_of<std::uint16_t>(dead_, std::identity{})};
    const auto of_hits = [&](auto value) {
      return column_of<float>(hits_, [&](const Hit& hit) { return hit.crossing.position.*value; });
    };
    batch.true_hits = {column_of<std::uint32_t>(hits_, &Hit::event),
                       column_of<std::uint16_t>(hits_, [](const Hit& hit) { return hit.crossing.module; }),
                       of_hits(&Vector::x), of_hits(&Vector::y),
                       column_of<std::uint32_t>(hits_, [](const Hit& hit) { return hit.crossing.particle; })};
    const auto of_digis = [&](auto value) {
      return column_of<std::uint16_t>(digis_, [&](const Digi& digi) { return std::invoke(value, digi.pixel); });
    };
    batch.digis = {{.event = column_of<std::uint32_t>(digis_, &Digi::event),
                    .module = of_digis(&ChargedPixel::module),
                    .row = of_digis(&ChargedPixel::row),
                    .col = of_digis(&ChargedPixel::column),
                    .adc = of_digis([&](const ChargedPixel& pixel) { return readout_.counts(pixel); }),
                    .n_events = static_cast<std::size_t>(settings_.events)}};
    const auto at_birth = [&](Vector State::* vector, double Vector::* axis) {
      return column_of<float>(particles_, [&](const Born& born) { return born.particle.state.*vector.*axis; });
    };
    batch.particles = {column_of<std::int32_t>(particles_, &Born::collision),
                       column_of<std::int32_t>(particles_, [](const Born& born) { return born.particle.pdg; }),
                       column_of<std::int8_t>(particles_, [](const Born& born) { return born.particle.charge(); }),
                       column_of<std::uint8_t>(particles_, &Born::is_primary),
                       column_of<std::uint8_t>(particles_, &Born::n_layers),
                       column_of<std::uint8_t>(particles_, &Born::n_dead),
                       at_birth(&State::position, &Vector::x),
                       at_birth(&State::position, &Vector::y),
                       at_birth(&State::position, &Vector::z),
                       at_birth(&State::momentum, &Vector::x),
                       at_birth(&State::momentum, &Vector::y),
                       at_birth(&State::momentum, &Vector::z)};
    const auto of_collisions = [&](auto axis) {
      return column_of<float>(collisions_, [&](const Collision& one) { return one.vertex.*axis; });
    };
    batch.collisions = {column_of<std::uint32_t>(collisions_, &Collision::event), of_collisions(&Vector::x),
                        of_collisions(&Vector::y), of_collisions(&Vector::z)};
    return batch;
  }

private:
  struct Collision {
    int event;
    Vector vertex;
  };
  struct Born {
    Particle particle;
    std::size_t collision;
    bool is_primary;
    int n_layers = 0, n_dead = 0;
  };
  struct Hit {
    int event;
    Crossing crossing;
  };
  struct Digi {
    int event;
    ChargedPixel pixel;
  };

  /// Gives its secondaries.
  std::vector<Particle> follow(const Particle& particle, bool is_primary, std::vector<Crossing>& crossings) {
    PixelFlight flight = fly_through_pixels(particle, detector_, settings_, random_);
    Born born{
        {particle.pdg, {particle.state.position - beam_, particle.state.momentum}}, collisions_.size() - 1, is_primary};
    std::pair last_layer{false, 0};
    for (Crossing& crossing : flight.crossings) {
      if (dead_.contains(crossing.module)) {
        ++born.n_dead;
        continue;
      }
      const std::pair layer{detector_.modules[crossing.module].is_barrel, detector_.modules[crossing.module].layer};
      born.n_layers += std::exchange(last_layer, layer) != layer ? 1 : 0;
      crossing.particle = static_cast<int>(particles_.size());
      crossings.push_back(crossing);
    }
    particles_.push_back(born);
    return std::move(flight.secondaries);
  }

  PixelSettings settings_;
  PixelDetector detector_;
  PixelReadout readout_;
  Random random_;
  Vector beam_;
  std::set<int> dead_;
  std::vector<Collision> collisions_;
  std::vector<Born> particles_;
  std::vector<Hit> hits_;
  std::vector<Digi> digis_;
  std::vector<PixelEvent> events_;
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
  Simulation simulation(settings);
  for (int event = 0; event < settings.events; ++event) simulation.add_event(event);
  return std::move(simulation).finish();
}

} // namespace driftlane::sim
