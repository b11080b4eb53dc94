// The cheap rejection, against the exhaustive search.

#include "vertex/decays.hpp"

#include <set>

using namespace driftlane;
using namespace driftlane::test;

namespace {

double between(sim::Random& random, double low, double high) { return low * std::pow(high / low, random.uniform()); }

sim::SimulatedTracks draw_event(int seed, sim::Random& random) {
  const int polarity = seed % 8 == 0 ? 0 : random.sign();
  return sim::simulate_tracks({.seed = seed,
                               .collisions = 2,
                               .multiplicity = 120,
                               .strangeness = 8,
                               .bz_tesla = polarity == 0 ? 0 : polarity * between(random, 0.02, 4),
                               .sigma = between(random, 0.003, 0.3),
                               .strays = random.uniform(),
                               .stored_after = random.uniform(-5, 50),
                               .frame_spread = random.uniform(0, 1.4)});
}

/// The rows of `all` that `kept` lacks. It must have no others.
template <Table T> std::vector<std::size_t> lost_rows(const T& all, const T& kept) {
  std::vector<std::size_t> lost, common;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::size_t j = common.size();
    (j < kept.size() && all.neg[i] == kept.neg[j] && all.pos[i] == kept.pos[j] && all.x[i] == kept.x[j] ? common : lost)
        .push_back(i);
  }
  CHECK(differences(rows_of(all, common), kept).empty());
  return lost;
}

} // namespace

TEST_CASE("cheap rejection loses no decay, and hardly any V0, whatever the cuts, field and frames") {
  const V0Method method = GENERATE(from_range(all_methods));
  std::size_t n_all = 0;
  for (int seed = 1; seed <= 48; ++seed) {
    sim::Random random(seed);
    const auto event = draw_event(seed, random);
    const auto any = [&](double low, double high) { return static_cast<float>(between(random, low, high)); };
    V0Settings settings{.method = method,
                        .d_min = any(0.001, 0.5),
                        .dca_max = any(0.05, 8),
                        .cos_pa_min = 1 - any(0.001, 2),
                        .loosen_below = random.chance(0.5) ? 0 : any(0.5, 3),
                        .r_min = any(0.01, 10),
                        .r_max = any(40, 400),
                        .chi2_max = any(5, 1e4),
                        .seed_gap_z = any(1, 30),
                        .collinear = method >= V0Method::dcafitter && random.chance(0.2),
                        .like_sign = random.chance(0.2)};
    const V0s kept = V0Finder(Device::cpu(), settings)(event.tracks, event.collisions);
    settings.exhaustive = true;
    const V0s all = V0Finder(Device::cpu(), settings)(event.tracks, event.collisions);
    CAPTURE(method, seed, all.size(), event.collisions.bz_tesla[0], settings.dca_max, settings.collinear);
    const auto lost = lost_rows(all, kept);
    CHECK(lost.size() * 1000 <= all.size() * 3);
    for (const std::size_t i : lost) {
      const int mother = event.truth[all.neg[i]].mother;
      CHECK((mother < 0 || mother != event.truth[all.pos[i]].mother));
    }
    n_all += all.size();
  }
  CHECK(n_all > 20000);
}

TEST_CASE("the same holds for cascades") {
  std::size_t n_all = 0;
  for (int seed = 1; seed <= 32; ++seed) {
    sim::Random random(seed);
    const auto event = draw_event(seed, random);
    const V0s v0s = V0Finder(Device::cpu())(event.tracks, event.collisions);
    CascadeSettings settings{.lambda_window = 0.02F,
                             .dca_max = static_cast<float>(between(random, 0.05, 8)),
                             .cos_pa_min = static_cast<float>(1 - between(random, 0.001, 2))};
    const Cascades kept = CascadeFinder(Device::cpu(), settings)(v0s, event.tracks, event.collisions);
    settings.exhaustive = true;
    const Cascades all = CascadeFinder(Device::cpu(), settings)(v0s, event.tracks, event.collisions);
    CAPTURE(seed, all.size());
    const auto lost = lost_rows(all, kept);
    CHECK(lost.size() * 1000 <= all.size() * 3);
    for (const std::size_t i : lost) {
      const int mother = event.truth[all.bachelor[i]].mother;
      CHECK((mother < 0 || mother != event.truth[all.pos[i]].grandmother));
    }
    n_all += all.size();
  }
  CHECK(n_all > 10000);
}
