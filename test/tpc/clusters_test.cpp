#include "support/devices.hpp"
#include "tpc/cluster_oracle.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using namespace driftlane;
using namespace driftlane::test;

namespace {

std::vector<ClusterRow> find(const Device& device, const std::vector<Digit>& digits,
                             const tpc::ClusterSettings& settings = {}) {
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

TEST_CASE("random cells give the clusters that the rules say, in order, for any settings") {
  const auto settings =
      GENERATE(tpc::ClusterSettings{},
               tpc::ClusterSettings{
                   .peak_cut = 0, .total_cut = 0, .min_split = 0, .dip = 0, .dip_relative = 0, .time_shift = -3.3F},
               tpc::ClusterSettings{.peak_cut = 9,
                                    .total_cut = 40,
                                    .one_time_cut = 20,
                                    .one_pad_cut = 300,
                                    .inner_cut = 6,
                                    .min_split = 3,
                                    .dip = 2,
                                    .dip_relative = 200,
                                    .time_shift = 10.5F});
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

TEST_CASE("a noisy pad seeds no cluster anywhere in the frame") {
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
}

TEST_CASE("no digits give no clusters, and an impossible digit is refused with its row") {
  ON_EVERY_DEVICE();
  CHECK(find(device, {}).empty());
  const auto bad = GENERATE(Digit{36, 0, 0, 0, 1}, Digit{0, 152, 0, 0, 1}, Digit{0, 0, 66, 0, 1},
                            Digit{0, 0, 0, 114050, 1}, Digit{0, 0, 0, -1, 1}, Digit{0, 0, 0, 0, std::nanf("")});
  CHECK_THROWS_WITH(find(device, {{0, 0, 0, 0, 1}, bad, bad}), Catch::Matchers::StartsWith("digits row 1 "));
}
