// What must hold for any input, tried on seeded random ones.

#include "chain/chain.hpp"
#include "support/digits.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <complex>

using namespace driftlane;
using namespace driftlane::test;

namespace {

/// Patches of any size and density, in sectors of their own.
std::vector<Digit> any_digits(std::mt19937& random, int latest_start) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  std::vector<Patch> patches;
  for (int sector = below(12); sector < tpc::n_sectors; sector += 1 + below(12)) {
    const int n_rows = 1 + below(20), percent = 1 + below(1 + below(100));
    patches.push_back({sector, below(tpc::n_rows - n_rows + 1), n_rows, below(latest_start), 1 + below(90),
                       static_cast<unsigned>(percent)});
  }
  return random_digits(patches, random());
}

template <class T, class Change> Column<T> each_changed(const Column<T>& column, Change change) {
  std::vector<T> changed(column.size());
  std::ranges::transform(column, changed.begin(), change);
  return changed;
}

} // namespace

TEST_CASE("decoding undoes encoding, in any version and from any orbit") {
  std::mt19937 random(GENERATE(range(0, 40)));
  const std::vector<Digit> digits = any_digits(random, 113'000);
  const int version = 1 + static_cast<int>(random() % 4);
  const std::uint32_t first_orbit = random() % 2 == 0 ? random() : -(random() % 256); // The counter may wrap.
  CAPTURE(version, first_orbit);
  const auto pages = tpc::encode(table_of(digits), {.version = version}, first_orbit);
  CHECK((sorted_rows(tpc::Decoder(Device::cpu())({{pages}})) == digits));
}

TEST_CASE("clusters do not depend on where the tiles' edges fall") {
  std::mt19937 random(GENERATE(range(0, 20)));
  tpc::Digits digits = table_of(any_digits(random, 300));
  digits.time = each_changed(digits.time, [](std::uint32_t time) { return time + 1004; });
  tpc::ClusterFinder find(Device::cpu(), {.noisy_pad_test = tpc::NoisyPadTest::off});
  const tpc::Clusters early = find(digits);

  const auto delay = static_cast<std::uint32_t>(1 + random() % 2000);
  digits.time = each_changed(digits.time, [&](std::uint32_t time) { return time + delay; });
  const tpc::Clusters late = find(digits);
  REQUIRE(late.size() == early.size());
  // A later time has fewer bits for its fraction, so it may round the other way; that may also swap two rows.
  const auto summary = [](const tpc::Clusters& clusters, float shift) {
    std::vector<std::pair<std::array<float, 8>, float>> rows;
    for (std::size_t i = 0; i < clusters.size(); ++i) {
      const auto as_floats = [i](const auto&... column) { return std::array{static_cast<float>(column[i])...}; };
      rows.emplace_back(as_floats(clusters.sector, clusters.row, clusters.pad, clusters.sigma_pad, clusters.sigma_time,
                                  clusters.q_max, clusters.q_tot, clusters.flags),
                        clusters.time[i] - shift);
    }
    std::ranges::sort(rows);
    return rows;
  };
  CHECK(
      std::ranges::equal(summary(early, 0), summary(late, static_cast<float>(delay)), [](const auto& a, const auto& b) {
        return a.first == b.first && std::abs(a.second - b.second) <= 1.0F / 64;
      }));
}

TEST_CASE("no result depends on the back end, the threads or the order of the pages") {
  const int seed = GENERATE(1, 2, 3);
  const auto bytes = tpc::encode(strange_collision(seed), {.version = 1 + seed});
  const Results expected = Chain()(bytes);
  REQUIRE(expected.v0s.size() > 0);

  std::mt19937 random(seed);
  const tbb::global_control allowance(tbb::global_control::max_allowed_parallelism, 7);
  for (const std::string& device : available_devices()) {
    auto pages = split_pages({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    std::ranges::shuffle(pages, random);
    std::string shuffled;
    for (const std::string& page : pages) shuffled += page;
    const int n_threads = 1 + static_cast<int>(random() % 7);
    CAPTURE(seed, device, n_threads);
    const auto run = [&] { return Chain(Device::named(device))(std::as_bytes(std::span(shuffled))); };
    CHECK(tbb::task_arena(n_threads).execute(run).differences_from(expected).empty());
  }
}

TEST_CASE("turning an event by one sector turns its V0s") {
  const std::complex<float> turn = std::polar(1.0F, 2 * std::numbers::pi_v<float> / tpc::sectors_per_side);
  std::size_t n_v0s = 0, n_turned = 0, n_matched = 0;
  for (int seed = 1; seed <= 6; ++seed) {
    tpc::Digits digits = strange_collision(seed);
    const Results first = Chain()(tpc::encode(digits));
    const V0s& v0s = first.v0s;
    digits.sector = each_changed(digits.sector, [](int sector) {
      return sector - sector % tpc::sectors_per_side + (sector + 1) % tpc::sectors_per_side;
    });
    // The collision is turned, not found anew: a shift within its errors would move every V0.
    Collisions collisions = first.collisions;
    REQUIRE(collisions.size() == 1);
    const std::complex<float> place = turn * std::complex(collisions.x[0], collisions.y[0]);
    collisions.x = {place.real()}, collisions.y = {place.imag()};
    const V0s turned = V0Finder(Device::cpu())(Chain()(tpc::encode(digits)).tracks, collisions, in_alice);
    n_v0s += v0s.size();
    n_turned += turned.size();
    for (std::size_t i = 0; i < v0s.size(); ++i) {
      for (std::size_t j = 0; j < turned.size(); ++j) {
        const float apart = std::abs(turn * std::complex(v0s.x[i], v0s.y[i]) - std::complex(turned.x[j], turned.y[j]));
        if (std::hypot(apart, v0s.z[i] - turned.z[j]) > 0.05F || std::abs(v0s.mass_k0s[i] - turned.mass_k0s[j]) > 2e-4F)
          continue;
        ++n_matched;
        break;
      }
    }
  }
  // Turned coordinates round differently, which tips a few decisions at their cuts.
  CAPTURE(n_v0s, n_turned, n_matched);
  CHECK(n_v0s > 100);
  CHECK(100 * n_matched >= 97 * std::max(n_v0s, n_turned));
}
