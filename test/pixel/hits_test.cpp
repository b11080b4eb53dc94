#include "pixel/detector.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <random>

using namespace driftlane;
using namespace driftlane::test;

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
  CHECK(std::reduce(hits.charge.begin(), hits.charge.end()) == 4640 * std::ssize(pixels));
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
  CHECK(values(hits.damage.errors.type) == std::vector<std::uint8_t>{25, 26, 29, 40, 37, 36, 35, 25});
  CHECK(values(hits.damage.errors.word) == Words(words.begin(), words.begin() + 8));
  CHECK(values(hits.damage.errors.raw_id) == Words{disk_id + 1, ~0U, disk_id + 1, disk_id, disk_id, disk_id, ~0U, ~0U});
}

TEST_CASE("a fragment with a CRC fault or broken framing is dropped and listed") {
  const Words fragment = GENERATE(Words{0, 0x50000000, 1, 1, 4, 0xA0000000}, Words{0, 0x50000000},
                                  Words{8, 0x50000000, 0, 0xA0000000}, Words{0});
  const auto hits = find_in(Device::cpu(), fragment);
  CHECK(hits.digis.size() == 0);
  CHECK(differences(hits.damage.fragment_errors,
                    {{0}, {0}, {static_cast<std::uint8_t>(fragment.size() == 6 ? 39 : 34)}, {1}})
            .empty());
}

TEST_CASE("a fragment with a wrong source, trailer or length is listed, and still read") {
  const auto hits = find_in(Device::cpu(), Words{1201U << 8U, 0x50000000, pixel_word(0, 5, 5, 200), 0, 0, 0xB0000009});
  CHECK(hits.size() == 1);
  CHECK(values(hits.damage.fragment_errors.type) == std::vector<std::uint8_t>{32, 33, 34});
  CHECK(values(hits.damage.fragment_errors.is_dropped) == std::vector<std::uint8_t>{0, 0, 0});
}

TEST_CASE("no events, no FEDs and no digis give empty tables and offsets of 0, and still the geometry") {
  ON_EVERY_DEVICE();
  const Words empty = framed({});
  const std::vector<pixel::RawEvent> events{{}, {{1200, std::as_bytes(std::span(empty))}}};
  const std::size_t n = GENERATE(0, 1, 2);
  const auto hits = find_in(device, std::span(events).first(n), two_modules());
  CHECK(values(hits.index.events) == Words(n + 1));
  CHECK(values(hits.index.modules) == Words(3 * n));
  CHECK(values(hits.index.layers) == Words(3 * n));
  CHECK(values(hits.index.phi_bins) == Words((2 * 128 + 1) * n));
  CHECK(hits.size() + hits.digis.size() + hits.damage.errors.size() == 0);
  CHECK(hits.ladders.size() == 1);
}

TEST_CASE("more events than a call takes are refused") {
  pixel::HitFinder find(Device::cpu());
  const auto in_event = [](std::uint32_t event) { return pixel::Digis{{event}, {0}, {1}, {1}, {9000}}; };
  CHECK(find.cluster(in_event(pixel::max_events - 1), two_modules()).n_events == pixel::max_events);
  CHECK_THROWS_WITH(find.cluster(in_event(pixel::max_events), two_modules()), ContainsSubstring("at most 65536"));
}

TEST_CASE("conditions that lead outside their tables are refused") {
  ON_EVERY_DEVICE();
  auto conditions = two_modules();
  std::string cause = "cabling slot 17";
  SECTION("a module") { set(conditions.cabling.module, 17, 2); }
  SECTION("a chip") { set(conditions.cabling.chip, 17, 16); }
  SECTION("gain codes") {
    set(conditions.gains.end, 1, 100000), cause = "module 1 has pixels, but its codes are incomplete";
  }
  SECTION("a small module") { conditions.modules.n_cols = {416, 52}; }
  SECTION("FEDs") { conditions.feds = {}, cause = "need the conditions feds and cabling"; }
  SECTION("layers") { conditions.topology = pixel::Topology::phase1(), cause = "2 modules and their layers 1856"; }
  SECTION("a module's size") { conditions.modules.n_rows = {160, 240}, cause = "module 1 has n_rows = 240"; }
  SECTION("error bins") {
    conditions.error_bins = {{1}, {1}, {1}}, cause = "error_bins has 1 rows, but 2 modules need 32";
  }
  SECTION("errors") {
    conditions.modules.sigma_x = conditions.modules.sigma_y = {}, cause = "the standalone rules need";
  }
  CHECK_THROWS_WITH(find_in(device, framed({pixel_word(1, 5, 5, 200)}), conditions), ContainsSubstring(cause));
}

TEST_CASE("simulated hits are found where they were, with the same bits everywhere", "[teams]") {
  ON_EVERY_DEVICE();
  static const auto batch = sim::simulate_pixels({.events = 3, .pile_up = 20});
  const auto rules = GENERATE(pixel::Rules::standalone, pixel::Rules::cmssw);
  const pixel::Conditions conditions = with_error_tables(batch.conditions);
  const auto hits = find_in(device, batch.views(), conditions, rules);
  const auto plain = find_in(Device::named(available_devices().front()), batch.views(), conditions, rules);
  CHECK(hits.damage.errors.size() + hits.damage.fragment_errors.size() == 0);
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

TEST_CASE("the index finds each event's hits by module, by layer and by phi", "[teams]") {
  ON_EVERY_DEVICE();
  const auto batch = sim::simulate_pixels({.events = 2, .pile_up = 10});
  auto events = batch.views();
  events.insert(events.begin() + 1, pixel::RawEvent{});
  const auto [rules, bin_bits] = GENERATE(std::pair{pixel::Rules::standalone, 7}, std::pair{pixel::Rules::cmssw, 8});
  const auto hits = pixel::HitFinder(device, {rules})(events, with_error_tables(batch.conditions));
  const Words starts{0, 96, 320, 672, 1184, 1296, 1408, 1520, 1632, 1744, 1856};

  Words first_hits{0}, modules, layers, by_phi, phi_bins;
  for (std::uint32_t event = 0; event < events.size(); ++event) {
    const std::size_t first = first_hits.back(), n = std::ranges::count(hits.event, event);
    first_hits.push_back(first + n);
    const std::span own(hits.module.data() + first, n);
    for (std::uint32_t module = 0; module <= starts.back(); ++module)
      modules.push_back(std::ranges::lower_bound(own, module) - own.begin());
    for (const std::uint32_t module : starts) layers.push_back(std::ranges::lower_bound(own, module) - own.begin());
    const auto key = [&, bits = bin_bits](std::uint32_t hit) {
      const auto layer = std::ranges::upper_bound(starts, own[hit]) - starts.begin() - 1;
      return layer << bits | static_cast<std::uint16_t>(hits.iphi[first + hit]) >> (16 - bits);
    };
    Words order(n);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, key);
    by_phi.insert(by_phi.end(), order.begin(), order.end());
    for (int bin = 0; bin <= 10 << bin_bits; ++bin)
      phi_bins.push_back(std::ranges::lower_bound(order, bin, {}, key) - order.begin());
  }
  REQUIRE(hits.size() > 2000);
  CHECK(hits.index.bins_per_layer == 1 << bin_bits);
  CHECK(values(hits.index.events) == first_hits);
  CHECK(values(hits.index.layers) == layers);
  CHECK((values(hits.index.modules) == modules));
  CHECK((values(hits.index.by_phi) == by_phi));
  CHECK((values(hits.index.phi_bins) == phi_bins));
}

TEST_CASE("the beam spot may move between calls") {
  const Words fragment = framed({pixel_word(0, 5, 5, 200)});
  const std::vector<pixel::RawEvent> events{{{1200, std::as_bytes(std::span(fragment))}}};
  pixel::HitFinder find(Device::cpu());
  auto conditions = two_modules();
  const auto before = find(events, conditions);
  conditions.beam_spot.z += 1;
  const auto after = find(events, conditions);
  CHECK(after.z[0] == before.z[0] - 1);
  CHECK(after.ladders.max_z[0] == before.ladders.max_z[0] - 1);
}
