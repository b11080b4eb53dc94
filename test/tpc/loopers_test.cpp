#include "support/tracks.hpp"

#include <set>

using namespace driftlane;
using namespace driftlane::test;

TEST_CASE("the legs of a looper are merged in the order of flight") {
  ON_EVERY_DEVICE();
  const auto clusters = ideal_clusters({.phi = 2, .tgl = GENERATE(0.2, -0.2), .q_pt = 25, .length = 500, .x = 140});
  const auto tracks = tpc::Tracker(device)(clusters, in_alice);
  REQUIRE(tracks.size() == 1);
  CHECK(tracks.is_looper[0] == 1);
  CHECK(tracks.n_clusters[0] > 0.9 * static_cast<double>(clusters.size()));
  CHECK(std::ranges::is_sorted(tracks.clusters.cluster));
  CHECK_THAT(tracks.q_pt[0], WithinAbs(25, 0.3));
}

TEST_CASE("a looper that crosses a sector edge on side C stays on its side") {
  const auto clusters = ideal_clusters({.phi = 1, .tgl = -0.2, .q_pt = 25, .length = 500, .x = 140});
  REQUIRE(std::ranges::count(clusters.sector, 18) * std::ranges::count(clusters.sector, 35) > 0);
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  CHECK(values(tracks.side) == std::vector<std::int8_t>{-1});
}

TEST_CASE("a looper that closes on itself is still a track") {
  const auto clusters = ideal_clusters({.phi = 2, .tgl = 1e-4, .q_pt = 25, .length = 167, .x = 140});
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  REQUIRE(tracks.size() == 1);
  CHECK(tracks.n_clusters[0] > 0.9 * static_cast<double>(clusters.size()));
  CHECK(std::set(tracks.clusters.cluster.begin(), tracks.clusters.cluster.end()).size() == tracks.n_clusters[0]);
  // The clusters run round the ring the way that the charge says.
  const bool runs_forwards = tracks.clusters.cluster[21] > tracks.clusters.cluster[20];
  CHECK_THAT(tracks.q_pt[0], WithinAbs(runs_forwards ? 25 : -25, 0.3));
}

TEST_CASE("a looper is one track through the inner hole, and its clusters are classed as a looper's") {
  ON_EVERY_DEVICE();
  const auto looper = ideal_clusters({.phi = 0.2, .tgl = 0.2, .q_pt = 7, .length = 1050});
  const auto straight = ideal_clusters({3.3, 0.5, 0.1});
  const auto lone = rows_of(ideal_clusters({2, -0.5, 0.1}), {50});
  const auto tracks = tpc::Tracker(device)(joined(joined(looper, straight), lone), in_alice);
  REQUIRE(tracks.size() == 2);
  const std::size_t row = tracks.is_looper[0] == 1 ? 0 : 1;
  CHECK_THAT(tracks.q_pt[row], WithinRel(7.0, 0.01));

  using Kind = tpc::ClusterClass;
  const auto kinds = values(tracks.cluster_classes.kind);
  CHECK(std::ranges::count(kinds, Kind::looper) == tracks.n_clusters[row]);
  CHECK(tracks.n_clusters[row] > 0.97 * static_cast<double>(looper.size()));
  CHECK(std::ranges::count(std::span(kinds).subspan(looper.size()), Kind::track) == std::ssize(straight));
  CHECK(kinds.back() == Kind::unassigned);
}

TEST_CASE("simulated loopers are followed for most of their way, and have their charge") {
  const auto [truth, clusters] =
      simulate({.seed = 8, .collisions = 2, .time_bins = 900, .multiplicity = 0, .loopers = 40});
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  const auto on_none = std::ranges::count(tracks.cluster_classes.kind, tpc::ClusterClass::unassigned);
  CHECK(on_none < 0.15 * static_cast<double>(clusters.size()));

  const auto particles = sim::score_tracks(truth, clusters, tracks).particle;
  int n_loopers = 0, n_right = 0;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    if (tracks.is_looper[i] == 0 || particles[i] == sim::no_particle) continue;
    ++n_loopers;
    n_right += tracks.q_pt[i] * truth.particles.charge[particles[i]] > 0 ? 1 : 0;
  }
  REQUIRE(n_loopers > 30);
  CHECK(n_right >= 0.9 * n_loopers);
}

TEST_CASE("the follower takes a looper on from its parameters, and leaves other tracks alone") {
  ON_EVERY_DEVICE();
  const tpc::Conditions conditions{.bz_tesla = 0.5F, .time_offset = 20};
  const auto looper = ideal_clusters({.phi = 2, .tgl = GENERATE(0.2, -0.2), .q_pt = 25, .length = 900, .x = 140});
  const auto straight = ideal_clusters({3.3, 0.5, 0.1});
  auto tracks = tpc::Tracker(Device::cpu())(joined(rows_of(looper, first_rows(30)), straight), conditions);
  REQUIRE(tracks.size() == 2);
  const std::uint32_t soft = std::abs(tracks.q_pt[0]) > 1 ? 0 : 1;
  tpc::LooperFollower follow(device);
  const auto found = follow(tracks, joined(looper, straight), conditions);
  CHECK(std::set(found.track.begin(), found.track.end()) == std::set{soft});
  CHECK(found.size() > 0.97 * static_cast<double>(looper.size()));
  CHECK(std::ranges::max(found.cluster) < looper.size());

  CHECK(follow(tracks, {}, conditions).size() == 0);
  set(tracks.tgl, soft, std::nanf(""));
  CHECK(follow(tracks, looper, conditions).size() == 0);
}

TEST_CASE("the follower attaches exactly what a scan of all rows does, on every device", "[teams]") {
  ON_EVERY_DEVICE();
  static const auto clusters = simulate({.seed = 9, .collisions = 2, .time_bins = 600, .loopers = 3}).clusters;
  static const auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  static const auto scanned = tpc::LooperFollower(Device::cpu(), {.scans_all_rows = true})(tracks, clusters, in_alice);
  REQUIRE(scanned.size() > 2000);
  CHECK(differences<tpc::TrackClusters>(tpc::LooperFollower(device)(tracks, clusters, in_alice), scanned).empty());
}
