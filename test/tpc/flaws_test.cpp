// What real detectors and real runs do to the tracker.

#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;
using namespace driftlane::test;

namespace {

tpc::Clusters without_rows(const tpc::Clusters& clusters, int first, int n) {
  auto kept = first_rows(clusters.size());
  std::erase_if(kept, [&](std::size_t i) {
    const int row = clusters.row[i];
    return row >= first && row < first + n;
  });
  return rows_of(clusters, kept);
}

} // namespace

TEST_CASE("realistic frames are tracked, with or without the map of dead pads") {
  auto settings = sim::TpcSettings::realistic();
  settings.dead_regions = 30;
  static const auto frame = simulate(settings);
  const auto conditions = GENERATE(in_alice, frame.truth.conditions);
  const auto score =
      sim::score_tracks(frame.truth, frame.clusters, tpc::Tracker(Device::cpu())(frame.clusters, conditions));
  REQUIRE(score.findable > 120);
  CHECK(score.efficiency >= 0.97);
  CHECK(score.clone_rate <= 0.04);
  CHECK(score.fake_rate <= 0.02);
}

TEST_CASE("a track goes on through rows that are known to be dead, however strict the settings") {
  ON_EVERY_DEVICE();
  constexpr int first = 60, n = 60;
  const auto clusters = without_rows(ideal_clusters({0.2, 0.5, 0.4}), first, n);
  std::vector<std::uint16_t> rows(n);
  std::iota(rows.begin(), rows.end(), first);
  tpc::Tracker find(device, {.merge_silent_rows = 1, .merge_arc_cm = 0});
  const auto n_tracks = [&](std::uint8_t sector) {
    return find(clusters, {.bz_tesla = 0.5F, .dead_pads = {std::vector(n, sector), std::vector(rows)}}).size();
  };
  CHECK(n_tracks(0) == 1);
  CHECK(n_tracks(1) == 2);
  CHECK(n_tracks(18) == 2);
  CHECK_THROWS_AS(n_tracks(36), InputError);
}

TEST_CASE("collisions are found with the field off, or nearly") {
  const tpc::Conditions conditions{.bz_tesla = GENERATE(0.0F, 1e-5F, 0.002F)};
  const auto [truth, clusters] =
      simulate({.seed = 2, .collisions = 6, .time_bins = 3000, .multiplicity = 20}, conditions);
  const auto found = tpc::CollisionFinder(Device::cpu())(tpc::Tracker(Device::cpu())(clusters, conditions), conditions);
  const auto is_found = [&](float time) {
    return std::ranges::any_of(found.time, [time](float other) { return std::abs(other - time) < 2; });
  };
  CHECK(std::ranges::count_if(truth.collisions.time, is_found) >= 5);
}

TEST_CASE("a looper stays one track wherever in its turn it crosses the central electrode") {
  const double side = GENERATE(1.0, -1.0);
  tpc::Tracker find(Device::cpu());
  int n_whole = 0;
  constexpr int n = 25;
  for (int i = 0; i < n; ++i) {
    const auto tracks =
        find(ideal_clusters(
                 {.phi = 1.4, .tgl = -0.08 * side, .q_pt = 20, .length = 600, .x = 130, .z = (14 + 0.7 * i) * side}),
             in_alice);
    if (tracks.size() == 1 && tracks.side[0] == 0 && std::abs(tracks.time0[0] - 300) < 1) ++n_whole;
  }
  CHECK(n_whole >= n - 1);
}

TEST_CASE("a track has the right charge, or says that it may have flown the other way") {
  const auto [truth, clusters] = simulate({.seed = 6, .collisions = 20, .time_bins = 3500, .loopers = 5});
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  const auto particles = sim::score_tracks(truth, clusters, tracks).particle;
  int n_sure = 0, n_wrong = 0;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    if (tracks.is_reversible[i] == 1) {
      REQUIRE(std::abs(tracks.q_pt[i]) < 3.01 * std::sqrt(tracks.cov[i][14]));
      REQUIRE(std::abs(tracks.q_pt[i]) > 2); // A stiff one flies outwards.
    } else if (particles[i] != sim::no_particle && std::abs(tracks.q_pt[i]) > 3 * std::sqrt(tracks.cov[i][14])) {
      ++n_sure;
      if (tracks.q_pt[i] * static_cast<float>(truth.particles.charge[particles[i]]) < 0) ++n_wrong;
    }
  }
  CHECK(n_sure > 0.5 * static_cast<double>(tracks.size()));
  CHECK(n_wrong < 0.015 * n_sure);
}

TEST_CASE("a cluster late in the frame changes no track of an early collision") {
  const auto clusters = simulate({.seed = 4, .collisions = 1, .time_bins = 600, .multiplicity = 100}).clusters;
  auto late = rows_of(clusters, {0});
  set(late.time, 0, 114000);
  tpc::Tracker find(Device::cpu());
  CHECK(differences<tpc::Tracks>(find(joined(clusters, late), in_alice), find(clusters, in_alice)).empty());
}

TEST_CASE("a heap of clusters that no row can give is refused") {
  ON_EVERY_DEVICE();
  const auto heap = rows_of(ideal_clusters({0.2, 0.5, 0.4}), std::vector<std::size_t>(2000, 70));
  CHECK_THROWS_WITH(tpc::Tracker(device)(heap, in_alice), Catch::Matchers::ContainsSubstring("are rows repeated"));
}
