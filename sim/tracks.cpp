#include "sim/tracks.hpp"

#include "sim/column_of.hpp"
#include "sim/particle.hpp"

#include <array>

namespace driftlane::sim {
namespace {

constexpr double max_eta = 0.9;
constexpr double last_radius = 80; // cm; what starts further out leaves no track.
constexpr double lowest_pt = 0.08; // GeV/c

struct Record {
  Particle particle;
  TrackTruth truth;
};

struct Row {
  double x, alpha;
  std::array<double, 5> parameters, sigmas;
  int collision;
};

Row measure(const Particle& particle, int collision, const TrackSettings& settings, Random& random) {
  const double rate = turn_rate(particle.charge(), norm(particle.state.momentum), settings.bz_tesla);
  const auto [point, p] = advance(particle.state, rate, settings.stored_after);
  const double off = random.uniform(-settings.frame_spread, settings.frame_spread), alpha = std::atan2(p.y, p.x) - off;
  const double pt = transverse(p), angle_sigma = 0.02 * settings.sigma * std::hypot(1, 0.5 / pt);
  Row row{
      point.x * std::cos(alpha) + point.y * std::sin(alpha),
      alpha,
      {point.y * std::cos(alpha) - point.x * std::sin(alpha), point.z, std::sin(off), p.z / pt, particle.charge() / pt},
      {settings.sigma / std::cos(off), settings.sigma, angle_sigma * std::cos(off), angle_sigma,
       0.1 * settings.sigma / pt},
      collision};
  for (std::size_t i = 0; i < row.sigmas.size(); ++i) row.parameters[i] += row.sigmas[i] * random.normal();
  return row;
}

/// The daughters of a particle that ends within `last_radius`. Only strange ones and photons do.
std::vector<Particle> daughters_of(Particle particle, const TrackSettings& settings, Random& random) {
  const bool is_photon = particle.pdg == pdg::photon;
  if (is_photon && !random.chance(settings.conversions)) return {};
  const double path = is_photon ? random.uniform(2, last_radius) : particle.decay_length() * random.exponential();
  const double rate = turn_rate(particle.charge(), norm(particle.state.momentum), settings.bz_tesla);
  particle.state = advance(particle.state, rate, path);
  if (transverse(particle.state.position) > last_radius) return {};
  return is_photon ? convert(particle, random) : decay(particle, random);
}

Tracks tabulate(const std::vector<Row>& rows) {
  const auto parameter = [&](int i) {
    return column_of<float>(rows, [i](const Row& row) { return row.parameters[i]; });
  };
  const auto covariance = [](const Row& row) {
    TrackCovariance cov{};
    for (int i = 0; i < 5; ++i) cov[i * (i + 3) / 2] = static_cast<float>(square(row.sigmas[i]));
    return cov;
  };
  return {{column_of<float>(rows, &Row::x), column_of<float>(rows, &Row::alpha), parameter(0), parameter(1),
           parameter(2), parameter(3), parameter(4), column_of<TrackCovariance>(rows, covariance)},
          column_of<std::int32_t>(rows, &Row::collision)};
}

} // namespace

SimulatedTracks simulate_tracks(const TrackSettings& settings) {
  Random random(settings.seed);
  std::vector<Vector> vertices;
  std::vector<Row> rows;
  std::vector<TrackTruth> truth;
  int n_particles = 0;
  for (int collision = 0; collision < settings.collisions; ++collision) {
    const Vector vertex =
        vertices.emplace_back(Vector{0.01 * random.normal(), 0.01 * random.normal(), 6 * random.normal()});
    std::vector<Record> pending;
    for (Particle& primary : collide(vertex, settings.multiplicity, max_eta, settings.strangeness, random)) {
      if (random.chance(settings.strays)) {
        const double spread = 10 * random.exponential(); // On its own: compilers draw operands in different orders.
        primary.state.position = vertex + spread * Vector{random.normal(), random.normal(), random.normal()};
      }
      pending.push_back({primary, {primary.pdg}});
    }
    while (!pending.empty()) {
      const auto [particle, own] = pending.back();
      pending.pop_back();
      const int number = n_particles++;
      if (particle.charge() == 0 || std::abs(particle.pdg) == pdg::xi || std::abs(particle.pdg) == pdg::omega) {
        for (const Particle& daughter : daughters_of(particle, settings, random))
          pending.push_back({daughter, {daughter.pdg, own.pdg, number, own.mother}});
      } else if (transverse(particle.state.momentum) > lowest_pt) {
        rows.push_back(measure(particle, collision, settings, random));
        truth.push_back(own);
      }
    }
  }
  return {tabulate(rows),
          {.x = column_of<float>(vertices, &Vector::x),
           .y = column_of<float>(vertices, &Vector::y),
           .z = column_of<float>(vertices, &Vector::z),
           .bz_tesla = std::vector(vertices.size(), static_cast<float>(settings.bz_tesla))},
          std::move(truth)};
}

} // namespace driftlane::sim
