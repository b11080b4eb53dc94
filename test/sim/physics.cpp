#include "sim/particle.hpp"
#include "sim/tpc_events.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <numbers>

using namespace driftlane::sim;
using Catch::Matchers::WithinAbs, Catch::Matchers::WithinRel;

namespace {

void check_moments(auto draw, double mean, double variance) {
  constexpr int n = 200000;
  double sum = 0, sum_of_squares = 0;
  for (int i = 0; i < n; ++i) {
    const double offset = draw() - mean;
    sum += offset;
    sum_of_squares += square(offset);
  }
  CHECK_THAT(sum / n, WithinAbs(0, 4 * std::sqrt(variance / n)));
  CHECK_THAT(sum_of_squares / n, WithinRel(variance, 0.03));
}

double energy(const Particle& particle) { return std::hypot(norm(particle.state.momentum), particle.mass()); }

} // namespace

TEST_CASE("The distributions have their means and variances") {
  Random random(1);
  check_moments([&] { return random.uniform(2, 8); }, 5, 3);
  check_moments([&] { return random.exponential(); }, 1, 1);
  check_moments([&] { return random.normal(); }, 0, 1);
  check_moments([&] { return random.normal_above(2); }, 2.3732, 0.1143);
  for (const double shape : {1.0, 4.5}) check_moments([&] { return random.gamma(shape); }, 1, 1 / shape);
  for (const double mean : {0.3, 12.0, 500.0}) check_moments([&] { return random.poisson(mean); }, mean, mean);
}

TEST_CASE("A positive particle turns clockwise in a field along +z") {
  constexpr double radius = 1 / (0.00299792458 * 0.5); // Of 1 GeV/c in 0.5 T.
  const State start{{}, {1, 0, 1}};
  const double quarter_turn = std::numbers::sqrt2 * radius * std::numbers::pi / 2;
  const State end = advance(start, turn_rate(1, norm(start.momentum), 0.5), quarter_turn);
  CHECK(norm(end.position - Vector{radius, -radius, radius * std::numbers::pi / 2}) < 1e-9);
  CHECK(norm(end.momentum - Vector{0, -1, 1}) < 1e-12);
}

TEST_CASE("Decays conserve charge, momentum and energy") {
  const auto [code, branching] = GENERATE(table<int, double>(
      {{pdg::k0s, 0.692}, {pdg::lambda, 0.641}, {-pdg::lambda, 0.641}, {pdg::xi, 1}, {-pdg::omega, 0.678}}));
  const Particle mother{code, {{1, 2, 3}, {0.7, -1.1, 0.4}}};
  Random random(2);
  constexpr int n = 2000;
  double seen = 0;
  for (int i = 0; i < n; ++i) {
    const auto daughters = decay(mother, random);
    if (daughters.empty()) continue;
    ++seen;
    REQUIRE(daughters.size() == 2);
    REQUIRE(daughters[0].charge() + daughters[1].charge() == mother.charge());
    REQUIRE(norm(daughters[0].state.momentum + daughters[1].state.momentum - mother.state.momentum) < 1e-12);
    REQUIRE_THAT(energy(daughters[0]) + energy(daughters[1]), WithinRel(energy(mother), 1e-12));
  }
  CHECK_THAT(seen / n, WithinAbs(branching, 0.04));
}

TEST_CASE("A pion's decay leaves the mass of a neutrino missing") {
  const Particle pion{-pdg::pion, {{}, {0.2, 0.1, -0.3}}};
  Random random(3);
  const Particle muon = decay(pion, random).at(0);
  CHECK(muon.pdg == pdg::muon);
  CHECK_THAT(energy(pion) - energy(muon), WithinRel(norm(pion.state.momentum - muon.state.momentum), 1e-9));
}

TEST_CASE("A collision has the multiplicity and the mean pT of the LHC") {
  Random random(4);
  double n_charged = 0, sum_pt = 0;
  for (int i = 0; i < 20; ++i) {
    for (const Particle& particle : collide({}, 1000, 1, 1, random)) {
      if (particle.charge() == 0) continue;
      ++n_charged;
      sum_pt += transverse(particle.state.momentum);
    }
  }
  CHECK_THAT(n_charged / 20 / 2, WithinRel(1000, 0.05));
  CHECK_THAT(sum_pt / n_charged, WithinAbs(0.55, 0.05));
}

TEST_CASE("A muon loses a few MeV and scatters by a few mrad before the TPC") {
  const Particle muon{pdg::muon, {{}, {1, 0, 0}}};
  Random random(5);
  const auto entry = [&](float material) {
    const Vessel vessel(with_material({}, material).detector.value_or(driftlane::tpc::Detector{}));
    return fly(muon, vessel, {0, 0}, random).entry.value_or(State{}).momentum;
  };
  CHECK(norm(entry(0) - muon.state.momentum) < 1e-8);
  CHECK_THAT(1 - norm(entry(1)), WithinAbs(0.0034, 0.0005));

  constexpr int n = 1000;
  double sum_of_squares = 0;
  for (int i = 0; i < n; ++i) sum_of_squares += square(entry(1).z);
  CHECK_THAT(std::sqrt(sum_of_squares / n), WithinRel(0.0136 * std::sqrt(0.07), 0.1));
}
