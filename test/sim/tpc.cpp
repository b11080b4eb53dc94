#include "sim/tpc.hpp"
#include "sim/particle.hpp"

#include "same_table.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

using namespace driftlane;
using Catch::Matchers::WithinAbs, Catch::Matchers::WithinRel;

namespace {

constexpr sim::TpcSettings small{.collisions = 4, .time_bins = 800, .strangeness = 10, .loopers = 1};

bool holds_for_all(std::size_t n, auto predicate) {
  return std::ranges::all_of(std::views::iota(std::size_t{0}, n), predicate);
}

} // namespace

TEST_CASE("A TPC frame depends on its seed alone") {
  const auto first = sim::simulate_tpc(small), second = sim::simulate_tpc(small);
  CHECK(same_table(first.digits, second.digits));
  CHECK(same_table(first.digit_labels, second.digit_labels));
  CHECK(same_table(first.particles, second.particles));
  CHECK(same_table(first.collisions, second.collisions));

  auto other = small;
  ++other.seed;
  CHECK_FALSE(same_table(first.digits, sim::simulate_tpc(other).digits));
}

TEST_CASE("Digits are valid and sorted, and their labels add up") {
  const auto conditions = GENERATE(tpc::Conditions{}, tpc::Conditions{0, 0.2F}, tpc::Conditions{-2, 2});
  const auto frame = sim::simulate_tpc(small, conditions);
  const tpc::Digits& d = frame.digits;
  check_shape(d);
  check_shape(frame.digit_labels);
  check_shape(frame.particles);
  REQUIRE(d.size() > 10000);
  CHECK(holds_for_all(d.size(), [&](std::size_t i) {
    return d.sector[i] < tpc::n_sectors && d.row[i] < tpc::n_rows &&
           std::cmp_less(d.pad[i], tpc::pad_rows[d.row[i]].n_pads) && std::cmp_less(d.time[i], small.time_bins) &&
           d.adc[i] >= small.threshold && d.adc[i] <= 1023 && std::fmod(d.adc[i], 0.25F) == 0;
  }));
  const auto cell = [&](std::size_t i) { return std::tuple(d.sector[i], d.time[i], d.row[i], d.pad[i]); };
  CHECK(holds_for_all(d.size() - 1, [&](std::size_t i) { return cell(i) < cell(i + 1); }));

  const sim::DigitLabels& labels = frame.digit_labels;
  CHECK(std::ranges::is_sorted(labels.digit));
  std::vector<float> sums(d.size());
  for (std::size_t i = 0; i < labels.size(); ++i) sums.at(labels.digit[i]) += labels.adc[i];
  CHECK(holds_for_all(d.size(), [&](std::size_t i) { return std::abs(std::min(sums[i], 1023.F) - d.adc[i]) < 5; }));
}

TEST_CASE("Without field or material, a primary's digits lie about its straight line") {
  const tpc::Conditions conditions{.bz_tesla = 0, .drift_cm_per_bin = 0.45F};
  const auto [d, collisions, p, labels, conditions_used] =
      sim::simulate_tpc({.collisions = 2, .time_bins = 1000, .multiplicity = 20, .material = 0}, conditions);
  // Sums by side, since a mirrored y or z would cancel between the two.
  std::array<double, 2> charge{}, sum_y{}, sum_z{}, sum_of_squares{};
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::size_t digit = labels.digit[i], j = labels.particle[i];
    if (p.is_primary[j] == 0) continue;
    const int sector = d.sector[digit], side = sector / tpc::sectors_per_side;
    const tpc::PadRow& row = tpc::pad_rows[d.row[digit]];
    const sim::Vector axis = sim::from_cylindrical(1, tpc::sector_azimuth(sector), 0);
    const sim::Vector birth{p.vx[j], p.vy[j], p.vz[j]}, momentum{p.px[j], p.py[j], p.pz[j]};
    const sim::Vector at_row = birth + (row.x - dot(axis, birth)) / dot(axis, momentum) * momentum;
    const double drifted = (1.0 * d.time[digit] - collisions.time[p.collision[j]]) * conditions.drift_cm_per_bin;
    const double dy = tpc::pad_y(sector, row, d.pad[digit]) - cross(axis, at_row).z;
    const double dz = tpc::side_of(sector) * (tpc::drift_length - drifted) - at_row.z;
    charge[side] += labels.adc[i];
    sum_y[side] += labels.adc[i] * dy;
    sum_z[side] += labels.adc[i] * dz;
    sum_of_squares[side] += labels.adc[i] * (dy * dy + dz * dz);
  }
  for (const int side : {0, 1}) {
    CHECK_THAT(sum_y[side] / charge[side], WithinAbs(0, 0.01));
    CHECK_THAT(sum_z[side] / charge[side], WithinAbs(0, 0.01));
    CHECK_THAT(std::sqrt(sum_of_squares[side] / charge[side]), WithinAbs(0.55, 0.1));
  }
}

TEST_CASE("The particles table holds decays, conversions and loopers") {
  const auto p = sim::simulate_tpc({.collisions = 1, .time_bins = 1, .multiplicity = 100, .strangeness = 20}).particles;
  std::set<int> mothers;
  for (std::size_t i = 0; i < p.size(); ++i) {
    const int mother = p.mother[i];
    REQUIRE((p.is_primary[i] != 0) == (mother == sim::Particles::no_mother));
    REQUIRE(std::cmp_less(mother, i));
    if (mother == sim::Particles::no_mother) continue;
    mothers.insert(std::abs(p.pdg[mother]));
    if (p.charge[mother] == 0 && p.mother[i - 1] == mother) {
      REQUIRE_THAT(p.px[i - 1] + p.px[i], WithinAbs(p.px[mother], 1e-5));
      REQUIRE_THAT(p.pz[i - 1] + p.pz[i], WithinAbs(p.pz[mother], 1e-5));
    }
  }
  using namespace sim::pdg;
  CHECK(mothers == std::set{photon, pion, k0s, kaon, lambda, xi, omega});
  CHECK(std::ranges::max(p.turns) > 2);
}

TEST_CASE("Noise alone passes the threshold as often as a Gaussian does") {
  const auto frame = sim::simulate_tpc({.collisions = 0, .time_bins = 20, .noise = 1, .threshold = 3});
  CHECK_THAT(static_cast<double>(frame.digits.size()), WithinRel(36 * 14560 * 20 * 0.00135, 0.04));
  CHECK(frame.digit_labels.size() == 0);
  CHECK(sim::simulate_tpc({.collisions = 0, .noise = 0}).digits.size() == 0);
}

TEST_CASE("The TPC simulator refuses settings that it cannot follow") {
  CHECK_THROWS_AS(sim::simulate_tpc({.collisions = -1}), SettingError);
  CHECK_THROWS_AS(sim::simulate_tpc({}, {.drift_cm_per_bin = 0}), SettingError);
  CHECK_THROWS_AS(sim::simulate_tpc({.collisions = 0, .time_bins = 100000, .noise = 10}), SettingError);
}

TEST_CASE("Dead regions give no digits, and the conditions list them") {
  auto settings = small;
  settings.dead_regions = 60;
  const auto frame = sim::simulate_tpc(settings);
  const tpc::DeadPads& dead = frame.conditions.dead_pads;
  std::set<std::pair<int, int>> rows;
  for (std::size_t i = 0; i < dead.size(); ++i) rows.emplace(dead.sector[i], dead.row[i]);
  REQUIRE(rows.size() > 600);
  const tpc::Digits& d = frame.digits;
  REQUIRE(d.size() > 10000);
  CHECK(holds_for_all(d.size(), [&](std::size_t i) { return !rows.contains({d.sector[i], d.row[i]}); }));
}

TEST_CASE("Realistic events have a beam off the axis, noise and streaks") {
  auto settings = sim::TpcSettings::realistic();
  const auto events = sim::simulate_points(settings, {.detector = tpc::Detector::alice_run1()});
  CHECK(events.conditions.states_beam());
  CHECK(holds_for_all(events.collisions.size(),
                      [&](std::size_t i) { return std::abs(events.collisions.y[i] - settings.beam_y) < 0.05; }));
  const auto share = [&](auto predicate) {
    return static_cast<double>(std::ranges::count_if(events.point_particle, predicate)) /
           static_cast<double>(events.points.size());
  };
  const sim::Particles& p = events.particles;
  CHECK_THAT(share([](int i) { return i < 0; }), WithinAbs(0.07, 0.04));
  CHECK_THAT(share([&](int i) { return i >= 0 && std::hypot(p.px[i], p.py[i]) < 0.005; }), WithinAbs(0.07, 0.06));
  CHECK_THROWS_AS(sim::simulate_points(settings, {}), InputError);
}

TEST_CASE("A stream has its rate, and each frame gets the charge that was still drifting at the end of the last") {
  sim::TpcStream stream(
      {.rate_khz = 500, .time_bins = 891, .frames = 4, .multiplicity = 1, .minimum_bias = true, .noise = 0});
  std::size_t n_collisions = 0;
  int n_particles = 0;
  while (const auto frame = stream.next()) {
    const auto [first, last] = std::ranges::minmax(frame->digit_labels.particle);
    CHECK((first < n_particles) == (n_particles > 0));
    n_particles += static_cast<int>(frame->particles.size());
    CHECK(last < n_particles);
    n_collisions += frame->collisions.size();
  }
  CHECK_THAT(static_cast<double>(n_collisions), Catch::Matchers::WithinAbs(0.1 * (4 * 891 - 505), 55));
  CHECK_THROWS_AS(sim::TpcStream({.time_bins = 1000, .frames = 2}), SettingError);
}
