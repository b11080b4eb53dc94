#include "core/run_probe.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <numeric>

using namespace driftlane;
using namespace driftlane::test;

namespace {

Words iota(std::size_t n) {
  Words numbers(n);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Words stable_order(const Words& keys) {
  Words order = iota(keys.size());
  std::ranges::stable_sort(order, {}, [&](int i) { return keys[i]; });
  return order;
}

// Around the widths of batches, and over several chunks.
const std::vector<std::size_t> sizes{0, 1, 2, 9, 257, 16384, 70001};

} // namespace

TEST_CASE("scan gives offsets and their total", "[teams]") {
  ON_EVERY_DEVICE();
  const Words counts = random_words(GENERATE(from_range(sizes)) + 1, 1000, 1);
  Words offsets(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  CHECK(probe(device, "scan", {counts}) == WordColumns{offsets, {offsets.back()}});
}

TEST_CASE("a scan whose total would wrap is refused") {
  ON_EVERY_DEVICE();
  CHECK_THROWS_AS(probe(device, "scan", {Words(6, 1 << 30)}), InputError);
}

TEST_CASE("compact keeps the order", "[teams]") {
  ON_EVERY_DEVICE();
  const Words numbers = random_words(GENERATE(from_range(sizes)), GENERATE(1, 100), 2);
  Words even = iota(numbers.size());
  std::erase_if(even, [&](int i) { return numbers[i] % 2 != 0; });
  CHECK(probe(device, "compact", {numbers})[0] == even);
}

TEST_CASE("primitives take a count that is still on the device", "[teams]") {
  ON_EVERY_DEVICE();
  const Words numbers = random_words(GENERATE(from_range(sizes)), 1000, 4);
  Words sums = numbers;
  std::erase_if(sums, [](int number) { return number % 2 != 0; });
  std::ranges::sort(sums);
  sums.push_back(0);
  std::exclusive_scan(sums.begin(), sums.end(), sums.begin(), 0);
  CHECK(probe(device, "chained", {numbers})[0] == sums);
}

TEST_CASE("any number of counts may wait to be read") {
  ON_EVERY_DEVICE();
  Words odd = iota(2500);
  for (auto& number : odd) number = 2 * number + 1;
  CHECK(probe(device, "many counts", {odd})[0] == odd);
}

TEST_CASE("sorting by key is stable", "[teams]") {
  ON_EVERY_DEVICE();
  const int bits = GENERATE(1, 12, 31);
  const Words keys = random_words(GENERATE(from_range(sizes)), 1U << bits, 3);
  CHECK(probe(device, "sort", {keys, {bits}})[0] == stable_order(keys));
}

TEST_CASE("runs come sorted by key, and their groups are found") {
  ON_EVERY_DEVICE();
  const auto out = probe(device, "group", {{5, 5, 2, 2, 2, 63, 5, 0, 0, 0, 0, 2}});
  Words offsets{0, 1, 1, 3, 3, 3};
  offsets.resize(64, 5);
  offsets.push_back(6);
  CHECK(out == WordColumns{offsets, {0, 1, 3, 5, 6}, offsets, {7, 2, 11, 0, 6, 5}, {11, 5, 12, 2, 7, 6}});
  CHECK(probe(device, "group", {{}}) == WordColumns{Words(65), {0}, Words(65), {}, {}});
}

TEST_CASE("tiles fill an output that outgrows its first guess", "[teams]") {
  ON_EVERY_DEVICE();
  const Words numbers = random_words(GENERATE(0, 1, 2503), 1000, 4);
  const auto out = probe(device, "tiles", {numbers});
  Words odd = iota(numbers.size()), found;
  std::erase_if(odd, [&](int i) { return numbers[i] % 2 == 0; });
  for (const int row : stable_order(out[0])) {
    found.push_back(out[0][row]);
    REQUIRE(out[1][row] == numbers[out[0][row]]);
  }
  CHECK(found == odd);
}

TEST_CASE("a component's root is its lowest element", "[teams]") {
  ON_EVERY_DEVICE();
  constexpr int n = 2001;
  Words a = random_words(n, n, 5), b = random_words(n, n, 6);
  std::copy_n(a.begin(), n / 2, b.begin()); // Half the edges join nothing, so that many components remain.
  Words lowest = iota(n);
  for (Words before; before != lowest;) {
    before = lowest;
    for (int edge = 0; edge < n; ++edge) lowest[a[edge]] = lowest[b[edge]] = std::min(lowest[a[edge]], lowest[b[edge]]);
  }
  CHECK(probe(device, "components", {a, b})[0] == lowest);
}
