#include "support/devices.hpp"
#include "tpc/cluster_oracle.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

using namespace driftlane;
using namespace driftlane::test;

namespace {

std::vector<ClusterRow> find(const Device& device, const std::vector<Digit>& digits,
                             tpc::ClusterSettings settings = {}) {
  settings.threshold = 0;
  return rows_of(tpc::ClusterFinder(device, settings)(table_of(digits)));
}

} // namespace

TEST_CASE("a cluster worked by hand") {
  ON_EVERY_DEVICE();
  // Along pads: 8, 20 + 4, 0; so the mean is -1/4 and the variance 3/16. In time: 1/8 and 7/64.
  const auto clusters = find(device, {{3, 70, 9, 100, 8}, {3, 70, 10, 100, 20}, {3, 70, 10, 101, 4}});
  CHECK(clusters == std::vector<ClusterRow>{{3, 70, 100.125, 9.75, 11.0 / 32, 14.0 / 32, 20, 32, 0}});
}

TEST_CASE("two peaks share the cell between them") {
  ON_EVERY_DEVICE();
  const auto clusters = find(device, {{0, 0, 10, 5, 60}, {0, 0, 11, 5, 8}, {0, 0, 12, 5, 28}});
  constexpr double flags = tpc::Clusters::split_in_pad + tpc::Clusters::single;
  CHECK(clusters == std::vector<ClusterRow>{{0, 0, 5, 10.0625, 0, 8.0 / 32, 60, 64, flags},
                                            {0, 0, 5, 11.875, 0, 11.0 / 32, 28, 32, flags}});
}

TEST_CASE("random cells give the clusters that the rules say, in order, for any settings", "[teams]") {
  const auto settings = GENERATE(tpc::ClusterSettings{},
                                 tpc::ClusterSettings{.peak_cut = 0,
                                                      .total_cut = 0,
                                                      .min_split = 0,
                                                      .dip = 0,
                                                      .dip_relative = 0,
                                                      .time_shift = -3.3F,
                                                      .edge_rule = tpc::EdgeRule::one_pad},
                                 tpc::ClusterSettings{.peak_cut = 9,
                                                      .total_cut = 40,
                                                      .one_time_cut = 20,
                                                      .one_pad_cut = 200,
                                                      .inner_cut = 6,
                                                      .min_split = 3,
                                                      .dip = 2,
                                                      .dip_relative = 200,
                                                      .time_shift = 10.5F,
                                                      .edge_rule = tpc::EdgeRule::two_pads});
  // Over tile edges, the edges of regions and sectors, and both ends of the frame.
  auto digits = random_digits(
      {{0, 16, 2, 0, 20, 100}, {0, 151, 1, 110, 36, 60}, {1, 0, 1, 240, 150, 25}, {35, 151, 1, 114020, 30, 50}}, 7);
  for (std::size_t i = 0; i < digits.size(); i += 13) digits[i].adc = static_cast<float>(i % 3) * 0.3F - 0.3F;
  digits[1].adc = 5000;
  const auto expected = expected_clusters(digits, settings);
  REQUIRE(expected.size() > 500);
  auto shuffled = digits;
  std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
  for (const auto& name : available_devices()) {
    CAPTURE(name);
    CHECK(find(Device::named(name), digits, settings) == expected);
    CHECK(find(Device::named(name), shuffled, settings) == expected);
  }
}

TEST_CASE("pages and digits give the same clusters") {
  ON_EVERY_DEVICE();
  const auto digits = table_of(random_digits({{20, 40, 60, 435, 20, 30}}, 2));
  const auto chain = tpc::encode(digits, {.version = GENERATE(1, 4)});
  tpc::ClusterFinder finder(device);
  CHECK(differences<tpc::Clusters>(finder(tpc::Pages{{chain}}), finder(digits)).empty());
}

TEST_CASE("as many clusters as digits still fit") {
  ON_EVERY_DEVICE();
  std::vector<Digit> digits(6000);
  for (int i = 0; i < 6000; ++i) digits[i] = {0, 0, i % 20 * 3, i / 20 * 4, 10};
  CHECK(find(device, digits).size() == digits.size());
}

TEST_CASE("of repeated cells the largest charge counts, once") {
  ON_EVERY_DEVICE();
  std::vector<Digit> digits(20000, {0, 0, 10, 5, 10});
  digits[777].adc = 30;
  CHECK(find(device, digits) == find(device, {digits[777]}));
}

TEST_CASE("a noisy pad seeds no cluster anywhere in the frame", "[teams]") {
  ON_EVERY_DEVICE();
  struct Case {
    int row, pad, n_bins, spacing;
    float highest;
    bool is_noisy;
  };
  const auto c = GENERATE(Case{0, 10, 200, 1, 1, true}, Case{0, 10, 199, 1, 1, false},     // An unbroken run.
                          Case{0, 10, 496, 2, 1, true}, Case{0, 10, 495, 2, 1, false},     // Half of 992 bins.
                          Case{0, 10, 200, 1, 699, true}, Case{0, 10, 200, 1, 700, false}, // A saturating signal.
                          Case{2, 7, 200, 1, 1, false}, Case{2, 8, 200, 1, 1, true},       // Pads that O2 never tests.
                          Case{151, 136, 200, 1, 1, false});
  CAPTURE(c.row, c.pad, c.n_bins, c.highest);
  std::vector<Digit> digits{{5, c.row, c.pad, 50000, 40}, {5, c.row, c.pad, 0, c.highest}, {5, c.row, c.pad, 992, 1}};
  for (int i = 1; i < c.n_bins; ++i) digits.push_back({5, c.row, c.pad, i * c.spacing, 1});
  CHECK(find(device, digits).empty() == c.is_noisy);
  CHECK(!find(device, digits, {.busy_per_mille = 0, .busy_run = 0}).empty());
  CHECK(!find(device, digits, {.noisy_pad_test = tpc::NoisyPadTest::off}).empty());
}

TEST_CASE("tested in every fragment, a pad is noisy from the first in which it fails") {
  ON_EVERY_DEVICE();
  // Fragments of 100 bins own bins 0-91, 92-175, 176-259, ... The pad is busy in half of the third.
  std::vector<Digit> digits{
      {5, 0, 10, 50, 40}, {5, 0, 10, 175, 40}, {5, 0, 10, 180, 40}, {5, 0, 10, 9000, 40}, {5, 0, 30, 9000, 40}};
  for (int time = 219; time < 260; ++time) digits.push_back({5, 0, 10, time, 1});
  tpc::ClusterSettings settings{.fragment_length = 100};
  CHECK(find(device, digits, settings).size() == 5);
  settings.noisy_pad_test = tpc::NoisyPadTest::every_fragment;
  CHECK(find(device, digits, settings) == find(device, {digits[0], digits[1], digits[4]}));
  digits.pop_back();
  CHECK(find(device, digits, settings).size() == 5);
}

TEST_CASE("without noisy pads the fragments do not show") {
  ON_EVERY_DEVICE();
  const auto digits = random_digits({{3, 62, 2, 100, 200, 30}}, 3);
  const tpc::ClusterSettings settings{.fragment_length = GENERATE(20, 100, 4000),
                                      .busy_per_mille = 0,
                                      .noisy_pad_test = tpc::NoisyPadTest::every_fragment};
  CHECK(find(device, digits, settings) == find(device, digits));
}

TEST_CASE("digits beyond the frame's end are ignored and counted") {
  ON_EVERY_DEVICE();
  using Settings = tpc::ClusterSettings;
  const auto [settings, end] = GENERATE(std::pair{Settings{.orbits = 4}, 1784}, std::pair{Settings{.orbits = 1}, 1001},
                                        std::pair{Settings{.triggered = true}, 1000},
                                        std::pair{Settings{.fragment_length = 400, .triggered = true}, 601});
  const auto digits = table_of({{0, 0, 10, end - 1, 40}, {0, 0, 10, end, 50}});
  const auto chain = tpc::encode(digits);
  tpc::ClusterFinder finder(device, settings);
  for (const auto& clusters : {finder(digits), finder(tpc::Pages{{chain}})}) {
    CHECK(values(clusters.q_tot) == std::vector<std::uint16_t>{40});
    CHECK(clusters.n_late_digits == 1);
  }
}

TEST_CASE("the threshold leaves out digits, but not samples from pages") {
  ON_EVERY_DEVICE();
  const auto digits = table_of({{0, 0, 9, 5, 1}, {0, 0, 10, 5, 40}, {0, 0, 11, 5, 2}});
  const auto chain = tpc::encode(digits, {.threshold = 0});
  tpc::ClusterFinder finder(device);
  CHECK(finder(digits).q_tot[0] == 42);
  CHECK(finder(tpc::Pages{{chain}}).q_tot[0] == 43);
}

TEST_CASE("charges are divided by their pad's gain") {
  ON_EVERY_DEVICE();
  constexpr int first = 35 * tpc::pads_per_sector + 66; // Sector 35, row 1.
  std::vector<float> gains(tpc::n_sectors * tpc::pads_per_sector, 1);
  gains[first + 10] = 0.8F; // A factor of 40959 / 32767, just over 1.25.
  gains[first + 20] = 0.1F; // At most doubled.
  gains[first + 30] = 0;    // No gain is known.
  gains[first + 40] = 4;    // 8192 / 32767.
  const auto digits = table_of(
      {{35, 1, 10, 5, 400}, {35, 1, 20, 5, 400}, {35, 1, 30, 5, 400}, {35, 1, 40, 5, 400}, {35, 1, 50, 5, 400}});
  const auto chain = tpc::encode(digits);
  const tpc::Conditions conditions{.pad_gains = {Column<float>::view(gains)}};
  tpc::ClusterFinder finder(device);
  CHECK(values(finder(digits, conditions).q_max) == std::vector<std::uint16_t>{500, 800, 400, 100, 400});
  CHECK(differences<tpc::Clusters>(finder(tpc::Pages{{chain}}, conditions), finder(digits, conditions)).empty());
  gains[7] = std::nanf("");
  CHECK_THROWS_WITH(finder(digits, conditions), Catch::Matchers::StartsWith("pad_gains row 7"));
  CHECK_THROWS_AS(finder(digits, {.pad_gains = {{1, 1}}}), InputError);
}

TEST_CASE("a frame of many portions gives the same clusters on any number of threads") {
  std::vector<Patch> patches;
  for (int sector = 0; sector < 36; sector += 2) patches.push_back({sector, 0, 152, 120, 16, 30});
  const auto digits = table_of(random_digits(patches, 4));
  const auto chain = tpc::encode(digits);
  const auto expected = tbb::task_arena(1).execute([&] { return tpc::ClusterFinder(Device::named("scalar"))(digits); });
  const tbb::global_control allowance(tbb::global_control::max_allowed_parallelism, 16);
  tbb::task_arena(GENERATE(2, 16)).execute([&] {
    tpc::ClusterFinder finder(Device::cpu());
    CHECK(differences<tpc::Clusters>(finder(digits), expected).empty());
    CHECK(differences<tpc::Clusters>(finder(tpc::Pages{{chain}}), expected).empty());
    CHECK(differences<tpc::Clusters>(finder(tpc::Decoder(Device::cpu())({{chain}})), expected).empty());
  });
}

TEST_CASE("O2's digits go in, and its cluster records come out") {
  const std::vector<tpc::O2Digit> first{{100, 8, 34, 70, 9}, {100, 20, 34, 70, 10}, {101, 4, 34, 70, 10}},
      second{{7, 9, 359, 151, 137}};
  const std::vector<std::span<const tpc::O2Digit>> arrays{first, {}, second};
  auto clusters = tpc::ClusterFinder(Device::cpu())(tpc::from_o2(arrays));
  const auto native = tpc::to_o2(clusters);
  REQUIRE(native.clusters.size() == 2);
  CHECK(native.counts[3][70] + native.counts[35][151] == 2);
  using Words = std::array<std::uint32_t, 3>;
  CHECK(std::bit_cast<Words>(native.clusters[0]) == Words{6408, 14U << 24U | 11U << 16U | 624U, 32U << 16U | 20U});
  CHECK(native.clusters[1].time_and_flags == (12U << 24U | 7U * 64));
  CHECK_THROWS_AS(tpc::to_o2(rows_of<tpc::Clusters>(clusters, {1, 0})), InputError);
  set(clusters.pad, 0, -1);
  CHECK_THROWS_AS(tpc::to_o2(clusters), InputError);
}

TEST_CASE("no digits give no clusters, and an impossible digit is refused with its row") {
  ON_EVERY_DEVICE();
  CHECK(find(device, {}).empty());
  const auto bad = GENERATE(Digit{36, 0, 0, 0, 1}, Digit{0, 152, 0, 0, 1}, Digit{0, 0, 66, 0, 1},
                            Digit{0, 0, 0, 114050, 1}, Digit{0, 0, 0, -1, 1}, Digit{0, 0, 0, 0, std::nanf("")});
  CHECK_THROWS_WITH(find(device, {{0, 0, 0, 0, 1}, bad, bad}), Catch::Matchers::StartsWith("digits row 1 "));
}
