// Vertices of triggered events.

#include "support/tracks.hpp"

using namespace driftlane;
using namespace driftlane::test;

namespace {

struct Sample {
  sim::PointEvents truth = simulate_events(
      {.seed = 3, .collisions = 60, .multiplicity = 10, .strangeness = 8, .beam_x = -0.1F, .beam_y = 0.3F});
  tpc::FoundTracks tracks = tpc::Tracker(Device::cpu())(truth.points, truth.conditions);
  tpc::Conditions without_beam{.bz_tesla = 0.5F, .detector = truth.conditions.detector};
};

const Sample& sample() {
  static const Sample made;
  return made;
}

} // namespace

TEST_CASE("each event gets a vertex off the axis with honest errors, despite many secondaries", "[teams]") {
  ON_EVERY_DEVICE();
  const auto& [truth, tracks, without_beam] = sample();
  const Collisions found = tpc::CollisionFinder(device)(tracks, without_beam);
  REQUIRE(found.size() >= 57);
  std::vector<double> y_pulls, z_pulls;
  for (std::size_t i = 0; i < found.size(); ++i) {
    y_pulls.push_back((found.y[i] - truth.collisions.y[found.event[i]]) / std::sqrt(found.cov[i][2]));
    z_pulls.push_back((found.z[i] - truth.collisions.z[found.event[i]]) / std::sqrt(found.cov[i][5]));
  }
  CHECK_THAT(spread_of(y_pulls), WithinAbs(1, 0.4));
  CHECK_THAT(spread_of(z_pulls), WithinAbs(1, 0.4));
  CHECK(std::ranges::count_if(z_pulls, [](double pull) { return std::abs(pull) > 5; }) <= 1);
  CHECK_THAT(std::reduce(found.y.begin(), found.y.end()) / static_cast<float>(found.size()), WithinAbs(0.3, 0.07));
  CHECK(differences<Collisions>(found, tpc::CollisionFinder(Device::named("scalar"))(tracks, without_beam)).empty());
}

TEST_CASE("one primary gives a vertex if the beam is stated") {
  const auto& [truth, tracks, without_beam] = sample();
  const auto particles = sim::score_tracks(truth, tracks).particle;
  const auto rows = first_rows(tracks.size());
  const std::size_t row = *std::ranges::find_if(rows, [&](std::size_t i) {
    return particles[i] != sim::no_particle && truth.particles.is_primary[particles[i]] == 1 &&
           std::abs(tracks.q_pt[i]) < 1 && tracks.n_clusters[i] > 120;
  });
  const auto one = rows_of<tpc::Tracks>(tracks, {row});
  tpc::CollisionFinder find(Device::cpu());
  CHECK(find(one, without_beam).size() == 0);
  const Collisions found = find(one, truth.conditions);
  REQUIRE(values(found.n_tracks) == std::vector<std::uint32_t>{1});
  CHECK_THAT(found.y[0], WithinAbs(0.3, 0.01));
  CHECK_THAT(found.z[0], WithinAbs(truth.collisions.z[found.event[0]], 4 * std::sqrt(found.cov[0][5])));
}

TEST_CASE("V0s pair the tracks of one event, and show the K0S") {
  const auto& [truth, tracks, without_beam] = sample();
  const Collisions collisions = tpc::CollisionFinder(Device::cpu())(tracks, truth.conditions);
  const auto v0s = V0Finder(Device::cpu(), {.d_min_sigmas = 0, .cos_pa_min = 0.999F, .loosen_below = 1.5F})(
      tracks, collisions, truth.conditions);
  for (std::size_t i = 0; i < v0s.size(); ++i) {
    REQUIRE(tracks.event[v0s.neg[i]] == collisions.event[v0s.collision[i]]);
    REQUIRE(tracks.event[v0s.pos[i]] == collisions.event[v0s.collision[i]]);
  }
  const auto near = [&](float mass) {
    return std::ranges::count_if(v0s.mass_k0s, [mass](float other) { return std::abs(other - mass) < 0.01F; });
  };
  CHECK(near(0.4976F) > 100 + near(0.55F));
}
