#include "pixel/detector.hpp"
#include "sim/pixel_score.hpp"

#include <cmath>
#include <numeric>

using namespace driftlane;
using namespace driftlane::test;

namespace {

struct Simulated {
  explicit Simulated(const sim::PixelSettings& settings) : truth(sim::simulate_pixels(settings)) {
    const pixel::Conditions& conditions = truth.conditions;
    const bool has_words = settings.detector == sim::PixelDetectorKind::phase1;
    pixel::HitFinder find(Device::cpu(), {has_words ? pixel::Rules::standalone : pixel::Rules::cmssw});
    hits = has_words ? find(truth.views(), conditions)
                     : find.build_hits(find.cluster(find.calibrate(truth.digis, conditions), conditions), conditions);
  }

  [[nodiscard]] pixel::FoundTracks tracks(const pixel::TrackerSettings& settings = {}) const {
    return pixel::Tracker(Device::cpu(), settings)(hits, truth.conditions);
  }
  [[nodiscard]] sim::PixelScore score(const pixel::FoundTracks& found, float pt_min = sim::findable_pixel_pt,
                                      float pt_max = 1e4F) const {
    return sim::score_pixel_tracks(truth, hits, found.hits, pixel::VertexFinder(Device::cpu())(found), pt_min, pt_max);
  }

  sim::PixelBatch truth;
  pixel::Hits hits;
};

const Simulated& usual() {
  static const Simulated events({.events = 4, .pile_up = 30});
  return events;
}

bool is_finite(const pixel::Tracks& tracks) {
  float sum = 0;
  for (std::size_t i = 0; i < tracks.size(); ++i)
    sum += std::reduce(tracks.cov[i].begin(), tracks.cov[i].end(),
                       tracks.d0[i] + tracks.z0[i] + tracks.phi[i] + tracks.tgl[i] + tracks.q_pt[i] + tracks.chi2[i]);
  return std::isfinite(sum);
}

std::vector<std::size_t> rows_of_event(const Column<std::uint32_t>& events, std::uint32_t event) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < events.size(); ++row) {
    if (events[row] == event) rows.push_back(row);
  }
  return rows;
}

} // namespace

TEST_CASE("pixel tracks and vertices match the simulation") {
  const auto tracks = usual().tracks();
  const auto score = usual().score(tracks);
  CHECK(score.findable > 500);
  CHECK(score.efficiency > 0.96);
  CHECK(score.fake_rate < 0.04);
  CHECK(score.duplicate_rate < 0.005);
  CHECK(score.vertex_efficiency > 0.8);
  CHECK(score.vertex_fake_rate < 0.05);
  CHECK(std::ranges::min(tracks.n_hits) == 3);
  CHECK(std::ranges::max(tracks.n_hits) >= 6);

  std::vector<float> of_q_pt, of_z0;
  const sim::PixelParticles& particles = usual().truth.particles;
  for (std::size_t i = 0; i < tracks.size(); ++i) {
    const int own = score.particle[i];
    if (own < 0 || particles.is_primary[own] == 0) continue;
    const float q_pt = static_cast<float>(particles.charge[own]) / std::hypot(particles.px[own], particles.py[own]);
    of_q_pt.push_back(std::abs(tracks.q_pt[i] - q_pt) / std::sqrt(tracks.cov[i][14]));
    of_z0.push_back(std::abs(tracks.z0[i] - particles.vz[own]) / std::sqrt(tracks.cov[i][2]));
  }
  for (std::vector<float>& pulls : {std::ref(of_q_pt), std::ref(of_z0)}) {
    std::ranges::sort(pulls);
    CHECK_THAT(pulls.at(pulls.size() * 68 / 100), WithinAbs(1, 0.25));
  }
}

TEST_CASE("vertices come by event and falling sum of pT^2, and count their tracks") {
  const auto found = pixel::VertexFinder(Device::cpu())(usual().tracks());
  REQUIRE(found.size() > 50);
  for (std::size_t i = 0; i < found.size(); ++i) {
    CHECK(found.z_var[i] > 0);
    CHECK(std::ranges::count(found.tracks.vertex, i) == found.n_tracks[i]);
    if (i > 0)
      CHECK(std::pair(found.event[i - 1], -found.sum_pt2[i - 1]) <= std::pair(found.event[i], -found.sum_pt2[i]));
  }
}

TEST_CASE("every back end gives the same pixel tracks and vertices", "[teams]") {
  static const Simulated small({.events = 2, .pile_up = 6});
  const auto expected = small.tracks();
  ON_EVERY_DEVICE();
  const auto tracks = pixel::Tracker(device)(small.hits, small.truth.conditions);
  CHECK(differences<pixel::Tracks>(tracks, expected).empty());
  CHECK(differences(tracks.hits, expected.hits).empty());
  const auto found = pixel::VertexFinder(device)(tracks), on_cpu = pixel::VertexFinder(Device::cpu())(expected);
  CHECK(differences<pixel::Vertices>(found, on_cpu).empty());
  CHECK(differences(found.tracks, on_cpu.tracks).empty());
}

TEST_CASE("an event's pixel tracks and vertices do not depend on its batch") {
  const pixel::Tracks all = usual().tracks();
  const pixel::Tracks alone = pixel::Tracker(Device::cpu())(rows_of(usual().hits, rows_of_event(usual().hits.event, 2)),
                                                            usual().truth.conditions);
  CHECK(differences(alone, rows_of(all, rows_of_event(all.event, 2))).empty());
  pixel::VertexFinder find(Device::cpu());
  const pixel::Vertices of_all = find(all);
  CHECK(differences<pixel::Vertices>(find(alone), rows_of(of_all, rows_of_event(of_all.event, 2))).empty());
}

TEST_CASE("a lower pt_min finds softer pixel tracks") {
  CHECK(usual().score(usual().tracks({.pt_min = 0.3F}), 0.3F, 0.9F).efficiency > 0.9);
  CHECK(usual().score(usual().tracks(), 0.3F, 0.9F).efficiency < 0.8);
}

TEST_CASE("pixel tracks in other detectors and collisions") {
  struct Case {
    std::string name;
    sim::PixelSettings settings;
    double efficiency, fake_rate;
  };
  const Case given =
      GENERATE(Case{"Phase-2", {.events = 2, .pile_up = 40, .detector = sim::PixelDetectorKind::phase2}, 0.95, 0.05},
               Case{"the field reversed", {.events = 2, .pile_up = 20, .bz_tesla = -3.8F}, 0.95, 0.04},
               Case{"no field", {.events = 2, .pile_up = 20, .bz_tesla = 0}, 0.9, 0.05},
               Case{"straight lines", {.events = 2, .pile_up = 20, .bz_tesla = 0, .material = 0}, 0.95, 0.05},
               Case{"dead modules", {.events = 2, .pile_up = 20, .dead_share = 0.1F}, 0.93, 0.05},
               Case{"pile-up 200", {.events = 1, .pile_up = 200}, 0.9, 0.15},
               Case{"heavy ions", {.seed = 2, .events = 2, .pile_up = 1, .multiplicity = 1600}, 0.85, 0.15});
  INFO(given.name);
  const Simulated events(given.settings);
  const auto tracks = events.tracks();
  const auto score = events.score(tracks);
  CHECK(score.findable > 100);
  CHECK(score.efficiency > given.efficiency);
  CHECK(score.fake_rate < given.fake_rate);
  CHECK(is_finite(tracks));
}

TEST_CASE("no hits give no pixel tracks, and no tracks no vertices") {
  ON_EVERY_DEVICE();
  const auto rows = GENERATE(std::vector<std::size_t>{}, std::vector<std::size_t>{0});
  const auto tracks = pixel::Tracker(device)(rows_of(usual().hits, rows), usual().truth.conditions);
  CHECK(tracks.size() == 0);
  CHECK(pixel::VertexFinder(device)(tracks).size() == 0);
}

TEST_CASE("unusable pixel hits are listed, and bad input is refused with its cause") {
  pixel::Tracker track(Device::cpu());
  pixel::Hits hits = usual().hits;
  pixel::Conditions conditions = usual().truth.conditions;
  set(hits.z, 7, NAN);
  const auto tracks = track(hits, conditions);
  CHECK(values(tracks.skipped_hits) == Words{7});
  CHECK(is_finite(tracks));
  set(hits.event, 0, 3);
  CHECK_THROWS_WITH(track(hits, conditions), ContainsSubstring("must come by event, but row 1"));
  set(hits.module, 5, 2000);
  CHECK_THROWS_WITH(track(hits, conditions), ContainsSubstring("row 5 is in module 2000"));
  conditions.bz_tesla = unstated;
  CHECK_THROWS_WITH(track(hits, conditions), ContainsSubstring("need the field"));
}

TEST_CASE("a fully lit pixel detector is refused") {
  std::vector<std::size_t> rows;
  const auto once = rows_of_event(usual().hits.event, 0);
  while (rows.size() < 2'000'000) rows.insert(rows.end(), once.begin(), once.end());
  CHECK_THROWS_WITH(pixel::Tracker(Device::cpu())(rows_of(usual().hits, rows), usual().truth.conditions),
                    ContainsSubstring("far more than collisions give"));
}

TEST_CASE("an event with far too many pixel tracks is refused") {
  const auto tracks = rows_of<pixel::Tracks>(usual().tracks(), std::vector<std::size_t>(100'001));
  CHECK_THROWS_WITH(pixel::VertexFinder(Device::cpu())(tracks), ContainsSubstring("event 0 has over 100,000"));
}

TEST_CASE("a field too weak to measure pT gives a q_pt of 0") {
  const auto tracks = Simulated({.events = 1, .pile_up = 5, .bz_tesla = 0.05F}).tracks();
  REQUIRE(tracks.size() > 50);
  CHECK(values(tracks.q_pt) == std::vector<float>(tracks.size()));
}
