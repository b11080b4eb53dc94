#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;
using namespace driftlane::test;

namespace {

constexpr float sector_angle = std::numbers::pi_v<float> / 9;

/// Even sectors are measured 1.5 cm too far along z, and odd ones as much too short.
float jump_in(int sector) { return sector % 2 == 0 ? -1.5F : 1.5F; }

tpc::DistortionMap jumping_map() {
  std::vector<std::int8_t> side;
  std::vector<std::uint8_t> sectors;
  std::vector<float> r, phi, drift, dz;
  for (int sector = 0; sector < tpc::n_sectors; ++sector) {
    for (int node = 0; node < 8; ++node) {
      side.push_back(static_cast<std::int8_t>(tpc::side_of(sector)));
      sectors.push_back(sector);
      r.push_back(node % 2 == 0 ? 80 : 250);
      phi.push_back(std::remainder(sector_angle * static_cast<float>(sector + (node >> 1 & 1)), 18 * sector_angle));
      drift.push_back(node < 4 ? 0 : 250);
      dz.push_back(jump_in(sector));
    }
  }
  const Column<float> zeros = std::vector<float>(dz.size());
  return {std::move(side), std::move(r), std::move(phi), std::move(drift),
          zeros,           zeros,        std::move(dz),  std::move(sectors)};
}

} // namespace

TEST_CASE("with the map, distortions of 10 cm leave tracks whole and their resolution as it was") {
  const auto score = [](float distortion) {
    const auto frame =
        simulate({.seed = 2, .collisions = 10, .time_bins = 5000, .multiplicity = 150, .distortion = distortion});
    return sim::score_tracks(frame.truth, frame.clusters,
                             tpc::Tracker(Device::cpu())(frame.clusters, frame.truth.conditions));
  };
  const sim::TrackScore usual = score(0), distorted = score(10);
  CHECK(distorted.efficiency > 0.99);
  CHECK(distorted.clone_rate < 0.02);
  CHECK(distorted.pt_resolution < 1.15 * usual.pt_resolution);
}

TEST_CASE("a track is followed across the sectors' edges at which its map jumps") {
  ON_EVERY_DEVICE();
  const double phi = GENERATE(0.2, 3.5, 6.1);
  const double tgl = GENERATE(0.4, -0.4);
  tpc::Clusters clusters = ideal_clusters({.phi = phi, .tgl = tgl, .q_pt = -4});
  REQUIRE(clusters.sector[0] != clusters.sector[clusters.size() - 1]);
  auto times = values(clusters.time);
  for (std::size_t i = 0; i < times.size(); ++i)
    times[i] += static_cast<float>(tpc::side_of(clusters.sector[i])) * jump_in(clusters.sector[i]) / 0.516F;
  clusters.time = std::move(times);

  const auto tracks = tpc::Tracker(device)(clusters, {.bz_tesla = 0.5F, .distortion_map = jumping_map()});
  REQUIRE(tracks.size() == 1);
  CHECK(tracks.n_fitted[0] + 2 >= clusters.size());
  CHECK_THAT(tracks.tgl[0], WithinAbs(tgl, 0.001));
  CHECK_THAT(tracks.time0[0], WithinAbs(300, 0.3));
}

TEST_CASE("a map is scaled, and a second one added with its own factor") {
  const auto frame = simulate({.collisions = 2, .time_bins = 600, .distortion = 4});
  tpc::Conditions scaled = frame.truth.conditions;
  tpc::DistortionMap& map = scaled.distortion_map;
  std::tie(map.dr_change, map.drphi_change, map.dz_change) = std::tie(map.dr, map.drphi, map.dz);
  std::tie(scaled.distortion_scale, scaled.distortion_change) = GENERATE(std::pair(0.5F, 0.5F), std::pair(2.0F, -1.0F));
  tpc::Tracker find(Device::cpu());
  CHECK(differences<tpc::Tracks>(find(frame.clusters, scaled), find(frame.clusters, frame.truth.conditions)).empty());
}

TEST_CASE("a map by sector is refused if its sectors differ") {
  using Catch::Matchers::StartsWith;
  tpc::Conditions conditions{.bz_tesla = 0.5F, .distortion_map = jumping_map()};
  set(conditions.distortion_map.phi, 42, 0);
  CHECK_THROWS_WITH(tpc::Tracker(Device::cpu())({}, conditions), StartsWith("distortion_map row 42 is off the grid"));
  set(conditions.distortion_map.sector, 9, 0);
  CHECK_THROWS_WITH(tpc::Tracker(Device::cpu())({}, conditions),
                    StartsWith("distortion_map row 9 has the wrong sector"));
}
