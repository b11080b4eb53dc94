#include "support/devices.hpp"
#include "support/digits.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>
#include <oneapi/tbb/task_arena.h>

#include <numeric>

using namespace driftlane;
using namespace driftlane::test;
using Labels = std::vector<std::uint64_t>;

namespace {

/// Each digit's label is its row.
tpc::DigitLabels own_rows(std::size_t n) {
  std::vector<std::uint32_t> rows(n);
  std::iota(rows.begin(), rows.end(), 0);
  return {std::vector(rows), Labels(rows.begin(), rows.end())};
}

tpc::ClusterLabels label(const Device& device, const std::vector<Digit>& digits, const tpc::DigitLabels& labels) {
  return tpc::ClusterFinder(device, {.threshold = 0})(table_of(digits), {}, labels).labels;
}

} // namespace

TEST_CASE("labels come in O2's order of cells", "[teams]") {
  ON_EVERY_DEVICE();
  std::vector<Digit> digits; // Row 5 * (dp + 2) + dt + 2 is at the offset (dp, dt).
  for (int dp = -2; dp <= 2; ++dp) {
    for (int dt = -2; dt <= 2; ++dt)
      digits.push_back({0, 0, 20 + dp, 128 + dt, static_cast<float>(50 - dp * dp - dt * dt)});
  }
  CHECK(values(label(device, digits, own_rows(25)).particle) ==
        Labels{12, 6, 7, 8, 11, 13, 16, 17, 18, 1, 0, 5, 2, 3, 4, 9, 10, 14, 21, 20, 15, 22, 23, 24, 19});
}

TEST_CASE("a cell by another peak gives its labels, but one with no charge or behind an empty cell does not") {
  ON_EVERY_DEVICE();
  const std::vector<Digit> digits{{0, 0, 10, 5, 60}, {0, 0, 11, 5, 8}, {0, 0, 12, 5, 9},
                                  {0, 0, 13, 5, 40}, {0, 0, 9, 5, 0},  {0, 0, 8, 5, 2}};
  CHECK(differences(label(device, digits, own_rows(6)), {{0, 0, 0, 1, 1, 1}, {0, 1, 2, 3, 2, 1}}).empty());
}

TEST_CASE("a label is listed once, in its first form, from rows in any order") {
  ON_EVERY_DEVICE();
  constexpr std::uint64_t fake = std::uint64_t{1} << 63U, other_source = std::uint64_t{1} << 57U;
  const std::vector<Digit> digits{{0, 0, 9, 5, 8}, {0, 0, 10, 5, 60}, {0, 0, 11, 5, 8}};
  CHECK(values(label(device, digits, {{0, 1, 0, 1}, {7, 9, 7 + other_source, 7 + fake}}).particle) ==
        Labels{9, 7 + fake, 7 + other_source});
}

TEST_CASE("digits may have no labels") {
  ON_EVERY_DEVICE();
  std::vector<Digit> digits(40);
  for (int i = 0; i < 40; ++i) digits[i] = {0, 0, 10, 10 * i, 60};
  CHECK(differences(label(device, digits, {{3, 3, 4, 25}, {7, 8, 9, 7}}), {{3, 3, 4, 25}, {7, 8, 9, 7}}).empty());
}

TEST_CASE("a digit may have any number of labels") {
  ON_EVERY_DEVICE();
  const Labels many = values(own_rows(5000).particle);
  CHECK(values(label(device, {{0, 0, 10, 5, 60}}, {std::vector<std::uint32_t>(many.size()), Labels(many)}).particle) ==
        many);
}

TEST_CASE("of repeated cells, the last with the largest charge gives the labels", "[teams]") {
  ON_EVERY_DEVICE();
  CHECK(values(label(device, {{0, 0, 10, 5, 60}, {0, 0, 10, 5, 60}, {0, 0, 10, 5, 59}}, own_rows(3)).particle) ==
        Labels{1});
}

TEST_CASE("a result that outgrows the estimate from a large frame's first sectors keeps its clusters and labels") {
  // Few clusters in the first nine million digits, since those repeat one cell in each sector.
  const auto clusters_with = [](int n_repeats) {
    std::vector<Digit> digits;
    for (int sector = 0; sector < 6; ++sector) digits.insert(digits.end(), n_repeats, {sector, 5, 20, 50, 90});
    for (int sector = 6; sector < 12; ++sector) {
      std::ranges::copy(random_digits({{sector, 0, 152, 0, 40, 30}}, sector), std::back_inserter(digits));
    }
    std::vector<std::uint32_t> rows(digits.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::vector<std::uint64_t> particles(digits.size());
    std::ranges::transform(digits, particles.begin(), [](const Digit& digit) { return digit.sector + digit.time; });
    return tbb::task_arena(1).execute([&] {
      return tpc::ClusterFinder(Device::cpu())(table_of(digits), {}, {std::move(rows), std::move(particles)});
    });
  };
  const auto expected = clusters_with(1), found = clusters_with(1'500'000);
  REQUIRE(expected.sector[5] == 5);
  CHECK(differences<tpc::Clusters>(found, expected).empty());
  CHECK(differences(found.labels, expected.labels).empty());
}

TEST_CASE("the last digit of a sector or frame keeps its labels, around empty sectors and fragments") {
  ON_EVERY_DEVICE();
  const std::vector<Digit> digits{
      {0, 0, 10, 5, 60}, {0, 0, 10, 3000, 60}, {7, 3, 0, 0, 60}, {35, 151, 137, 114049, 60}};
  CHECK(differences(label(device, digits, own_rows(4)), {{0, 1, 2, 3}, {0, 1, 2, 3}}).empty());
  CHECK(
      differences(label(device, {digits.rbegin(), digits.rend()}, own_rows(4)), {{0, 1, 2, 3}, {3, 2, 1, 0}}).empty());
  CHECK_THROWS_WITH(label(device, digits, own_rows(5)), Catch::Matchers::StartsWith("digit_labels row 4"));
}
