// Collisions and V0s at ALICE's rates.

#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;
using namespace driftlane::test;

namespace {

struct Tracked : Reconstruction {
  explicit Tracked(const sim::TpcSettings& settings) : Reconstruction(simulate(settings)) {}

  tpc::FoundTracks tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  sim::TrackScore score = sim::score_tracks(truth, clusters, tracks);
};

const Tracked& heavy_ions() {
  static const Tracked frame({.collisions = 5, .time_bins = 750, .multiplicity = 120, .beam_x = 0.2F, .beam_y = -0.1F});
  return frame;
}

const Tracked& protons() {
  static const Tracked frame({.seed = 3, .rate_khz = 500, .time_bins = 1500, .strangeness = 5});
  return frame;
}

/// For each that was found: the true one within 2 time bins and 1 cm, or -1.
std::vector<int> matches(const Collisions& found, const Collisions& truth) {
  std::vector<int> rows(found.size(), -1);
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (int row = 0; std::cmp_less(row, truth.size()); ++row) {
      if (std::abs(found.time[i] - truth.time[row]) < 2 && std::abs(found.z[i] - truth.z[row]) < 1) rows[i] = row;
    }
  }
  return rows;
}

} // namespace

TEST_CASE("piled-up heavy-ion collisions are each found once, with their place and their primaries") {
  ON_EVERY_DEVICE();
  const Tracked& frame = heavy_ions();
  const auto found = tpc::CollisionFinder(device)(frame.tracks, in_alice);
  REQUIRE(matches(found, frame.truth.collisions) == std::vector{0, 1, 2, 3, 4});
  for (std::size_t i = 0; i < found.size(); ++i) {
    CHECK_THAT(found.x[i], WithinAbs(0.2, 3 * std::sqrt(found.cov[i][0])));
    CHECK_THAT(found.y[i], WithinAbs(-0.1, 3 * std::sqrt(found.cov[i][2])));
    CHECK(found.cov[i][0] < 0.03 * 0.03);
    CHECK_THAT(found.z[i], WithinAbs(frame.truth.collisions.z[i], 4 * std::sqrt(found.cov[i][5])));
    CHECK(found.cov[i][5] < 0.05 * 0.05);
    CHECK(std::cmp_equal(std::ranges::count(found.tracks.collision, i), found.n_tracks[i]));
    CHECK_THAT(found.chi2[i] / static_cast<float>(2 * found.n_tracks[i]), WithinAbs(1, 0.5));
  }
  int n_primaries = 0, n_right = 0, n_wrong = 0;
  for (std::size_t track = 0; const int particle : frame.score.particle) {
    const int collision = found.tracks.collision[track++];
    if (particle < 0 || frame.truth.particles.is_primary[particle] == 0) continue;
    if (std::abs(frame.tracks.q_pt[track - 1]) > 4 || std::abs(frame.tracks.tgl[track - 1]) > 1) continue;
    ++n_primaries;
    if (collision >= 0) ++(collision == frame.truth.particles.collision[particle] ? n_right : n_wrong);
  }
  CHECK(n_right > 0.88 * n_primaries);
  CHECK(n_wrong < 0.07 * n_primaries); // Three of the collisions are within six time bins.
  const auto plain = tpc::CollisionFinder(Device::named("scalar"))(frame.tracks, in_alice);
  CHECK(differences(found, plain).empty());
  CHECK(differences(found.tracks, plain.tracks).empty());
  CHECK(differences(found.drift, plain.drift).empty());
}

TEST_CASE("one side alone finds its collisions, by the tracks that leave through the pads") {
  const Tracked& frame = heavy_ions();
  auto rows = first_rows(frame.tracks.size());
  std::erase_if(rows, [&](std::size_t row) { return frame.tracks.side[row] != 1; });
  const auto found = tpc::CollisionFinder(Device::cpu())(rows_of<tpc::Tracks>(frame.tracks, rows), in_alice);
  CHECK(matches(found, frame.truth.collisions) == std::vector{0, 1, 2, 3, 4});
  CHECK(found.drift.size() == 0);
}

TEST_CASE("of pp collisions at 500 kHz, most are found and few are false") {
  const auto rows =
      matches(tpc::CollisionFinder(Device::cpu())(protons().tracks, in_alice), protons().truth.collisions);
  const auto n_false = static_cast<double>(std::ranges::count(rows, -1)), n = static_cast<double>(rows.size());
  CHECK(n - n_false > 0.7 * static_cast<double>(protons().truth.collisions.size()));
  CHECK(n_false < 0.07 * n);
}

TEST_CASE("a wrong drift velocity makes up no collision, and the true one is measured") {
  const tpc::Conditions conditions{.bz_tesla = 0.5F, .drift_cm_per_bin = 0.516F * GENERATE(0.95F, 1.0F, 1.02F)};
  const auto tracks = tpc::Tracker(Device::cpu())(heavy_ions().clusters, conditions);
  const auto found = tpc::CollisionFinder(Device::cpu())(tracks, conditions);
  CHECK(found.size() == 5);
  REQUIRE(found.drift.size() == 1);
  CHECK_THAT(found.drift.cm_per_bin[0], WithinRel(0.516, 0.0015));
  CHECK(found.drift.error[0] < 0.001 * 0.516);
}

TEST_CASE("the default drift velocity is refused if the tracks contradict it") {
  const tpc::Conditions slow{.bz_tesla = 0.5F, .drift_cm_per_bin = 0.506F};
  const auto truth = sim::simulate_tpc({.collisions = 2, .time_bins = 750, .multiplicity = 120}, slow);
  const auto clusters = tpc::ClusterFinder(Device::cpu())(truth.digits);
  const auto collisions_with = [&](const tpc::Conditions& conditions) {
    return tpc::CollisionFinder(Device::cpu())(tpc::Tracker(Device::cpu())(clusters, conditions), conditions);
  };
  CHECK_THROWS_WITH(collisions_with(in_alice), Catch::Matchers::ContainsSubstring("drift_cm_per_bin = 0.50"));
  CHECK(collisions_with(slow).size() == 2);
  CHECK(collisions_with({.bz_tesla = 0.5F, .drift_is_checked_by_caller = true}).drift.size() == 1);
}

TEST_CASE("by default, the V0s of TPC tracks are few, unique, and within their daughters' first clusters") {
  ON_EVERY_DEVICE();
  const Tracked& frame = protons();
  const auto find = [&](const V0Settings& cuts) {
    return V0Finder(device, cuts)(frame.tracks, frame.truth.collisions, in_alice);
  };
  const V0s v0s = find({});
  const sim::V0Score score = sim::score_v0s(frame.truth, frame.score, v0s);
  CHECK(score.k0s.efficiency > 0.3);
  CHECK(score.lambda.efficiency > 0.3);
  const auto n_conversions = static_cast<std::size_t>(std::ranges::count(v0s.fitted_as, 22));
  CHECK(v0s.size() - n_conversions < 6 * (score.k0s.found + score.lambda.found));
  CHECK(find({.d_min_sigmas = 0}).size() > 4 * v0s.size());

  std::set<std::pair<std::uint32_t, std::uint32_t>> pairs;
  for (std::size_t i = 0; i < v0s.size(); ++i) {
    CHECK(pairs.emplace(v0s.neg[i], v0s.pos[i]).second);
    for (const std::uint32_t row : {v0s.neg[i], v0s.pos[i]})
      CHECK(std::hypot(v0s.x[i], v0s.y[i]) < std::hypot(frame.tracks.x[row], frame.tracks.y[row]) + 6);
    const double miss = v0s.decay_length[i] * std::sqrt(1 - std::pow(v0s.cos_pa[i], 2));
    CHECK(miss < (v0s.is_for_cascade[i] != 0 || v0s.mass_photon[i] < 0.03 ? 3.05 : 1.05));
    if (v0s.is_for_cascade[i] != 0) CHECK(miss > 0.95);
  }
  const auto n_for_cascades = static_cast<std::size_t>(std::ranges::count(v0s.is_for_cascade, 1));
  CHECK(n_for_cascades > 0);
  CHECK(std::ranges::count(find({.cascade_miss_max = 0, .photon_miss_max = 0}).is_for_cascade, 1) == 0);
  CHECK(std::cmp_less(std::ranges::count(find({.photon_miss_max = 0}).fitted_as, 22), n_conversions));
  const V0s only_k0s = find({.k0s_window = 0.02F});
  CHECK(std::ranges::all_of(only_k0s.mass_k0s, [](float mass) { return std::abs(mass - 0.4976) < 0.0201; }));
}
