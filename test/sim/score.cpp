#include "sim/score.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <cmath>

using namespace driftlane;
using Catch::Matchers::WithinAbs;

namespace {

constexpr int n_tracked_rows = 100;

/// Three primaries, then the two daughters of a K0S. Each has one digit and cluster in each of the first rows.
struct Scene {
  static constexpr int n_charged = 5;
  static constexpr std::array<int, n_charged> particle_of{0, 1, 2, 4, 5};

  Scene() {
    std::vector<std::uint8_t> sector, row;
    std::vector<std::uint32_t> digit;
    std::vector<std::int32_t> particle;
    for (int i = 0; i < n_charged * n_tracked_rows; ++i) {
      sector.push_back(i / n_tracked_rows);
      row.push_back(i % n_tracked_rows);
      digit.push_back(i);
      particle.push_back(particle_of[i / n_tracked_rows]);
    }
    const std::size_t n = digit.size();
    const Column<float> tens = std::vector<float>(n, 10);
    truth.digits = {std::move(sector), std::move(row), std::vector<std::uint8_t>(n, 10),
                    std::vector<std::uint32_t>(n, 10), tens};
    truth.digit_labels = {std::move(digit), std::move(particle), tens};
    clusters = {.sector = truth.digits.sector, .row = truth.digits.row, .pad = tens, .time = tens};

    const Column<float> zeros = std::vector<float>(6, 0), ones = std::vector<float>(6, 1);
    truth.particles = {.pdg = {211, 211, 211, 310, -211, 211},
                       .charge = {1, 1, 1, 0, -1, 1},
                       .mother = {-1, -1, -1, -1, 3, 3},
                       .is_primary = {1, 1, 1, 1, 0, 0},
                       .vx = zeros,
                       .vy = zeros,
                       .px = ones,
                       .py = zeros,
                       .pz = zeros,
                       .tpc_px = ones,
                       .tpc_py = zeros,
                       .turns = zeros};
  }

  sim::TpcFrame truth;
  tpc::Clusters clusters;
};

/// A track of the clusters from `first` up to `end`.
struct Track {
  std::uint32_t first;
  std::uint32_t end;
  float q_pt = 1;
};

tpc::FoundTracks make_tracks(std::initializer_list<Track> list) {
  std::vector<float> q_pt;
  std::vector<std::uint32_t> track, cluster;
  for (const Track& t : list) {
    for (std::uint32_t i = t.first; i < t.end; ++i) {
      track.push_back(q_pt.size());
      cluster.push_back(i);
    }
    q_pt.push_back(t.q_pt);
  }
  tpc::FoundTracks tracks;
  tracks.x = std::vector<float>(list.size());
  tracks.q_pt = std::move(q_pt);
  tracks.clusters = {std::move(track), std::move(cluster)};
  return tracks;
}

} // namespace

TEST_CASE("The scorer tells matches, clones, fakes and short tracks apart") {
  const Scene scene;
  const auto tracks = make_tracks({{0, 30, 5},       // The shorter piece of particle 0.
                                   {30, 105, 1.1F},  // The longer, 93% pure.
                                   {110, 200, 0.9F}, // Particle 1.
                                   {180, 250},       // 71% particle 2: a fake.
                                   {260, 269}});     // Too short.
  const auto score = sim::score_tracks(scene.truth, scene.clusters, tracks);
  CHECK(score.particle == std::vector{0, 0, 1, sim::no_particle, sim::no_particle});
  CHECK(score.findable == 3);
  CHECK(score.efficiency == 2.0 / 3);
  CHECK(score.clone_rate == 1.0 / 3);
  CHECK(score.fake_rate == 1.0 / 3);
  CHECK_THAT(score.pt_resolution, WithinAbs(0.1 * 0.6826, 1e-6));
  CHECK_THROWS_AS(sim::score_tracks(scene.truth, scene.clusters, make_tracks({{490, 501}})), InputError);
  sim::TpcFrame without_particles = scene.truth;
  without_particles.particles = {};
  CHECK_THROWS_AS(sim::score_tracks(without_particles, scene.clusters, tracks), InputError);
}

TEST_CASE("A V0 candidate is true if its tracks are the two daughters") {
  const Scene scene;
  const auto tracks = sim::score_tracks(scene.truth, scene.clusters, make_tracks({{0, 100}, {300, 400}, {400, 500}}));
  const V0s v0s{.neg = {1, 1, 2}, .pos = {0, 2, 1}, .mass_k0s = {0.7F, 0.5F, 0.9F}};
  const auto [k0s, lambda] = sim::score_v0s(scene.truth, tracks, v0s);
  CHECK(k0s.findable == 1);
  CHECK(k0s.efficiency == 1);
  CHECK(k0s.peak == 0.5);
  CHECK(lambda.findable == 0);
  CHECK(std::isnan(lambda.peak));
}
