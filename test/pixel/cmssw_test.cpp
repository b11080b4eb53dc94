// CMSSW's rules, other detectors, and the steps on their own.

#include "pixel/detector.hpp"

using namespace driftlane;
using namespace driftlane::test;
using pixel::Rules;

namespace {

HitsAndDigis find_as_cmssw(const Device& device, const Words& words,
                           const pixel::Conditions& conditions = two_modules()) {
  return find_in(device, framed(words), with_error_tables(conditions), Rules::cmssw);
}

/// The manual's: one layer of two sensors, each of 2 by 2 chips with 100 by 50 pixels.
pixel::Conditions telescope() {
  const auto both = []<class T>(T value) { return Column<T>{value, value}; };
  using pixel::Vector2, pixel::Vector3;
  return {.uniform_gain = {.electrons_per_count = 100, .mode = -1},
          .topology = {.layers = {.n_modules = {2}, .charge_cut = {500}},
                       .errors = {{0.002F, 0.001F}, {0.003F, 0.002F}, {0, 0}, {0, 0}},
                       .n_rows = 200,
                       .n_cols = 100,
                       .rows_per_chip = 100,
                       .cols_per_chip = 50},
          .modules = {.is_barrel = {1, 1},
                      .layer = {1, 1},
                      .shift = both(Vector2{}),
                      .charge_width = both(Vector2{}),
                      .origin = both(Vector3{0, 0, -5}),
                      .centre = {{5, 0, -1}, {5, 0, 1}},
                      .u = both(Vector3{0, 1, 0}),
                      .v = both(Vector3{0, 0, 1})},
          .pitch_x = 0.005F,
          .pitch_y = 0.01F};
}

} // namespace

TEST_CASE("a hit under CMSSW's rules, worked by hand") {
  ON_EVERY_DEVICE();
  const auto hits =
      find_as_cmssw(device, {pixel_word(0, 10, 52, 50), pixel_word(0, 11, 52, 150), // 2290 and 6990 electrons
                             pixel_word(1, 100, 5, 250), pixel_word(1, 100, 6, 250), pixel_word(1, 0, 20, 250)});
  REQUIRE(hits.size() == 3);
  CHECK(values(hits.charge) == std::vector{9280, 23380, 11690});
  // The larger charge counts for only 5000 in the asymmetry.
  CHECK_THAT(hits.x_local[0], WithinAbs(0.001 - 0.70 + 0.5 * 0.004 * 2710 / 7290, 1e-6));
  CHECK_THAT(hits.xerr_local[0], WithinRel(11e-4 * 11e-4 + 1e-6, 1e-5));      // Position bin 1, charge bin 0.
  CHECK_THAT(hits.yerr_local[0], WithinRel(90e-4 * 90e-4 + 2e-6, 1e-5));      // One big pixel.
  CHECK_THAT(hits.xerr_local[1], WithinRel(50e-4 * 50e-4 + 1e-6, 1e-5));      // One pixel in position bin 10.
  CHECK_THAT(hits.yerr_local[1], WithinRel(16 * 27e-4 * 27e-4 + 2e-6, 1e-5)); // Size 16, charge bin 2.
  CHECK_THAT(hits.xerr_local[2], WithinRel(50e-4 * 50e-4 + 1e-6, 1e-5));      // At the edge.
  CHECK(values(hits.status) == std::vector<std::uint8_t>{0b100'11'00, 0b010'00'10, 0b011'10'11});
}

TEST_CASE("CMSSW drops every copy of a repeated pixel, which can split a cluster", "[teams]") {
  ON_EVERY_DEVICE();
  const Words words{pixel_word(0, 5, 6, 200), pixel_word(0, 5, 5, 200), pixel_word(0, 5, 6, 100),
                    pixel_word(0, 5, 7, 200), pixel_word(0, 5, 6, 90),  0};
  CHECK(values(find_as_cmssw(device, words).digis.cluster) == std::vector{-1, 0, -1, 1, -1, -1});
  CHECK(values(find_in(device, framed(words)).digis.cluster) == std::vector{0, 0, 0, 0, 0, -1});
}

TEST_CASE("CMSSW keeps a cluster at the cut and saturates a charge; the standalone does neither") {
  ON_EVERY_DEVICE();
  auto conditions = two_modules();
  conditions.gains.electrons_per_vcal = 400;
  conditions.gains.offset = 0;
  const Words words{pixel_word(0, 5, 5, 10), pixel_word(0, 50, 5, 200)};
  CHECK(values(find_as_cmssw(device, words, conditions).charge) == std::vector{4000, 65535});
  CHECK(values(find_in(device, framed(words), conditions).charge) == std::vector{80000 - 65536});

  // Pixel (0, 0) with a count of 0 is a pixel like any other.
  const Words corner{pixel_word(0, 0, 0, 0), pixel_word(0, 1, 1, 20)};
  CHECK(values(find_as_cmssw(device, corner, conditions).charge) == std::vector{8100});
}

TEST_CASE("Phase-2 counts become electrons, with a steeper slope from the kink on") {
  ON_EVERY_DEVICE();
  auto conditions = telescope();
  const pixel::Digis digis{{}, {0, 0, 0, 0, 0}, {0, 1, 2, 3, 4}, {0, 0, 0, 0, 0}, {0, 7, 8, 15, 60000}};
  const auto electrons = [&](const pixel::UniformGain& gain) {
    conditions.uniform_gain = gain;
    return values(pixel::HitFinder(device).calibrate(digis, conditions).adc);
  };
  using Charges = std::vector<std::uint16_t>;
  CHECK(electrons({}) == Charges{1750, 12250, 16000, 58000, 65535});
  CHECK(electrons({.mode = 1}) == Charges{1750, 12250, 13750, 24250, 65535});
  CHECK(electrons({.mode = -1}) == Charges{0, 10500, 12000, 22500, 65535});
}

TEST_CASE("another detector is only a value") {
  ON_EVERY_DEVICE();
  auto conditions = telescope();
  pixel::derive_average_geometry(conditions);
  pixel::HitFinder find(device, {Rules::cmssw});
  const pixel::Digis raw{
      {}, {1, 0, 1, 0, 2, 0, 9999}, {99, 10, 100, 200, 0, 150, 0}, {49, 10, 49, 0, 0, 99, 0}, {3, 4, 3, 9, 9, 9, 9}};
  const auto calibrated = find.calibrate(raw, conditions);
  CHECK(values(calibrated.damage.skipped_digis) == Words{3, 4});
  const auto hits = find.build_hits(find.cluster(calibrated, conditions), conditions);
  REQUIRE(values(hits.charge) == std::vector{900, 600});
  CHECK_THAT(hits.y_local[0], WithinAbs(0.505, 1e-6)); // The last column is plain, and two before it are big.
  CHECK(hits.size_y[0] == -8);
  CHECK_THAT(hits.y[1], WithinAbs(0, 1e-6)); // Between the two big rows in the middle.
  CHECK_THAT(hits.z[1], WithinAbs(0.99, 1e-6));
  CHECK(hits.size_x[1] == 32);
  CHECK(hits.xerr_local[1] == 0.001F * 0.001F);
  CHECK(hits.yerr_local[1] == 0.003F * 0.003F);
  CHECK(values(hits.ladders.z) == std::vector<float>{-1, 1});
  CHECK_THROWS_WITH(find({}, conditions), ContainsSubstring("start from digis"));
}

TEST_CASE("a framework's own cluster numbers give hits, in their order and with no cut", "[teams]") {
  ON_EVERY_DEVICE();
  pixel::HitFinder find(device);
  pixel::Digis digis{{2, 0, 2, 0, 0, 0, 0}, {0, 1, 0, 1, 1, 1, 9999}, {5, 9, 6, 30, 50, 70, 0},
                     {5, 9, 5, 9, 9, 9, 0}, {1, 2, 4, 8, 16, 32, 64}, {0, 2, 0, 0, 2, -1, 7}};
  const auto hits = find.build_hits(digis, two_modules());
  CHECK(values(hits.charge) == std::vector{8, 18, 5});
  CHECK(values(hits.index.events) == Words{0, 2, 2, 3});
  CHECK(hits.size_x[1] == 42 * 8 - 6);

  set(digis.cluster, 1, 3);
  CHECK_THROWS_WITH(find.build_hits(digis, two_modules()), ContainsSubstring("digis row 1 has cluster 3"));
  set(digis.event, 0, 4000000000);
  CHECK_THROWS_AS(find.build_hits(digis, two_modules()), InputError);
  digis.cluster = {};
  CHECK_THROWS_WITH(find.build_hits(digis, two_modules()), ContainsSubstring("digis/cluster is missing"));
}

TEST_CASE("under CMSSW's rules fill is no error, and a time-out goes to its link's module") {
  ON_EVERY_DEVICE();
  const Words words{word(1, 26, 0), word(1, 27, 0), word(3, 29, 1U << 20U), word(3, 29, 0), word(1, 30, 0x200)};
  const auto errors = find_as_cmssw(device, words).damage.errors;
  CHECK(values(errors.word) == Words{words[2]});
  CHECK(values(errors.raw_id) == Words{disk_id + 1});
}

TEST_CASE("a telescope's hit lies at the centroid, and each module may have its own pitch") {
  ON_EVERY_DEVICE();
  pixel::Conditions conditions = telescope();
  conditions.modules.pitch = {{0.005F, 0.01F}, {0.0025F, 0.01F}};
  const pixel::Digis digis{{}, {0, 0, 1, 1}, {180, 181, 180, 181}, {20, 20, 20, 20}, {90, 30, 90, 30}};
  pixel::HitFinder find(device, {Rules::cmssw});
  const auto hits = find.build_hits(find.cluster(find.calibrate(digis, conditions), conditions), conditions);
  REQUIRE(hits.size() == 2);
  CHECK_THAT(hits.x_local[0], WithinAbs(81.75 * 0.005, 1e-5)); // A big pixel lies between it and the centre.
  CHECK_THAT(hits.x_local[1], WithinAbs(81.75 * 0.0025, 1e-5));
}
