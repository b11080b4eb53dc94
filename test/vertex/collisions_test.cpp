#include "support/tracks.hpp"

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
  auto tracks = tpc::Tracker(Device::cpu())(clusters, {});
  tpc::CollisionFinder find(device);
  const Collisions found = find(tracks, {});
  REQUIRE(found.size() == 2);
  CHECK_THAT(found.time[0], WithinAbs(300, 0.1));
  CHECK_THAT(found.z[0], WithinAbs(7, 0.05));
  CHECK_THAT(found.time[1], WithinAbs(2000.5, 0.1));
  CHECK_THAT(found.z[1], WithinAbs(-11, 0.05));

  CHECK(tpc::CollisionFinder(device, {.min_tracks = 5})(tracks, {}).size() == 0);
  CHECK(find({}, {}).size() == 0);
  set(tracks.time_max, 1, std::nanf(""));
  CHECK(differences(find(tracks, {}), found).empty());
  set(tracks.time0, 0, std::nanf(""));
  CHECK(find(tracks, {}).size() == 2);
}

TEST_CASE("simulated collisions are found, with the same bits on every device") {
  ON_EVERY_DEVICE();
  static const auto frame = simulate({.seed = 21, .collisions = 30, .time_bins = 4500});
  static const auto tracks = tpc::Tracker(Device::cpu())(frame.clusters, {});
  const Collisions found = tpc::CollisionFinder(device)(tracks, {});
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
  CHECK(differences(found, tpc::CollisionFinder(Device::named("scalar"))(tracks, {})).empty());
}
