#include "sim/score.hpp"
#include "support/devices.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <numeric>
#include <random>
#include <set>

using namespace driftlane;
using namespace driftlane::test;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;

namespace {

using Vector = std::array<double, 3>;

struct Particle {
  int charge;
  Vector birth, momentum;
  std::uint32_t collision = 0;
};

/// Each is given 3 cm before its birth, in a frame that is a little off its flight.
Tracks tracks_of(const std::vector<Particle>& particles, double bz_tesla) {
  std::vector<float> x, alpha, y, z, snp, tgl, q_pt;
  std::vector<std::uint32_t> collision;
  for (const auto& [charge, birth, p, its_collision] : particles) {
    constexpr double arc = -3, off = 0.1;
    const double pt = std::hypot(p[0], p[1]), half_turn = -0.00299792458 * bz_tesla * charge / pt * arc / 2;
    const double phi = std::atan2(p[1], p[0]), chord = half_turn == 0 ? arc : arc * std::sin(half_turn) / half_turn;
    const double global_x = birth[0] + chord * std::cos(phi + half_turn),
                 global_y = birth[1] + chord * std::sin(phi + half_turn);
    const double frame = phi + 2 * half_turn - off;
    x.push_back(static_cast<float>(global_x * std::cos(frame) + global_y * std::sin(frame)));
    alpha.push_back(static_cast<float>(frame));
    y.push_back(static_cast<float>(global_y * std::cos(frame) - global_x * std::sin(frame)));
    z.push_back(static_cast<float>(birth[2] + arc * p[2] / pt));
    snp.push_back(static_cast<float>(std::sin(off)));
    tgl.push_back(static_cast<float>(p[2] / pt));
    q_pt.push_back(static_cast<float>(charge / pt));
    collision.push_back(its_collision);
  }
  constexpr TrackCovariance cov{0.01F, 0, 0.01F, 0, 0, 1e-6F, 0, 0, 0, 1e-6F, 0, 0, 0, 0, 1e-4F};
  return {{std::move(x), std::move(alpha), std::move(y), std::move(z), std::move(snp), std::move(tgl), std::move(q_pt),
           std::vector(particles.size(), cov)},
          std::move(collision)};
}

Collisions at_origin(float bz_tesla, std::size_t n = 1) {
  const auto all = [n](float value) { return std::vector(n, value); };
  return {all(0), all(0), all(0), {}, all(bz_tesla)};
}

/// A K0S that flies along (0.8, 0, 0.6) and decays across its flight, 25 cm out. Each pion has 206 MeV/c there.
const std::vector<Particle> k0s{{+1, {20, 0, 15}, {0.8, 0.20597, 0.6}}, {-1, {20, 0, 15}, {0.8, -0.20597, 0.6}}};

} // namespace

TEST_CASE("a K0S worked by hand, in any field") {
  ON_EVERY_DEVICE();
  const float field = GENERATE(0.5F, -0.5F, 0.0F);
  const auto v0s = V0Finder(device)(tracks_of(k0s, field), at_origin(field));
  REQUIRE(v0s.size() == 1);
  CHECK(v0s.neg[0] == 1);
  CHECK(v0s.pos[0] == 0);
  CHECK_THAT(std::hypot(v0s.x[0] - 20, v0s.y[0], v0s.z[0] - 15), WithinAbs(0, 1e-3));
  CHECK_THAT(std::hypot(v0s.pos_px[0] - 0.8, v0s.pos_py[0] - 0.20597, v0s.pos_pz[0] - 0.6), WithinAbs(0, 1e-5));
  CHECK_THAT(v0s.mass_k0s[0], WithinAbs(0.49761, 2e-5));
  CHECK_THAT(v0s.mass_lambda[0], WithinAbs(1.35739, 1e-4));
  CHECK(v0s.dca[0] < 1e-3);
  CHECK(v0s.cos_pa[0] > 0.999999);
}

TEST_CASE("tracks that miss each other have that distance, and a vertex between them") {
  ON_EVERY_DEVICE();
  const Tracks tracks = tracks_of({{+1, {20, 0, 0.2}, {1, 0.3, 0}}, {-1, {20, 0, -0.2}, {1, -0.3, 0}}}, 0.5);
  const auto v0s = V0Finder(device)(tracks, at_origin(0.5F));
  REQUIRE(v0s.size() == 1);
  CHECK_THAT(v0s.dca[0], WithinAbs(0.4, 1e-3));
  CHECK_THAT(v0s.z[0], WithinAbs(0, 1e-3));
  CHECK_THAT(v0s.chi2[0], WithinAbs(8, 0.02)); // Each is two sigma off.

  const auto cut = GENERATE(V0Settings{.d_min = 10}, V0Settings{.dca_max = 0.39F}, V0Settings{.r_min = 20.1F},
                            V0Settings{.r_max = 19.9F}, V0Settings{.chi2_max = 7.9F});
  CHECK(V0Finder(device, cut)(tracks, at_origin(0.5F)).size() == 0);
}

TEST_CASE("the pointing cut loosens below 1.5 GeV/c") {
  const auto count = [](double scale, float cos_pa_min) {
    // It points 0.2 rad off: a cosine of 0.980.
    const Vector birth{20 * std::cos(0.2), 0, 20 * std::sin(0.2)};
    const auto tracks = tracks_of({{+1, birth, {scale, 0.3 * scale, 0}}, {-1, birth, {scale, -0.3 * scale, 0}}}, 0.5);
    return V0Finder(Device::cpu(), {.cos_pa_min = cos_pa_min})(tracks, at_origin(0.5F)).size();
  };
  CHECK(count(1, 0.979F) == 1);
  CHECK(count(1, 0.981F) == 0);
  CHECK(count(0.5, 0.993F) == 1); // At 1 GeV/c the cut is 0.98594 of its value.
  CHECK(count(0.5, 0.995F) == 0);
}

TEST_CASE("many pairs come in order, within their collisions, with the same bits everywhere", "[teams]") {
  ON_EVERY_DEVICE();
  std::mt19937 random(1);
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random()) * 0x1P-32;
  };
  std::vector<Particle> particles(900);
  for (Particle& particle : particles) { // One narrow jet in each collision, so that most pairs are V0s.
    const int charge = random() % 2 == 0 ? 1 : -1;
    particle = {charge,
                {uniform(19, 21), 0, uniform(-0.2, 0.2)},
                {1, charge * uniform(0.1, 0.3), 0},
                random() % 8 == 0 ? 0U : 2U};
  }
  const Tracks tracks = tracks_of(particles, 0.5);
  const auto v0s = V0Finder(device)(tracks, at_origin(0.5F, 3));
  REQUIRE(v0s.size() > 100000); // More than the finder first makes room for.
  std::vector<std::array<std::uint32_t, 3>> keys;
  keys.reserve(v0s.size());
  for (std::size_t i = 0; i < v0s.size(); ++i) keys.push_back({v0s.collision[i], v0s.neg[i], v0s.pos[i]});
  CHECK(std::ranges::adjacent_find(keys, std::greater_equal{}) == keys.end());
  CHECK(std::ranges::all_of(keys, [&](const auto& key) {
    const Particle &neg = particles[key[1]], &pos = particles[key[2]];
    return neg.charge < 0 && pos.charge > 0 && neg.collision == key[0] && pos.collision == key[0];
  }));
  CHECK(differences<V0s>(v0s, V0Finder(Device::named("scalar"))(tracks, at_origin(0.5F, 3))).empty());
}

TEST_CASE("unusable tracks are skipped and listed, and impossible input is refused") {
  ON_EVERY_DEVICE();
  V0Finder find(device);
  CHECK(find(Tracks{}, Collisions{}).size() == 0);
  Tracks tracks = rows_of(tracks_of(k0s, 0.5), {0, 1, 0, 1, 0, 1, 0});
  set(tracks.y, 2, std::nanf(""));
  set(tracks.snp, 3, 1);
  set(tracks.q_pt, 4, 0);
  set(tracks.cov, 5, {});
  set(tracks.tgl, 6, std::numeric_limits<float>::infinity());
  const auto v0s = find(tracks, at_origin(0.5F));
  CHECK(v0s.size() == 1);
  CHECK(values(v0s.skipped_tracks) == std::vector<std::uint32_t>{2, 3, 4, 5, 6});

  CHECK_THROWS_WITH(find(tracks, at_origin(std::nanf(""))), ContainsSubstring("collisions row 0"));
  CHECK_THROWS_WITH(find(tracks, {{0}, {0}, {0}}), ContainsSubstring("bz_tesla"));
  set(tracks.collision, 3, 1);
  CHECK_THROWS_WITH(find(tracks, at_origin(0.5F)), ContainsSubstring("tracks row 3 names collision 1"));
}

TEST_CASE("a TPC track is tried with the collisions that its time allows, shifted in z") {
  ON_EVERY_DEVICE();
  const tpc::Conditions conditions{.bz_tesla = 0.5F, .drift_cm_per_bin = 0.5F};
  tpc::Tracks tracks{tracks_of(k0s, 0.5), {100, 104}, {-50, 60}, {130, 200}, {1, 1}};
  set(tracks.z, 1, tracks.z[1] + 2); // The same z at time 100.
  const Collisions collisions{{0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}, {140, 100, -20, 90}};
  const auto v0s = V0Finder(device)(tracks, collisions, conditions);
  REQUIRE(values(v0s.collision) == std::vector<std::uint32_t>{1, 3});
  CHECK_THAT(v0s.z[0], WithinAbs(15, 1e-3));
  CHECK_THAT(v0s.z[1], WithinAbs(10, 1e-3));
  CHECK_THAT(v0s.mass_k0s[0], WithinAbs(0.49761, 2e-5));

  tracks.time_min = tracks.time_max = {}; // Then only z must stay on its side.
  CHECK(values(V0Finder(device)(tracks, collisions, conditions).collision) == std::vector<std::uint32_t>{0, 1, 3});
}

TEST_CASE("the K0S and Lambda peaks come out of simulated pages") {
  const auto truth = sim::simulate_tpc({.seed = 2, .collisions = 12, .time_bins = 2500, .strangeness = 30});
  const auto chain = tpc::encode(truth.digits);
  const Device device = Device::cpu();
  const auto clusters = tpc::ClusterFinder(device)(tpc::Pages{{chain}});
  const auto tracks = tpc::Tracker(device)(clusters, {});
  const auto score =
      sim::score_v0s(truth, sim::score_tracks(truth, clusters, tracks), V0Finder(device)(tracks, truth.collisions, {}));
  REQUIRE(score.k0s.findable > 40);
  CHECK(score.k0s.efficiency > 0.6);
  CHECK_THAT(score.k0s.peak, WithinAbs(0.4976, 0.0045));
  CHECK(score.k0s.width < 0.009);
  CHECK_THAT(score.lambda.peak, WithinAbs(1.1157, 0.002));
}
