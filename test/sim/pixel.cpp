#include "sim/pixel.hpp"
#include "sim/kinematics.hpp"

#include "same_table.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <algorithm>
#include <cstring>
#include <set>

using namespace driftlane;
using Catch::Matchers::WithinAbs, Catch::Matchers::WithinRel;

namespace {

sim::Vector widen(pixel::Vector3 a) { return {a[0], a[1], a[2]}; }

std::vector<std::byte> all_bytes(const sim::PixelBatch& batch) {
  std::vector<std::byte> bytes;
  for (const pixel::RawEvent& event : batch.views()) {
    for (const pixel::Fragment& fragment : event) std::ranges::copy(fragment.bytes, std::back_inserter(bytes));
  }
  return bytes;
}

} // namespace

TEST_CASE("The ideal pixel detector has Phase-1's layers") {
  const pixel::Conditions conditions = sim::ideal_pixel_detector();
  const pixel::Modules& m = conditions.modules;
  check_shape(m);
  REQUIRE(m.size() == 1856);
  CHECK(std::set(m.raw_id.begin(), m.raw_id.end()).size() == m.size());
  CHECK(conditions.ladders.size() == 148);
  CHECK(conditions.endcaps.z[0] == -conditions.endcaps.z[1]);

  std::vector<std::size_t> layer_starts;
  for (std::size_t i = 0; i < m.size(); ++i) {
    if (i == 0 || m.layer[i] != m.layer[i - 1]) layer_starts.push_back(i);
    const sim::Vector centre = widen(m.centre[i]), u = widen(m.u[i]), v = widen(m.v[i]), origin = widen(m.origin[i]);
    REQUIRE_THAT(norm(cross(u, v)), WithinAbs(1, 1e-6));
    REQUIRE(norm(centre + origin.x * u + origin.y * v + origin.z * cross(u, v)) < 1e-4);
    REQUIRE((m.raw_id[i] >> 25 & 7) == (i < 1184 ? 1U : 2U));
    if (m.is_barrel[i] != 0) {
      REQUIRE((m.raw_id[i] >> 20 & 15) == m.layer[i]);
      REQUIRE(((m.raw_id[i] >> 2 & 1023) > 4) == (centre.z > 0));
    } else {
      REQUIRE((i < 1520) == (centre.z > 0));
    }
  }
  CHECK(layer_starts == std::vector<std::size_t>{0, 96, 320, 672, 1184, 1296, 1408, 1520, 1632, 1744});
}

TEST_CASE("Every pixel chip has one slot") {
  const pixel::Conditions conditions = sim::ideal_pixel_detector();
  const pixel::Cabling& cabling = conditions.cabling;
  check_shape(cabling);
  std::set<std::pair<int, int>> chips;
  for (std::uint32_t slot = 0; slot < cabling.size(); ++slot) {
    if (cabling.is_bad[slot] != 0) continue;
    REQUIRE(slot <= cabling.highest_slot);
    REQUIRE((slot - 1) / 384 < conditions.feds.size());
    REQUIRE((slot - 1) % 384 + 1 == 8 * (cabling.link[slot] - 1) + cabling.roc[slot]);
    REQUIRE(cabling.raw_id[slot] == conditions.modules.raw_id[cabling.module[slot]]);
    REQUIRE(chips.emplace(cabling.module[slot], cabling.chip[slot]).second);
  }
  CHECK(chips.size() == 1856 * 16);
}

TEST_CASE("Pixel events depend on their seed alone") {
  const auto first = sim::simulate_pixels({.events = 2, .pile_up = 5});
  const auto second = sim::simulate_pixels({.events = 2, .pile_up = 5});
  CHECK(same_table(first.true_hits, second.true_hits));
  CHECK(std::ranges::equal(all_bytes(first), all_bytes(second)));
  CHECK_FALSE(same_table(first.true_hits, sim::simulate_pixels({.seed = 2, .events = 2, .pile_up = 5}).true_hits));
}

TEST_CASE("Pixel events are framed, and as busy as those of CMS") {
  const auto batch = sim::simulate_pixels({.events = 5});
  CHECK_THAT(static_cast<double>(batch.true_hits.size()) / 5, WithinRel(12000, 0.25));
  CHECK(std::set(batch.true_hits.module.begin(), batch.true_hits.module.end()).size() > 1850);
  for (const pixel::Fragment& fragment : batch.events.back().view()) {
    std::vector<std::uint64_t> words(fragment.bytes.size() / 8);
    std::memcpy(words.data(), fragment.bytes.data(), 8 * words.size());
    REQUIRE(fragment.bytes.size() % 8 == 0);
    REQUIRE(words.front() >> 60 == 5);
    REQUIRE((words.front() >> 8 & 0xFFF) == fragment.fed);
    REQUIRE(words.back() == (std::uint64_t{10} << 60 | words.size() << 32));
  }
}
