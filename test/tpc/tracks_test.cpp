#include "sim/score.hpp"
#include "support/devices.hpp"
#include "support/digits.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <oneapi/tbb/task_arena.h>

#include <cmath>
#include <numbers>
#include <numeric>

using namespace driftlane;
using namespace driftlane::test;
using Catch::Matchers::WithinAbs;

namespace {

struct Particle {
  double phi, tgl, q_pt;
  double time = 300; ///< Of its collision, at the origin.
  double length = 0; ///< Of its flight in xy; 0 for as long as it moves outwards.
  double x = 0;      ///< Where it starts.
};

/// A cluster wherever the helix crosses the centre of a row, in the order of flight, with no errors.
tpc::Clusters ideal_clusters(const Particle& particle, const tpc::Conditions& conditions = {}) {
  constexpr double step = 0.002, sector_angle = std::numbers::pi / 9;
  const double curvature = -0.00299792458 * conditions.bz_tesla * particle.q_pt;
  const double length = particle.length > 0 ? particle.length : std::min(400.0, 3 / std::abs(curvature));
  std::vector<std::uint8_t> sectors, rows;
  std::vector<float> pads, times;
  double x = particle.x, y = 0, last_local_x = 0;
  for (int i = 0, last_sector = -1; i * step < length; ++i) {
    x += step * std::cos(particle.phi + curvature * step * (i + 0.5));
    y += step * std::sin(particle.phi + curvature * step * (i + 0.5));
    const double azimuth = std::atan2(-y, -x) + std::numbers::pi;
    const int sector = static_cast<int>(azimuth / sector_angle) % 18 + (particle.tgl > 0 ? 0 : 18);
    const double local_x = std::hypot(x, y) * std::cos(azimuth - tpc::sector_azimuth(sector));
    const double local_y = std::hypot(x, y) * std::sin(azimuth - tpc::sector_azimuth(sector));
    const auto* const row =
        std::ranges::lower_bound(tpc::pad_rows, std::min(local_x, last_local_x), {}, &tpc::PadRow::x);
    if (sector == last_sector && row != tpc::pad_rows.end() && row->x < std::max(local_x, last_local_x)) {
      const double pad = tpc::side_of(sector) * local_y / row->pad_width + (row->n_pads - 1) / 2.0;
      if (pad >= 0 && pad <= row->n_pads - 1) {
        sectors.push_back(sector);
        rows.push_back(row - tpc::pad_rows.begin());
        pads.push_back(static_cast<float>(pad));
        times.push_back(static_cast<float>(particle.time + (250 - std::abs(particle.tgl) * step * (i + 1)) /
                                                               conditions.drift_cm_per_bin));
      }
    }
    last_sector = sector;
    last_local_x = local_x;
  }
  const std::size_t n = rows.size();
  return {std::move(sectors),
          std::move(rows),
          std::move(pads),
          std::move(times),
          std::vector<float>(n, 0.5F),
          std::vector<float>(n, 0.5F),
          std::vector<std::uint16_t>(n, 25),
          std::vector<std::uint16_t>(n, 90),
          std::vector<std::uint8_t>(n)};
}

struct Reconstruction {
  sim::TpcFrame truth;
  tpc::Clusters clusters;
};

Reconstruction simulate(const sim::TpcSettings& settings, const tpc::Conditions& conditions = {}) {
  auto truth = sim::simulate_tpc(settings, conditions);
  auto clusters = tpc::ClusterFinder(Device::cpu())(truth.digits);
  return {std::move(truth), std::move(clusters)};
}

bool is_finite(const tpc::Tracks& tracks) {
  bool finite = true;
  for_each_column(tracks, [&]<class T>(const auto& /*info*/, const Column<T>& column) {
    if constexpr (std::is_same_v<T, float>)
      finite = finite && std::ranges::all_of(column, [](float x) { return std::isfinite(x); });
  });
  return finite && std::ranges::all_of(
                       tracks.cov, [](const auto& cov) { return std::isfinite(std::reduce(cov.begin(), cov.end())); });
}

} // namespace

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
  CHECK_THAT(tracks.q_pt[0], WithinAbs(particle.q_pt, 0.002));
  CHECK_THAT(tracks.tgl[0], WithinAbs(particle.tgl, 1e-4));
  CHECK_THAT(tracks.time0[0], WithinAbs(particle.time, 0.05));
  CHECK(tracks.side[0] == (particle.tgl > 0 ? 1 : -1));
  CHECK(tracks.is_looper[0] == 0);
  CHECK(tracks.chi2[0] < 0.5);

  const auto& row = tpc::pad_rows[clusters.row[0]];
  CHECK_THAT(std::hypot(tracks.x[0], tracks.y[0]),
             WithinAbs(std::hypot(row.x, tpc::pad_y(clusters.sector[0], row, clusters.pad[0])), 0.02));
  CHECK_THAT(tracks.z[0], WithinAbs(tracks.side[0] * (250 - (clusters.time[0] - particle.time) * 0.5), 0.05));
  CHECK(tracks.time_max[0] == std::ranges::min(clusters.time));
  CHECK_THAT(tracks.time_min[0], WithinAbs(clusters.time[0] - 500, 0.02));
}

TEST_CASE("the legs of a looper are merged in the order of flight") {
  ON_EVERY_DEVICE();
  const auto clusters = ideal_clusters({.phi = 2, .tgl = GENERATE(0.2, -0.2), .q_pt = 25, .length = 500, .x = 140});
  const auto tracks = tpc::Tracker(device)(clusters, {});
  REQUIRE(tracks.size() == 1);
  CHECK(tracks.is_looper[0] == 1);
  CHECK(tracks.n_clusters[0] > 0.9 * static_cast<double>(clusters.size()));
  CHECK(std::ranges::is_sorted(tracks.clusters.cluster));
  CHECK_THAT(tracks.q_pt[0], WithinAbs(25, 0.1));
}

TEST_CASE("a looper that crosses a sector edge on side C stays on its side") {
  const auto clusters = ideal_clusters({.phi = 1, .tgl = -0.2, .q_pt = 25, .length = 500, .x = 140});
  REQUIRE(std::ranges::count(clusters.sector, 18) * std::ranges::count(clusters.sector, 35) > 0);
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, {});
  CHECK(values(tracks.side) == std::vector<std::int8_t>{-1});
}

TEST_CASE("a looper that closes on itself is still a track") {
  const auto clusters = ideal_clusters({.phi = 2, .tgl = 1e-4, .q_pt = 25, .length = 167, .x = 140});
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, {});
  REQUIRE(tracks.size() == 1);
  CHECK(tracks.n_clusters[0] > 0.9 * static_cast<double>(clusters.size()));
}

TEST_CASE("a track is merged over dead rows") {
  const auto whole = ideal_clusters({0.2, 0.5, 0.4});
  std::vector<std::size_t> kept(whole.size());
  std::iota(kept.begin(), kept.end(), 0);
  kept.erase(kept.begin() + 60, kept.begin() + 70);
  const auto tracks = tpc::Tracker(Device::cpu())(rows_of(whole, kept), {});
  CHECK(values(tracks.n_clusters) == std::vector{static_cast<std::uint32_t>(kept.size())});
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
  CHECK(score.clone_rate <= 0.1);
  CHECK(score.pt_resolution < 0.01);
  CHECK(is_finite(tracks));
}

TEST_CASE("tracks have the same bits on every device and any number of threads", "[teams]") {
  ON_EVERY_DEVICE();
  static const auto clusters = simulate({.seed = 5, .collisions = 3, .time_bins = 600, .loopers = 2}).clusters;
  static const auto expected =
      tbb::task_arena(1).execute([] { return tpc::Tracker(Device::named("scalar"))(clusters, {}); });
  const auto tracks = tbb::task_arena(3).execute([&] { return tpc::Tracker(device)(clusters, {}); });
  REQUIRE(expected.size() > 50);
  CHECK(differences<tpc::Tracks>(tracks, expected).empty());
  CHECK(differences(tracks.clusters, expected.clusters).empty());
}

TEST_CASE("unusable clusters are skipped and listed, and impossible ones refused") {
  ON_EVERY_DEVICE();
  tpc::Tracker find(device);
  CHECK(find({}, {}).size() == 0);
  auto clusters = ideal_clusters({0.2, 0.5, 0.4});
  set(clusters.pad, 0, std::nanf(""));
  set(clusters.time, 50, std::numeric_limits<float>::infinity());
  set(clusters.pad, 90, 500);
  const auto tracks = find(clusters, {});
  CHECK(values(tracks.skipped_clusters) == std::vector<std::uint32_t>{0, 50, 90});
  CHECK(values(tracks.n_clusters) == std::vector{static_cast<std::uint32_t>(clusters.size() - 3)});
  CHECK(find(rows_of(clusters, {0, 50}), {}).skipped_clusters.size() == 2);
  set(clusters.row, 7, 152);
  CHECK_THROWS_AS(find(clusters, {}), InputError);
}

TEST_CASE("noise gives finite tracks, in any field") {
  const auto clusters = tpc::ClusterFinder(Device::cpu())(table_of(random_digits({{18, 0, 152, 0, 20, 40}}, 1)));
  const tpc::Conditions conditions{.bz_tesla = GENERATE(0.0F, 0.5F, 10.0F)};
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, conditions);
  REQUIRE(tracks.size() > 0);
  CHECK(is_finite(tracks));
  CHECK(differences<tpc::Tracks>(tracks, tpc::Tracker(Device::named("scalar"))(clusters, conditions)).empty());
}
