#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;
using namespace driftlane::test;

TEST_CASE("a collision's time and z follow from its tracks on both sides") {
  ON_EVERY_DEVICE();
  tpc::Clusters clusters;
  for (const auto& [time, z] : {std::pair(300.0, 7.0), std::pair(2000.5, -11.0)}) {
    for (const double tgl : {-0.6, -0.4, 0.3, 0.5}) {
      clusters =
          joined(clusters, ideal_clusters({.phi = 3.3 + 3.5 * tgl, .tgl = tgl, .q_pt = 0.5, .time = time, .z = z}));
    }
  }
  auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  tpc::CollisionFinder find(device);
  const Collisions found = find(tracks, in_alice);
  REQUIRE(found.size() == 2);
  CHECK_THAT(found.time[0], WithinAbs(300, 0.1));
  CHECK_THAT(found.z[0], WithinAbs(7, 0.05));
  CHECK_THAT(found.time[1], WithinAbs(2000.5, 0.1));
  CHECK_THAT(found.z[1], WithinAbs(-11, 0.05));

  CHECK(tpc::CollisionFinder(device, {.min_tracks = 5})(tracks, in_alice).size() == 0);
  CHECK(find({}, in_alice).size() == 0);
  set(tracks.time_max, 1, std::nanf(""));
  CHECK(differences<Collisions>(find(tracks, in_alice), found).empty());
  set(tracks.time0, 0, std::nanf(""));
  CHECK(find(tracks, in_alice).size() == 2);
}

TEST_CASE("simulated collisions are found, with the same bits on every device") {
  ON_EVERY_DEVICE();
  static const auto frame = simulate({.seed = 21, .collisions = 30, .time_bins = 4500});
  static const auto tracks = tpc::Tracker(Device::cpu())(frame.clusters, in_alice);
  const Collisions found = tpc::CollisionFinder(device)(tracks, in_alice);
  const Collisions& truth = frame.truth.collisions;
  const auto is_found = [&](std::size_t row) {
    return std::ranges::any_of(first_rows(found.size()), [&](std::size_t i) {
      return std::abs(found.time[i] - truth.time[row]) < 2 && std::abs(found.z[i] - truth.z[row]) < 1;
    });
  };
  const auto n_found = static_cast<double>(std::ranges::count_if(first_rows(truth.size()), is_found));
  CHECK(n_found >= 0.8 * static_cast<double>(truth.size()));
  CHECK(n_found >= 0.8 * static_cast<double>(found.size()));
  CHECK(std::ranges::is_sorted(found.time));
  CHECK(differences<Collisions>(found, tpc::CollisionFinder(Device::named("scalar"))(tracks, in_alice)).empty());
}

TEST_CASE("stages need a field, and refuse tracks that were made in other conditions") {
  using Catch::Matchers::ContainsSubstring;
  const auto device = Device::cpu();
  const auto clusters = ideal_clusters({.phi = 0.2, .tgl = 0.5, .q_pt = 1});
  CHECK_THROWS_WITH(tpc::Tracker(device)(clusters, {}), ContainsSubstring("state no field"));
  CHECK_THROWS_WITH(tpc::Tracker(device)(clusters, {.bz_tesla = -5}), ContainsSubstring("-5 kilogauss are -0.5 tesla"));
  const auto tracks = tpc::Tracker(device)(clusters, in_alice);
  const auto other = GENERATE(tpc::Conditions{-0.5F}, tpc::Conditions{0.5F, 0.526F}, tpc::Conditions{0.5F, 0.516F, 3});
  const auto refusal = ContainsSubstring("the tracks were made with");
  CHECK_THROWS_WITH(tpc::CollisionFinder(device)(tracks, other), refusal);
  CHECK_THROWS_WITH(tpc::LooperFollower(device)(tracks, clusters, other), refusal);
  CHECK_THROWS_WITH(V0Finder(device)(tracks, {}, other), refusal);
  CHECK_THROWS_WITH(CascadeFinder(device)({}, tracks, {}, other), refusal);
  CHECK_THROWS_WITH(V0Finder(device)(Tracks{}, {.x = {0}, .y = {0}, .z = {0}, .bz_tesla = {5}}),
                    ContainsSubstring("a mistake of units"));
}
