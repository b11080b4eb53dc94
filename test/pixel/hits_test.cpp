#include "sim/pixel.hpp"
#include "support/devices.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <map>
#include <numbers>
#include <random>

using namespace driftlane;
using namespace driftlane::test;
using Catch::Matchers::WithinAbs;
using Words = std::vector<std::uint32_t>;

namespace {

constexpr std::uint32_t disk_id = 0x14000000;

/// Two disk modules on links 1-2 and 3-4 of FED 1200, at x = 10 and z = 30, with their axes along x and y.
/// A count of ADC gives 47 * ADC - 60 electrons. Column 100 of module 1 is dead.
pixel::Conditions two_modules() {
  constexpr std::size_t n_slots = 385, codes_per_module = 4 * 416;
  Words link(n_slots), roc(n_slots), raw_id(n_slots, pixel::no_module), chip(n_slots), module = raw_id;
  for (std::uint32_t i = 0; i < 32; ++i) {
    link[i + 1] = i / 8 + 1;
    roc[i + 1] = i % 8 + 1;
    chip[i + 1] = i % 16;
    module[i + 1] = i / 16;
    raw_id[i + 1] = disk_id + i / 16;
  }
  std::vector<std::uint8_t> codes(2 * codes_per_module);
  codes[codes_per_module + 4 * 100 + 1] = 255;
  const auto both = []<class T>(T value) { return Column<T>{value, value}; };
  using pixel::Vector2, pixel::Vector3;
  return {.feds = {1200},
          .cabling = {std::move(link), std::move(roc), std::move(raw_id), std::move(chip), std::move(module),
                      std::vector<std::uint8_t>(n_slots), std::vector<std::uint8_t>(n_slots), 32},
          .gains = {{0, codes_per_module}, {codes_per_module, 2 * codes_per_module}, {416, 416}, std::move(codes), 1},
          .modules = {{disk_id, disk_id + 1},
                      {0, 0},
                      {1, 1},
                      both(Vector2{0.001F, 0}),
                      both(Vector2{0.004F, 0}),
                      both(Vector3{0, 0, -1e6F}),
                      both(Vector3{1, 2, 3}),
                      both(Vector3{4, 5, 6}),
                      both(Vector3{10, 0, 30}),
                      both(Vector3{1, 0, 0}),
                      both(Vector3{0, 1, 0})},
          .ladders = {{4}, {4}, {1}, {9}, {-20}, {20}},
          .endcaps = {{30, -30}},
          .beam_spot = {1, 0, 2}};
}

std::uint32_t word(std::uint32_t link, std::uint32_t roc, std::uint32_t rest) {
  return link << 26U | roc << 21U | rest;
}

std::uint32_t pixel_word(std::uint32_t module, std::uint32_t row, std::uint32_t column, std::uint32_t adc) {
  const bool is_upper = row >= 80;
  const std::uint32_t chip = is_upper ? 8 + column / 52 : 7 - column / 52;
  const std::uint32_t r = is_upper ? 159 - row : row, c = is_upper ? column % 52 : 51 - column % 52;
  return word(1 + 2 * module + chip / 8, 1 + chip % 8, c / 2 << 16U | (2 * (80 - r) + c % 2) << 8U | adc);
}

Words framed(Words words) {
  words.resize(words.size() + words.size() % 2);
  words.insert(words.begin(), {1200U << 8U, 0x50000000});
  words.insert(words.end(), {0, 0xA0000000});
  return words;
}

pixel::FoundHits find_in(const Device& device, const Words& fragment,
                         const pixel::Conditions& conditions = two_modules()) {
  const std::vector<pixel::RawEvent> events{{{1200, std::as_bytes(std::span(fragment))}}};
  return pixel::HitFinder(device)(events, conditions);
}

} // namespace

TEST_CASE("a hit worked by hand") {
  ON_EVERY_DEVICE();
  const auto hits = find_in(device, framed({pixel_word(0, 10, 52, 50), pixel_word(0, 11, 52, 150)}));
  REQUIRE(hits.size() == 1);
  CHECK(values(hits.digis.adc) == std::vector<std::uint16_t>{2290, 6990});
  CHECK(hits.charge[0] == 9280);
  // The rows meet 70 pitches below the middle; the charge moves the hit by half its width times the asymmetry.
  CHECK_THAT(hits.x_local[0], WithinAbs(0.001 - 0.70 + 0.5 * 0.004 * 4700 / 9280, 1e-6));
  CHECK_THAT(hits.y_local[0], WithinAbs(0.015 * (55 - 216), 1e-6)); // A big pixel, from 54 to 56 pitches.
  CHECK(hits.size_x[0] == 12);
  CHECK(hits.size_y[0] == 16);
  CHECK(hits.xerr_local[0] == 1);
  CHECK(hits.yerr_local[0] == 36);
  CHECK_THAT(hits.x[0], WithinAbs(9 + hits.x_local[0], 1e-5));
  CHECK(hits.z[0] == 28);
  CHECK_THAT(hits.iphi[0], WithinAbs(std::atan2(hits.y[0], hits.x[0]) * 32768 / std::numbers::pi, 2));
  CHECK(differences(hits.ladders, {{3}, {4}, {-1}, {5}, {-22}, {18}}).empty());
  CHECK(values(hits.endcaps.z) == std::vector<float>{28, -32});
}

TEST_CASE("clusters are cut on charge and numbered by their earliest word, in however many runs", "[teams]") {
  ON_EVERY_DEVICE();
  const auto hits =
      find_in(device, framed({pixel_word(1, 50, 50, 86),                             // 3982 electrons
                              pixel_word(1, 159, 9, 87),                             // 4029, at the edge
                              pixel_word(0, 5, 5, 40), pixel_word(1, 20, 20, 200),   //
                              pixel_word(0, 6, 6, 40), pixel_word(0, 5, 5, 40),      // A repeat adds.
                              pixel_word(1, 3, 100, 200), pixel_word(0, 0, 0, 0)})); // Dead; least charge.
  CHECK(values(hits.module) == std::vector<std::uint16_t>{0, 1, 1});
  CHECK(values(hits.charge) == std::vector{3 * 1820, 4029, 9340});
  CHECK(hits.size_x[1] == -8);
  CHECK(values(hits.digis.cluster) == std::vector{-1, 0, 0, 1, 0, 0, -1, -1});
  CHECK(values(hits.digis.module) == std::vector<std::uint16_t>{9999, 1, 0, 1, 0, 0, 9999, 9999});
  CHECK(hits.digis.adc[6] == 0);
  CHECK(hits.digis.adc[7] == 100);
}

TEST_CASE("random pixels form the clusters that a flood fill finds", "[teams]") {
  ON_EVERY_DEVICE();
  const unsigned percent = GENERATE(10U, 40U, 100U);
  std::mt19937 random(percent);
  std::vector<std::pair<int, int>> pixels;
  for (int i = 0; i < 160 * 416; ++i) {
    if (random() % 100 < percent) pixels.emplace_back(i % 160, i / 160);
  }
  std::shuffle(pixels.begin(), pixels.end(), random);
  Words words;
  std::map<std::pair<int, int>, int> cluster_of;
  for (const auto& [row, column] : pixels) {
    words.push_back(pixel_word(0, row, column, 100));
    cluster_of[{row, column}] = -1;
  }
  std::vector<int> expected;
  int n_clusters = 0;
  for (const auto& start : pixels) {
    const int number = cluster_of[start] < 0 ? n_clusters++ : cluster_of[start];
    for (std::vector todo{start}; !todo.empty();) {
      const auto found = cluster_of.find(todo.back());
      todo.pop_back();
      if (found == cluster_of.end() || found->second >= 0) continue;
      found->second = number;
      for (int i = 0; i < 9; ++i) todo.emplace_back(found->first.first + i % 3 - 1, found->first.second + i / 3 - 1);
    }
    expected.push_back(number);
  }
  const auto hits = find_in(device, framed(words));
  CHECK(std::cmp_equal(hits.size(), n_clusters));
  CHECK(std::ranges::equal(std::span(hits.digis.cluster.data(), expected.size()), expected));
}

TEST_CASE("a cluster's charge does not wrap") {
  ON_EVERY_DEVICE();
  CHECK(values(find_in(device, framed(Words(200000, pixel_word(0, 5, 5, 255)))).charge) == std::vector{1 << 30});
}

TEST_CASE("error words and impossible addresses go into the error table") {
  ON_EVERY_DEVICE();
  const Words words{
      word(3, 25, 0),    word(1, 26, 0),     word(9, 29, 0b11), word(1, 30, 0x100), word(1, 1, 27U << 16U | 0x200),
      word(1, 9, 0x200), word(49, 1, 0x200), word(7, 25, 0),    word(7, 1, 0x200),  0};
  const auto hits = find_in(device, framed(words));
  CHECK(hits.size() == 0);
  CHECK(hits.digis.size() == words.size());
  CHECK(values(hits.errors.type) == std::vector<std::uint8_t>{25, 26, 29, 40, 37, 36, 35, 25});
  CHECK(values(hits.errors.word) == Words(words.begin(), words.begin() + 8));
  CHECK(values(hits.errors.raw_id) == Words{disk_id + 1, ~0U, disk_id + 1, disk_id, disk_id, disk_id, ~0U, ~0U});
}

TEST_CASE("a fragment with a CRC fault or broken framing is dropped and listed") {
  const Words fragment = GENERATE(Words{0, 0x50000000, 1, 1, 4, 0xA0000000}, Words{0, 0x50000000},
                                  Words{8, 0x50000000, 0, 0xA0000000}, Words{0});
  const auto hits = find_in(Device::cpu(), fragment);
  CHECK(hits.digis.size() == 0);
  CHECK(differences(hits.dropped_fragments, {{0}, {0}}).empty());
}

TEST_CASE("no events give empty tables, and still the geometry") {
  ON_EVERY_DEVICE();
  const auto hits = pixel::HitFinder(device)({}, two_modules());
  CHECK(hits.size() + hits.digis.size() + hits.errors.size() == 0);
  CHECK(hits.ladders.size() == 1);
}

TEST_CASE("conditions that lead outside their tables are refused") {
  ON_EVERY_DEVICE();
  auto conditions = two_modules();
  SECTION("a module") { set(conditions.cabling.module, 17, 2); }
  SECTION("a chip") { set(conditions.cabling.chip, 17, 16); }
  SECTION("gain codes") { set(conditions.gains.end, 1, 100000); }
  CHECK_THROWS_WITH(find_in(device, framed({}), conditions), Catch::Matchers::ContainsSubstring("cabling slot 17"));
}

TEST_CASE("simulated hits are found where they were, with the same bits everywhere") {
  ON_EVERY_DEVICE();
  static const auto batch = sim::simulate_pixels({.events = 3, .pile_up = 20});
  const auto hits = pixel::HitFinder(device)(batch.views(), batch.conditions);
  const auto plain = pixel::HitFinder(Device::named("scalar"))(batch.views(), batch.conditions);
  CHECK(differences<pixel::Hits>(hits, plain).empty());
  CHECK(differences(hits.digis, plain.digis).empty());

  const auto& truth = batch.true_hits;
  std::multimap<std::pair<int, int>, std::size_t> by_module;
  for (std::size_t i = 0; i < truth.size(); ++i)
    by_module.emplace(std::pair<int, int>(truth.event[i], truth.module[i]), i);
  double n_near = 0;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const auto [first, last] = by_module.equal_range({hits.event[i], hits.module[i]});
    n_near += std::any_of(first, last,
                          [&](const auto& entry) {
                            return std::hypot(hits.x_local[i] - truth.x_local[entry.second],
                                              hits.y_local[i] - truth.y_local[entry.second]) < 0.015;
                          })
                  ? 1
                  : 0;
  }
  REQUIRE(truth.size() > 5000);
  CHECK(n_near > 0.97 * static_cast<double>(truth.size()));
}
