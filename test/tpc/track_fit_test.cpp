#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;
using namespace driftlane::test;

namespace {

/// Half the central 68%.
double width_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() * 841 / 1000] - values[values.size() * 159 / 1000]) / 2;
}

/// For each parameter: the primaries' errors where they enter the gas, over the errors that the fit states.
std::array<std::vector<double>, 5> pulls_of(const Reconstruction& frame, const tpc::FoundTracks& tracks) {
  const sim::Particles& p = frame.truth.particles;
  const auto score = sim::score_tracks(frame.truth, frame.clusters, tracks);
  std::array<std::vector<double>, 5> pulls;
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    const int i = score.particle[track];
    if (i == sim::no_particle || !score.is_findable[i] || p.is_primary[i] == 0 || p.turns[i] >= 0.5) continue;
    const double cos = std::cos(tracks.alpha[track]), sin = std::sin(tracks.alpha[track]);
    const double step = tracks.x[track] - (p.tpc_x[i] * cos + p.tpc_y[i] * sin);
    if (std::abs(step) > 5) continue;
    const double pt = std::hypot(p.tpc_px[i], p.tpc_py[i]), turn = -0.0015 * p.charge[i] / pt * step;
    const double snp = (p.tpc_py[i] * cos - p.tpc_px[i] * sin) / pt, tgl = p.tpc_pz[i] / pt;
    const double lag = (frame.truth.collisions.time[p.collision[i]] - tracks.time0[track]) * 0.516;
    const std::array errors{tracks.y[track] - (p.tpc_y[i] * cos - p.tpc_x[i] * sin + (snp + turn / 2) * step),
                            tracks.z[track] + tracks.side[track] * lag - (p.tpc_z[i] + tgl * step),
                            tracks.snp[track] - (snp + turn), tracks.tgl[track] - tgl,
                            tracks.q_pt[track] - p.charge[i] / pt};
    for (int k = 0; k < 5; ++k) pulls[k].push_back(errors[k] / std::sqrt(tracks.cov[track][k * (k + 3) / 2]));
  }
  return pulls;
}

constexpr sim::TpcSettings busy_frame{.seed = 11, .collisions = 4, .time_bins = 2000, .multiplicity = 120};

const Reconstruction& undistorted() {
  static const Reconstruction frame = simulate(busy_frame);
  return frame;
}

sim::TrackScore score_with(const Reconstruction& frame, const tpc::Conditions& conditions) {
  return sim::score_tracks(frame.truth, frame.clusters, tpc::Tracker(Device::cpu())(frame.clusters, conditions));
}

} // namespace

TEST_CASE("the pulls of all five parameters have about unit width") {
  const auto pulls = pulls_of(undistorted(), tpc::Tracker(Device::cpu())(undistorted().clusters, in_alice));
  REQUIRE(pulls[0].size() > 400);
  for (const auto& of_parameter : pulls) CHECK_THAT(width_of(of_parameter), WithinAbs(1.025, 0.225));
}

TEST_CASE("with its map, a distorted frame or an uneven field gives the usual efficiency and resolution") {
  sim::TpcSettings settings = busy_frame;
  std::tie(settings.distortion, settings.field_drop) = GENERATE(std::pair(2.0F, 0.0F), std::pair(0.0F, 0.05F));
  const Reconstruction frame = simulate(settings, {.time_offset = 7});
  const auto usual = score_with(undistorted(), in_alice), corrected = score_with(frame, frame.truth.conditions);
  CHECK(corrected.efficiency >= usual.efficiency - 0.01);
  CHECK(corrected.pt_resolution <= 1.1 * usual.pt_resolution);
  CHECK(score_with(frame, in_alice).pt_resolution > 1.5 * usual.pt_resolution);
  const auto tracks = tpc::Tracker(Device::cpu())(frame.clusters, frame.truth.conditions);
  for (const auto& pulls : pulls_of(frame, tracks)) CHECK_THAT(width_of(pulls), WithinAbs(1.025, 0.225));
}

TEST_CASE("maps give the same bits on every device") {
  ON_EVERY_DEVICE();
  static const auto frame = simulate({.collisions = 2, .time_bins = 600, .field_drop = 0.05F, .distortion = 2});
  static const auto expected = tpc::Tracker(Device::named("scalar"))(frame.clusters, frame.truth.conditions);
  REQUIRE(expected.size() > 20);
  CHECK(differences<tpc::Tracks>(tpc::Tracker(device)(frame.clusters, frame.truth.conditions), expected).empty());
}

TEST_CASE("a map that is not a regular grid of numbers is refused with its row") {
  const auto refusal_of = [](const tpc::Conditions& conditions, const std::string& text) {
    CHECK_THROWS_WITH(tpc::Tracker(Device::cpu())({}, conditions), Catch::Matchers::StartsWith(text));
  };
  const tpc::Conditions sound =
      sim::simulate_tpc({.collisions = 0, .time_bins = 1, .field_drop = 0.1F, .distortion = 1}).conditions;
  tpc::Conditions broken = sound;
  set(broken.field_map.b_z, 40, std::nanf(""));
  refusal_of(broken, "field_map row 40 has a value that is not a number");
  set(broken.field_map.r, 30, 33);
  refusal_of(broken, "field_map row 30 is off the grid");
  broken.field_map = rows_of(sound.field_map, first_rows(100));
  refusal_of(broken, "field_map row 100 breaks off");
  broken = sound;
  set(broken.distortion_map.side, 5, -1);
  refusal_of(broken, "distortion_map row 5 has the wrong side");
}

TEST_CASE("without a field, tracks are straight and still found") {
  const tpc::Conditions conditions{.bz_tesla = 0};
  const auto [truth, clusters] = simulate({.seed = 3, .collisions = 10, .time_bins = 1500}, conditions);
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, conditions);
  CHECK(sim::score_tracks(truth, clusters, tracks).efficiency > 0.95);
  CHECK(std::ranges::count(tracks.q_pt, 0.0F) == std::ssize(tracks));
}

TEST_CASE("the outer parameters are at the last cluster, and the time offset moves only the times") {
  ON_EVERY_DEVICE();
  const auto clusters = ideal_clusters({0.2, 0.5, 0.4});
  const auto tracks = tpc::Tracker(device)(clusters, {.bz_tesla = 0.5F, .time_offset = 12});
  REQUIRE(tracks.size() == 1);
  const tpc::PadRow& row = tpc::pad_rows.back();
  CHECK_THAT(std::hypot(tracks.outer.x[0], tracks.outer.y[0]),
             WithinAbs(std::hypot(row.x, tpc::pad_y(0, row, clusters.pad[151])), 0.02));
  CHECK_THAT(tracks.outer.z[0], WithinAbs(250 - (clusters.time[151] - 300) * 0.516, 0.05));
  CHECK_THAT(tracks.time0[0], WithinAbs(288, 0.05));
  CHECK(tracks.outer.q_pt[0] > tracks.q_pt[0]); // It loses energy.
}

TEST_CASE("a cluster that the follower let pass, but the fit does not, is left out") {
  ON_EVERY_DEVICE();
  // Near the pads there is less diffusion than the follower assumes.
  auto clusters = ideal_clusters({std::numbers::pi / 18, 1, 0.001});
  set(clusters.pad, 135, clusters.pad[135] + 0.42F);
  const auto tracks = tpc::Tracker(device)(clusters, in_alice);
  const auto lenient = tpc::Tracker(device, {.chi2_gate = 100})(clusters, in_alice);
  CHECK(values(lenient.n_fitted) == std::vector<std::uint32_t>{152});
  CHECK(values(tracks.n_fitted) == std::vector<std::uint32_t>{151});
  CHECK(std::ranges::count(tracks.clusters.cluster, 135) == 0);
}

TEST_CASE("dE/dx is the mean of the lowest 60% of the whole clusters, for 1 cm of path") {
  ON_EVERY_DEVICE();
  const double tgl = GENERATE(0.1, 0.9);
  auto clusters = ideal_clusters({std::numbers::pi / 18, tgl, 0.001});
  REQUIRE(clusters.size() == 152);
  for (int row = 0; row < 152; ++row) { // 30 of each of 200, 400 ... 1000; and two that are split.
    const double path = tpc::pad_rows[row].pad_length * std::hypot(1, tgl);
    set(clusters.q_tot, row,
        static_cast<std::uint16_t>(std::lround(row < 2 ? 30 : 200 * (1 + row % 5) * std::pow(path, 1.25))));
    set(clusters.flags, row, row < 2 ? tpc::Clusters::split_in_pad : 0);
  }
  CHECK_THAT(tpc::Tracker(device)(clusters, in_alice).dedx[0], WithinRel(400.0, 0.005));
}
