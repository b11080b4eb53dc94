#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>

using namespace driftlane;
using namespace driftlane::test;
using Catch::Matchers::ContainsSubstring;

namespace {

struct RowGroup {
  int n;
  float first_radius, pitch;
};

tpc::DetectorRows rows_in(std::initializer_list<RowGroup> groups) {
  std::vector<float> radii;
  for (const RowGroup& group : groups) {
    for (int i = 0; i < group.n; ++i) radii.push_back(group.first_radius + static_cast<float>(i) * group.pitch);
  }
  return {std::move(radii)};
}

template <class T> Column<T> changed(const Column<T>& column, auto change) {
  auto all = values(column);
  std::ranges::transform(all, all.begin(), change);
  return all;
}

const sim::PointEvents& few_events() {
  static const auto events = simulate_events({.seed = 7, .collisions = 4, .loopers = 1});
  return events;
}

} // namespace

TEST_CASE("realistic events are tracked in detectors of any shape") {
  const tpc::Detector like_star{.rows = rows_in({{8, 60, 4.8F}, {5, 98.8F, 5.2F}, {32, 127.195F, 2}}),
                                .sectors_per_side = 12,
                                .drift_length_cm = 210};
  const tpc::Detector like_mpd{.rows = rows_in({{27, 40.9F, 1.2F}, {26, 73.6F, 1.8F}}),
                               .sectors_per_side = 12,
                               .first_sector_phi = -0.26F,
                               .drift_length_cm = 165};
  const tpc::Detector compact{
      .rows = rows_in({{48, 30, 1}}), .row_shape = tpc::RowShape::round, .drift_length_cm = 100};
  const auto given =
      GENERATE_COPY(tpc::Conditions{.bz_tesla = -0.5F, .detector = tpc::Detector::alice_run1()},
                    tpc::Conditions{.detector = tpc::Detector::alice_run3()}, tpc::Conditions{.detector = like_star},
                    tpc::Conditions{.detector = like_mpd}, tpc::Conditions{.bz_tesla = 1.4F, .detector = compact});
  auto settings = sim::TpcSettings::realistic();
  settings.collisions = 30;
  const auto events = sim::simulate_points(settings, given);
  const auto tracks = tpc::Tracker(Device::cpu())(events.points, events.conditions);
  const auto score = sim::score_tracks(events, tracks);
  CAPTURE(events.points.size());
  REQUIRE(score.findable > 200);
  CHECK(score.efficiency >= 0.98);
  CHECK(score.fake_rate <= 0.015);
  CHECK(score.clone_rate <= 0.035);
  CHECK(score.pt_resolution < 0.03);
  CHECK(tracks.skipped_clusters.empty());
  CHECK(is_finite(tracks));
}

TEST_CASE("a track of points keeps their event and their z") {
  const tpc::Points& points = few_events().points;
  const auto tracks = tpc::Tracker(Device::cpu())(points, few_events().conditions);
  REQUIRE(tracks.size() > 40);
  CHECK(std::ranges::is_sorted(tracks.event));
  std::vector<double> z_misses;
  for (std::size_t i = 0; i < tracks.clusters.size(); ++i) {
    const std::uint32_t track = tracks.clusters.track[i], point = tracks.clusters.cluster[i];
    REQUIRE(tracks.event[track] == points.event[point]);
    if (i == 0 || track != tracks.clusters.track[i - 1]) z_misses.push_back(tracks.z[track] - points.z[point]);
  }
  CHECK(spread_of(z_misses) < 0.3);
  CHECK(std::ranges::all_of(tracks.side, [](int side) { return side == 0; }));
  CHECK(std::ranges::max(tracks.dedx) > 0);
}

TEST_CASE("points give the same bits on every device, in any order, and with or without their rows", "[teams]") {
  ON_EVERY_DEVICE();
  const sim::PointEvents& events = few_events();
  static const auto expected = tpc::Tracker(Device::named("scalar"))(events.points, events.conditions);
  auto order = first_rows(events.points.size());
  std::ranges::shuffle(order, std::mt19937(1));
  tpc::Points points = rows_of(events.points, order);
  points.row = {};
  const auto tracks = tpc::Tracker(device)(points, events.conditions);
  CHECK(differences<tpc::Tracks>(tracks, expected).empty());
  CHECK(differences(tracks.outer, expected.outer).empty());
}

TEST_CASE("an event's tracks depend neither on the other events nor on its number") {
  const sim::PointEvents& events = few_events();
  const auto in_last_event = [](const Column<std::uint32_t>& numbers) {
    auto rows = first_rows(numbers.size());
    std::erase_if(rows, [&](std::size_t row) { return numbers[row] != 3; });
    return rows;
  };
  tpc::Tracker find(Device::cpu());
  const tpc::Tracks all = find(events.points, events.conditions);
  tpc::Points alone = rows_of(events.points, in_last_event(events.points.event));
  alone.event = std::vector<std::uint32_t>(alone.size(), 4'000'000'000);
  const tpc::Tracks tracks = find(alone, events.conditions);
  CHECK(differences(tracks, rows_of(all, in_last_event(all.event))) == "event ");
  CHECK(tracks.event[0] == 4'000'000'000);
}

TEST_CASE("points that fit no row are listed, and refused if they are most") {
  ON_EVERY_DEVICE();
  const sim::PointEvents& events = few_events();
  tpc::Tracker find(device);
  tpc::Points points = events.points;
  set(points.x, 2, std::nanf(""));
  set(points.z, 5, 9000);
  set(points.row, 9, 159);
  set(points.x, 11, 0);
  set(points.y, 11, 0);
  CHECK(values(find(points, events.conditions).skipped_clusters) == std::vector<std::uint32_t>{2, 5, 9, 11});
  CHECK(find(tpc::Points{}, events.conditions).size() == 0);

  points.x = changed(points.x, [](float cm) { return 10 * cm; });
  CHECK_THROWS_WITH(find(points, events.conditions), ContainsSubstring("fit no row") && ContainsSubstring("in cm"));
  CHECK_THROWS_WITH(find(events.points, {}), ContainsSubstring("detector"));
}

TEST_CASE("a detector that cannot be is refused with the cause") {
  const auto refusal = [](const tpc::Detector& detector) {
    return tpc::Tracker(Device::cpu())(few_events().points, {.bz_tesla = 0.5F, .detector = detector});
  };
  CHECK_THROWS_WITH(refusal({.rows = rows_in({{5, 50, 1}})}), ContainsSubstring("5 rows"));
  CHECK_THROWS_WITH(refusal({.rows = rows_in({{20, 50, -1}})}), ContainsSubstring("must rise"));
  CHECK_THROWS_WITH(refusal({.rows = rows_in({{20, 850, 10}})}), ContainsSubstring("radius in cm"));
  CHECK_THROWS_WITH(refusal({.material = {{100}, {0.01F}}}), ContainsSubstring("detector_material/radius"));
  CHECK_THROWS_AS(refusal({.sectors_per_side = 0}), SettingError);
}

TEST_CASE("residuals show whether the errors are right, be they the detector's or the points' own") {
  auto events = simulate_events({.seed = 8, .collisions = 10});
  const auto pulls = [&](const tpc::Conditions& conditions) {
    const auto found = tpc::Tracker(Device::cpu(), {.residuals = true})(events.points, conditions).residuals;
    std::vector<double> y, z;
    for (std::size_t i = 0; i < found.size(); ++i) {
      y.push_back(found.dy[i] / found.sigma_y[i]);
      z.push_back(found.dz[i] / found.sigma_z[i]);
    }
    return std::pair(spread_of(y), spread_of(z));
  };
  const auto [usual_y, usual_z] = pulls(events.conditions);
  CHECK_THAT(usual_y, WithinAbs(0.85, 0.15));
  CHECK_THAT(usual_z, WithinAbs(0.9, 0.15));

  tpc::Detector vague = tpc::Detector::alice_run1();
  vague.point_error_z = 0.5F;
  const auto [vague_y, vague_z] = pulls({.bz_tesla = 0.5F, .detector = vague});
  CHECK_THAT(vague_y, WithinAbs(usual_y, 0.03));
  CHECK(vague_z < 0.5);

  events.points.sigma_y = std::vector<float>(events.points.size(), 0.1F);
  events.points.sigma_z = std::vector<float>(events.points.size(), 0.14F);
  CHECK_THAT(pulls({.bz_tesla = 0.5F, .detector = vague}).second, WithinAbs(1, 0.12));
  CHECK(tpc::Tracker(Device::cpu())(events.points, events.conditions).residuals.size() == 0);
}
