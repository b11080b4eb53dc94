#include "support/digits.hpp"
#include "support/tracks.hpp"

#include <oneapi/tbb/task_arena.h>

using namespace driftlane;
using namespace driftlane::test;

TEST_CASE("an ideal helix gives one track, with its clusters, parameters and time") {
  ON_EVERY_DEVICE();
  // Straight through one sector; through several on side C, over the azimuth 0; and late in the frame.
  const auto particle = GENERATE(Particle{0.2, 0.5, 0.4}, Particle{-0.5, -0.3, -4}, Particle{3.5, 0.1, 3, 113000});
  const tpc::Conditions conditions{.bz_tesla = GENERATE(0.5F, -0.2F), .drift_cm_per_bin = 0.5F};
  CAPTURE(particle.phi, conditions.bz_tesla);
  const auto clusters = ideal_clusters(particle, conditions);
  const auto tracks = tpc::Tracker(device)(clusters, conditions);
  REQUIRE(tracks.size() == 1);
  CHECK(tracks.n_clusters[0] == clusters.size());
  CHECK(std::ranges::is_sorted(tracks.clusters.cluster));
  CHECK_THAT(tracks.q_pt[0], WithinRel(particle.q_pt, 0.003)); // The helix lacks the energy loss that the fit expects.
  CHECK_THAT(tracks.tgl[0], WithinAbs(particle.tgl, 1e-4));
  CHECK_THAT(tracks.time0[0], WithinAbs(particle.time, 0.05));
  CHECK(tracks.side[0] == (particle.tgl > 0 ? 1 : -1));
  CHECK(tracks.is_looper[0] == 0);
  CHECK(tracks.chi2[0] < 0.5);

  const auto& row = tpc::pad_rows[clusters.row[0]];
  CHECK_THAT(std::hypot(tracks.x[0], tracks.y[0]),
             WithinAbs(std::hypot(row.x, tpc::pad_y(clusters.sector[0], row, clusters.pad[0])), 0.02));
  CHECK_THAT(tracks.z[0], WithinAbs(tracks.side[0] * (250 - (clusters.time[0] - particle.time) * 0.5), 0.05));
  CHECK_THAT(tracks.time_max[0], WithinAbs(std::ranges::min(clusters.time), 0.02));
  CHECK_THAT(tracks.time_min[0], WithinAbs(clusters.time[0] - 500, 0.02));
}

TEST_CASE("a track is merged over dead rows") {
  const auto whole = ideal_clusters({0.2, 0.5, 0.4});
  auto kept = first_rows(whole.size());
  kept.erase(kept.begin() + 60, kept.begin() + 60 + GENERATE(10, 40));
  const auto tracks = tpc::Tracker(Device::cpu())(rows_of(whole, kept), in_alice);
  CHECK(values(tracks.n_clusters) == std::vector{static_cast<std::uint32_t>(kept.size())});
}

TEST_CASE("a track that crosses the central electrode is one track, and knows its time") {
  ON_EVERY_DEVICE();
  const double side = GENERATE(1.0, -1.0);
  const auto clusters = ideal_clusters({.phi = 0.2, .tgl = -0.1 * side, .q_pt = 1, .z = 15 * side});
  const auto tracks = tpc::Tracker(device)(clusters, in_alice);
  REQUIRE(tracks.size() == 1);
  CHECK(tracks.n_clusters[0] == clusters.size());
  CHECK(tracks.side[0] == 0);
  CHECK_THAT(tracks.time0[0], WithinAbs(300, 0.05));
  CHECK((tracks.time_min[0] == tracks.time0[0] && tracks.time_max[0] == tracks.time0[0]));
  CHECK_THAT(tracks.z[0], WithinAbs(side * (15 - 0.1 * 85.3), 0.05));
}

TEST_CASE("a cluster where two tracks cross is shared, and marked so") {
  ON_EVERY_DEVICE();
  const auto one = ideal_clusters({.phi = 0.2, .tgl = 0.5, .q_pt = 0.1});
  const double radius = std::hypot(tpc::pad_rows[100].x, tpc::pad_y(0, tpc::pad_rows[100], one.pad[100]));
  const auto other = ideal_clusters({.phi = 0.2, .tgl = -0.2, .q_pt = 0.1, .z = 0.7 * radius});
  auto kept = first_rows(other.size());
  kept.erase(kept.begin() + 100);
  const auto tracks = tpc::Tracker(device)(joined(one, rows_of(other, kept)), in_alice);
  REQUIRE(values(tracks.n_clusters) == std::vector<std::uint32_t>{152, 152});
  for (std::size_t i = 0; i < tracks.clusters.size(); ++i) {
    REQUIRE((tracks.clusters.is_shared[i] == 1) == (tracks.clusters.cluster[i] == 100));
  }
}

TEST_CASE("a track's label is the one that most of its clusters have") {
  ON_EVERY_DEVICE();
  const auto clusters = joined(ideal_clusters({0.2, 0.5, 0.4}), ideal_clusters({3.3, 0.5, 0.1}));
  constexpr std::uint64_t common = std::uint64_t{7} << 40U, flag = std::uint64_t{1} << 60U;
  std::vector<std::uint32_t> owners;
  std::vector<std::uint64_t> particles;
  for (std::uint32_t cluster = 114; cluster-- > 0;) { // The second track has none.
    for (const std::uint64_t particle : {std::uint64_t{cluster % 2}, common, common | flag}) {
      owners.push_back(cluster);
      particles.push_back(particle);
    }
  }
  tpc::Tracker find(device);
  const auto tracks = find(clusters, in_alice, {std::move(owners), std::move(particles)});
  CHECK(values(tracks.label) == std::vector{common, tpc::Tracks::no_label});
  CHECK(values(tracks.purity) == std::vector{0.75F, 0.0F});
  CHECK(find(clusters, in_alice).label.empty());
  CHECK_THROWS_AS(find(clusters, in_alice, {{9999}, {1}}), InputError);
}

TEST_CASE("simulated primaries are found, in either field and in a crowd") {
  const auto settings = GENERATE(sim::TpcSettings{.seed = 3, .collisions = 10, .time_bins = 1500},
                                 sim::TpcSettings{.seed = 4, .collisions = 1, .time_bins = 600, .multiplicity = 300});
  const tpc::Conditions conditions{.bz_tesla = settings.seed == 3 ? 0.5F : -0.5F};
  const auto [truth, clusters] = simulate(settings, conditions);
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, conditions);
  const auto score = sim::score_tracks(truth, clusters, tracks);
  REQUIRE(score.findable > 80);
  CHECK(score.efficiency >= 0.97);
  CHECK(score.fake_rate <= 0.01);
  CHECK(score.clone_rate <= 0.03);
  CHECK(score.pt_resolution < 0.01);
  CHECK(is_finite(tracks));
}

TEST_CASE("tracks have the same bits on every device and any number of threads", "[teams]") {
  ON_EVERY_DEVICE();
  static const auto clusters = simulate({.seed = 5, .collisions = 3, .time_bins = 600, .loopers = 2}).clusters;
  static const auto expected =
      tbb::task_arena(1).execute([] { return tpc::Tracker(Device::named("scalar"))(clusters, in_alice); });
  const auto tracks = tbb::task_arena(3).execute([&] { return tpc::Tracker(device)(clusters, in_alice); });
  REQUIRE(expected.size() > 50);
  CHECK(differences<tpc::Tracks>(tracks, expected).empty());
  CHECK(differences(tracks.outer, expected.outer).empty());
  CHECK(differences(tracks.clusters, expected.clusters).empty());
  CHECK(differences(tracks.cluster_classes, expected.cluster_classes).empty());
}

TEST_CASE("tracks do not depend on the order of the clusters") {
  ON_EVERY_DEVICE();
  const tpc::Clusters clusters = simulate({.collisions = 2, .time_bins = 700, .multiplicity = 30}).clusters;
  auto rows = first_rows(clusters.size());
  std::ranges::shuffle(rows, std::mt19937(1));
  tpc::Tracker find(device);
  CHECK(differences<tpc::Tracks>(find(rows_of(clusters, rows), in_alice), find(clusters, in_alice)).empty());
}

TEST_CASE("unusable clusters are skipped and listed, and impossible ones refused") {
  ON_EVERY_DEVICE();
  tpc::Tracker find(device);
  CHECK(find({}, in_alice).size() == 0);
  auto clusters = ideal_clusters({0.2, 0.5, 0.4});
  set(clusters.pad, 0, std::nanf(""));
  set(clusters.time, 50, std::numeric_limits<float>::infinity());
  set(clusters.pad, 90, 500);
  const auto tracks = find(clusters, in_alice);
  CHECK(values(tracks.skipped_clusters) == std::vector<std::uint32_t>{0, 50, 90});
  CHECK(values(tracks.n_clusters) == std::vector{static_cast<std::uint32_t>(clusters.size() - 3)});
  CHECK(find(rows_of(clusters, {0, 50}), in_alice).skipped_clusters.size() == 2);
  set(clusters.row, 7, 152);
  CHECK_THROWS_AS(find(clusters, in_alice), InputError);
}

TEST_CASE("noise gives finite tracks, in any field") {
  const auto clusters = tpc::ClusterFinder(Device::cpu())(table_of(random_digits({{18, 0, 152, 0, 20, 40}}, 1)));
  const tpc::Conditions conditions{.bz_tesla = GENERATE(0.0F, 0.5F, 4.4F), .detector = tpc::Detector{}};
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, conditions);
  REQUIRE(tracks.size() > 0);
  CHECK(is_finite(tracks));
  CHECK(differences<tpc::Tracks>(tracks, tpc::Tracker(Device::named("scalar"))(clusters, conditions)).empty());
}

TEST_CASE("a single row gives no track, and repeated clusters give tracks in good time") {
  ON_EVERY_DEVICE();
  tpc::Tracker find(device);
  CHECK(
      find(tpc::ClusterFinder(Device::cpu())(table_of(random_digits({{3, 90, 1, 0, 500, 40}}, 1))), in_alice).size() ==
      0);
  const auto clusters = ideal_clusters({0.2, 0.5, 0.4});
  auto rows = first_rows(20 * clusters.size());
  for (std::size_t& row : rows) row %= clusters.size();
  const auto tracks = find(rows_of(clusters, rows), in_alice);
  CHECK(tracks.size() >= 1);
  CHECK(is_finite(tracks));
}
