// Frames of four orbits, 1782 time bins, that follow each other.

#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;
using namespace driftlane::test;

namespace {

constexpr int orbits = 4, frame_bins = 1782, n_frames = 3;

const Reconstruction& long_frame() {
  static const auto frame =
      simulate({.seed = 5, .collisions = 60, .time_bins = n_frames * frame_bins, .multiplicity = 12});
  return frame;
}

/// As the cluster finder gives it, with the clusters at its edges split.
const tpc::Clusters& frame_of_stream(int number) {
  static const auto frames = [] {
    const tpc::Digits& all = long_frame().truth.digits;
    std::vector<tpc::Clusters> clusters;
    for (std::uint32_t frame = 0; frame < n_frames; ++frame) {
      auto rows = first_rows(all.size());
      std::erase_if(rows, [&](std::size_t row) { return all.time[row] / frame_bins != frame; });
      tpc::Digits digits = rows_of(all, rows);
      auto times = values(digits.time);
      for (std::uint32_t& time : times) time %= frame_bins;
      digits.time = std::move(times);
      clusters.push_back(tpc::ClusterFinder(Device::cpu(), {.orbits = orbits})(digits));
    }
    return clusters;
  }();
  return frames.at(number);
}

int orbits_to_next(int frame) { return frame + 1 < n_frames ? orbits : 0; }

struct Totals {
  double n_clusters = 0, n_tracks = 0, n_long = 0, n_cut = 0;
  std::vector<float> times; ///< Of the collisions with ten tracks or more, in the stream.

  void add(const tpc::Clusters& clusters, int frame) {
    const auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
    const auto collisions = tpc::CollisionFinder(Device::cpu(), {.min_tracks = 10})(tracks, in_alice);
    n_clusters += static_cast<double>(clusters.size());
    n_tracks += static_cast<double>(tracks.size());
    n_long += static_cast<double>(std::ranges::count_if(tracks.n_clusters, [](auto n) { return n >= 120; }));
    n_cut += static_cast<double>(std::ranges::count(collisions.is_cut, 1));
    for (const float time : collisions.time) times.push_back(time + static_cast<float>(frame * frame_bins));
  }
};

} // namespace

TEST_CASE("spliced frames give the tracks and collisions of one long frame, each once") {
  Totals whole, spliced, apart;
  whole.add(long_frame().clusters, 0);
  tpc::Splicer splice(Device::cpu());
  for (int frame = 0; frame < n_frames; ++frame) {
    spliced.add(splice(frame_of_stream(frame), in_alice, orbits_to_next(frame)), frame);
    apart.add(frame_of_stream(frame), frame);
  }
  REQUIRE(apart.n_tracks > 1.03 * whole.n_tracks);
  CHECK(apart.n_cut >= 5);
  CHECK(spliced.n_cut == 0);
  CHECK_THAT(spliced.n_clusters, WithinAbs(whole.n_clusters, 0.2 * (apart.n_clusters - whole.n_clusters)));
  CHECK_THAT(spliced.n_tracks, WithinRel(whole.n_tracks, 0.005));
  CHECK_THAT(spliced.n_long, WithinRel(whole.n_long, 0.005));
  REQUIRE(spliced.times.size() == whole.times.size());
  for (std::size_t i = 0; i < whole.times.size(); ++i) CHECK_THAT(spliced.times[i], WithinAbs(whole.times[i], 1));
}

TEST_CASE("splicing gives the same bits on every device, and each label follows its cluster") {
  ON_EVERY_DEVICE();
  const auto splice_two = [](const Device& on) {
    tpc::Splicer splice(on);
    std::vector<tpc::SplicedClusters> frames;
    for (const int frame : {0, 1}) {
      const tpc::Clusters& clusters = frame_of_stream(frame);
      const auto rows = first_rows(clusters.size());
      const tpc::ClusterLabels labels{std::vector<std::uint32_t>(rows.begin(), rows.end()),
                                      std::vector<std::uint64_t>(clusters.row.begin(), clusters.row.end())};
      frames.push_back(splice(clusters, in_alice, frame == 0 ? orbits : 0, labels));
    }
    return frames;
  };
  static const auto expected = splice_two(Device::cpu());
  const auto frames = splice_two(device);
  CHECK(frames[0].size() + frames[0].held.size() == frame_of_stream(0).size());
  CHECK(frames[1].time[0] < 0);
  CHECK(frames[1].held.empty());
  for (const int frame : {0, 1}) {
    CHECK(differences<tpc::Clusters>(frames[frame], expected[frame]).empty());
    CHECK(std::ranges::equal(frames[frame].labels.cluster, first_rows(frames[frame].size())));
    CHECK(std::ranges::equal(frames[frame].labels.particle, frames[frame].row));
  }
}

TEST_CASE("a track that the recording cuts is flagged, and no other") {
  const auto flags = [](double time, tpc::Recording recording) {
    tpc::Clusters all = ideal_clusters({.phi = 0.2, .tgl = 0.6, .q_pt = 0.5, .time = time});
    auto rows = first_rows(all.size());
    std::erase_if(rows, [&](std::size_t i) { return all.time[i] < recording.since || all.time[i] >= recording.until; });
    tpc::Clusters recorded = rows_of(all, rows);
    recorded.recording = recording;
    return values(tpc::Tracker(Device::cpu())(recorded, in_alice).is_cut);
  };
  const std::vector<std::uint8_t> whole{0}, cut{1};
  CHECK(flags(300, {0, 891}) == whole);
  CHECK(flags(600, {0, 891}) == cut);
  CHECK(flags(-300, {0, 891}) == cut);
  CHECK(flags(-300, {-tpc::Recording::endless, 891}) == whole);
}

TEST_CASE("the splicer refuses bad input, and keeps what it holds") {
  using Catch::Matchers::ContainsSubstring;
  tpc::Splicer splice(Device::cpu());
  const std::size_t n_held = splice(frame_of_stream(0), in_alice, orbits).held.size();
  CHECK_THROWS_WITH(splice({}, in_alice, 257), ContainsSubstring("orbits_to_next is 257"));
  CHECK_THROWS_WITH(splice({}, in_alice, 0, {{7}, {1}}), ContainsSubstring("cluster_labels row 0"));
  CHECK(splice({}, in_alice, 0).size() == n_held);
}
