// A frame is tracked in slabs of 1782 time bins.

#include "support/tracks.hpp"

#include <oneapi/tbb/task_arena.h>

using namespace driftlane;
using namespace driftlane::test;

namespace {

constexpr double edge = 1782;

/// Copies of the clusters, each later by its delay.
tpc::Clusters delayed(const tpc::Clusters& clusters, const std::vector<float>& delays) {
  tpc::Clusters all;
  for (const float delay : delays) {
    tpc::Clusters copy = clusters;
    auto times = values(copy.time);
    for (float& time : times) time += delay;
    copy.time = std::move(times);
    all = joined(all, copy);
  }
  return all;
}

} // namespace

TEST_CASE("a track or a looper is whole wherever an edge cuts it") {
  auto particle =
      GENERATE(Particle{0.2, 0.9, 0.4}, Particle{.phi = 1.4, .tgl = 0.2, .q_pt = 20, .length = 900, .x = 130, .z = 10},
               Particle{.phi = 0.2, .tgl = 0.15, .q_pt = 9, .length = 1100}); // The last passes the inner hole.
  particle.time = 0;
  const auto clusters = ideal_clusters(particle);
  const auto [earliest, latest] = std::ranges::minmax(clusters.time);
  tpc::Tracker find(Device::cpu());
  const std::size_t expected = find(delayed(clusters, {900}), in_alice).clusters.size();
  for (int i = 0; i <= 40; ++i) {
    const float delay =
        static_cast<float>(edge) - std::round(std::lerp(earliest - 1, latest + 1, static_cast<float>(i) / 40));
    CAPTURE(particle.q_pt, delay);
    const auto tracks = find(delayed(clusters, {delay}), in_alice);
    REQUIRE(tracks.size() == 1);
    CHECK(tracks.clusters.size() + 2 >= expected);
  }
}

TEST_CASE("a collision's scores do not depend on where an edge falls") {
  static const auto frame =
      simulate({.seed = 4, .collisions = 1, .time_bins = 600, .multiplicity = 200, .loopers = 20});
  tpc::Tracker find(Device::cpu());
  const auto whole = find(frame.clusters, in_alice);
  const auto cut =
      find(delayed(frame.clusters, {static_cast<float>(edge) - GENERATE(150.0F, 300.0F, 450.0F)}), in_alice);
  const auto expected = sim::score_tracks(frame.truth, frame.clusters, whole);
  const auto score = sim::score_tracks(frame.truth, frame.clusters, cut);
  CHECK_THAT(score.efficiency, WithinAbs(expected.efficiency, 0.008));
  CHECK_THAT(score.clone_rate, WithinAbs(expected.clone_rate, 0.008));
  CHECK_THAT(static_cast<double>(cut.size()), WithinRel(static_cast<double>(whole.size()), 0.02));
  CHECK_THAT(static_cast<double>(cut.clusters.size()), WithinRel(static_cast<double>(whole.clusters.size()), 0.005));
}

TEST_CASE("a long frame gives the same bits whether a thread owns each slab or a device takes them all") {
  ON_EVERY_DEVICE();
  static const auto clusters = [] {
    const auto one = simulate({.seed = 2, .collisions = 1, .time_bins = 600, .multiplicity = 170}).clusters;
    auto all = delayed(one, {500, 1500, 3300, 2400, 5000, 5900});
    set(all.pad, all.size() - 1, std::nanf(""));
    set(all.time, 3 * one.size(), std::nanf(""));
    set(all.pad, 2 * one.size(), -50);
    return all;
  }();
  REQUIRE(clusters.size() > 400'000); // Several portions.
  static const auto expected =
      tbb::task_arena(1).execute([] { return tpc::Tracker(Device::cpu(), {.residuals = true})(clusters, in_alice); });
  const auto tracks =
      tbb::task_arena(3).execute([&] { return tpc::Tracker(device, {.residuals = true})(clusters, in_alice); });
  CHECK(differences<tpc::Tracks>(tracks, expected).empty());
  CHECK(differences(tracks.outer, expected.outer).empty());
  CHECK(differences(tracks.clusters, expected.clusters).empty());
  CHECK(differences(tracks.residuals, expected.residuals).empty());
  CHECK(differences(tracks.cluster_classes, expected.cluster_classes).empty());

  const auto n = static_cast<std::uint32_t>(clusters.size());
  CHECK(values(tracks.skipped_clusters) == std::vector{n / 3, n / 2, n - 1});
  CHECK(std::ranges::is_sorted(tracks.clusters.track));
  CHECK(tracks.clusters.track[tracks.clusters.size() - 1] == tracks.size() - 1);
  CHECK(tracks.residuals.track[tracks.residuals.size() - 1] > tracks.size() - 20);
}
