#include "sim/particle.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace driftlane::sim {
namespace {

constexpr int neutrino = 14;
constexpr int neutral_pion = 111;
constexpr double stable = std::numeric_limits<double>::infinity();

struct Species {
  int pdg;
  int charge;
  double mass;            ///< GeV
  double c_tau;           ///< cm
  double yield = 0;       ///< Per charged primary, antiparticles included.
  double temperature = 0; ///< Of the Tsallis spectrum, GeV.
};

// Yields and spectra are close to those of minimum-bias pp at the LHC. The photons stand for neutral pions.
constexpr std::array<Species, 12> all_species{{{pdg::pion, 1, 0.13957039, 780.45, 0.84, 0.135},
                                               {pdg::kaon, 1, 0.493677, 371.1, 0.11, 0.195},
                                               {pdg::proton, 1, 0.93827209, stable, 0.05, 0.22},
                                               {pdg::photon, 0, 0, stable, 0.85, 0.075},
                                               {pdg::k0s, 0, 0.497611, 2.6844, 0.055, 0.195},
                                               {pdg::lambda, 0, 1.115683, 7.89, 0.03, 0.25},
                                               {pdg::xi, -1, 1.32171, 4.91, 0.003, 0.29},
                                               {pdg::omega, -1, 1.67245, 2.461, 0.0003, 0.31},
                                               {pdg::electron, -1, 0.000510999, stable},
                                               {pdg::muon, -1, 0.10565838, stable},
                                               {neutrino, 0, 0, stable},
                                               {neutral_pion, 0, 0.1349768, stable}}};

struct Channel {
  int mother;
  double probability;
  std::array<int, 2> daughters;
};

// What a species' channels leave of 1 is a decay without daughters. The charged kaon's second stands for all others.
constexpr std::array<Channel, 7> channels{{{pdg::pion, 1, {-pdg::muon, neutrino}},
                                           {pdg::kaon, 0.636, {-pdg::muon, neutrino}},
                                           {pdg::kaon, 0.364, {pdg::pion, neutral_pion}},
                                           {pdg::k0s, 0.692, {pdg::pion, -pdg::pion}},
                                           {pdg::lambda, 0.641, {pdg::proton, -pdg::pion}},
                                           {pdg::xi, 1, {pdg::lambda, -pdg::pion}},
                                           {pdg::omega, 0.678, {pdg::lambda, -pdg::kaon}}}};

const Species& species_of(int code) { return *std::ranges::find(all_species, std::abs(code), &Species::pdg); }

bool has_antiparticle(int code) { return code != pdg::photon && code != pdg::k0s; }
bool is_enriched(int code) { return code == pdg::k0s || code == pdg::lambda || code == pdg::xi || code == pdg::omega; }

/// In k = mT - m, the Tsallis density (k + m) (1 + k / nT)^-n is a sum of two beta prime
/// distributions, and each of those is a ratio of gamma variates.
double draw_pt(const Species& species, Random& random) {
  constexpr double n = 7;
  const double scale = n * species.temperature;
  const double shape = random.chance(species.mass / (species.mass + scale / (n - 2))) ? 1 : 2;
  const double numerator = shape * random.gamma(shape);
  const double k = scale * numerator / ((n - shape) * random.gamma(n - shape));
  return std::sqrt(k * (k + 2 * species.mass));
}

std::vector<Particle> decay_in_two(const Particle& mother, const Channel& channel, Random& random) {
  const double m = mother.mass();
  const double m1 = species_of(channel.daughters[0]).mass, m2 = species_of(channel.daughters[1]).mass;
  const double rest_energy = (m * m + m1 * m1 - m2 * m2) / (2 * m);
  const double cos_theta = random.uniform(-1, 1);
  const Vector at_rest = std::sqrt(square(rest_energy) - square(m1)) *
                         from_cylindrical(std::sqrt(1 - square(cos_theta)), random.azimuth(), cos_theta);

  const Vector p = mother.state.momentum;
  const double energy = std::sqrt(dot(p, p) + m * m);
  const Vector first = at_rest + (dot(p, at_rest) / (energy + m) + rest_energy) / m * p;

  const int sign = mother.pdg < 0 ? -1 : 1;
  std::vector<Particle> daughters{{sign * channel.daughters[0], {mother.state.position, first}}};
  if (channel.daughters[1] != neutrino && channel.daughters[1] != neutral_pion) {
    daughters.push_back({sign * channel.daughters[1], {mother.state.position, p - first}});
  }
  return daughters;
}

} // namespace

int Particle::charge() const { return pdg < 0 ? -species_of(pdg).charge : species_of(pdg).charge; }

double Particle::mass() const { return species_of(pdg).mass; }

double Particle::decay_length() const { return species_of(pdg).c_tau * norm(state.momentum) / mass(); }

std::vector<Particle> collide(Vector vertex, double multiplicity, double max_eta, double strangeness, Random& random) {
  // A collision is a sum of independent sources, so its multiplicity is broad in pp and narrow in Pb-Pb.
  constexpr double multiplicity_per_source = 3.5;
  const double n_charged =
      2 * max_eta * multiplicity * random.gamma(std::max(1.0, multiplicity / multiplicity_per_source));

  std::vector<Particle> particles;
  for (const Species& species : all_species) {
    const double mean = n_charged * species.yield * (is_enriched(species.pdg) ? strangeness : 1);
    for (int i = random.poisson(mean); i > 0; --i) {
      const int sign = has_antiparticle(species.pdg) ? random.sign() : 1;
      const double pt = draw_pt(species, random);
      const double eta = random.uniform(-max_eta, max_eta);
      particles.push_back({sign * species.pdg, {vertex, pt * from_cylindrical(1, random.azimuth(), std::sinh(eta))}});
    }
  }
  return particles;
}

std::vector<Particle> decay(const Particle& mother, Random& random) {
  double left = random.uniform();
  for (const Channel& channel : channels) {
    if (channel.mother != std::abs(mother.pdg)) continue;
    left -= channel.probability;
    if (left < 0) return decay_in_two(mother, channel, random);
  }
  return {};
}

std::vector<Particle> convert(const Particle& photon, Random& random) {
  // Bethe and Heitler's sharing of the energy, under complete screening.
  double share = random.uniform();
  while (random.chance(4 * share * (1 - share) / 3)) share = random.uniform();
  const auto [position, momentum] = photon.state;
  return {{pdg::electron, {position, share * momentum}}, {-pdg::electron, {position, (1 - share) * momentum}}};
}

} // namespace driftlane::sim
