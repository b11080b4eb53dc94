#include "support/compressed.hpp"
#include "support/tracks.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <bit>
#include <random>

using namespace driftlane;
using namespace driftlane::test;
using Catch::Matchers::ContainsSubstring;

namespace {

struct Tracked {
  explicit Tracked(const sim::TpcSettings& settings)
      : clusters(simulate(settings).clusters), links(tpc::Tracker(Device::cpu())(clusters, in_alice).clusters) {}

  tpc::Clusters clusters;
  tpc::TrackClusters links;
};

/// Of three blocks or more.
const Tracked& usual() {
  static const Tracked frame({.collisions = 1, .time_bins = 700, .multiplicity = 300});
  return frame;
}

tpc::DecompressedClusters decompressed(const tpc::Compressed& compressed) {
  return tpc::Decompressor(Device::cpu())(compressed);
}

double bits_of(const tpc::Compressed& compressed) {
  return 8.0 * static_cast<double>(text_of(compressed).size()) / static_cast<double>(usual().clusters.size());
}

/// In any order, with every value from its whole range or from a narrow one, and tracks that mean nothing.
std::pair<tpc::Clusters, tpc::TrackClusters> random_frame(std::size_t n, unsigned seed) {
  std::mt19937 random(seed);
  const auto column = [&]<class T>(T step, unsigned end, int first = 0) {
    const unsigned span = random() % 2 == 0 ? end : 1 + random() % 3, low = random() % 2 == 0 ? 0 : end - span;
    std::vector<T> drawn(n);
    for (T& value : drawn)
      value = static_cast<T>(static_cast<T>(static_cast<int>(low + random() % span) + first) * step);
    return Column<T>(std::move(drawn));
  };
  constexpr std::uint8_t byte = 1;
  constexpr std::uint16_t word = 1;
  const tpc::Clusters clusters{column(byte, 36),           column(byte, 152),
                               column(1.0F / 64, 1 << 16), column(1.0F / 64, 1 << 24, -(1 << 23)),
                               column(1.0F / 32, 256),     column(1.0F / 32, 256),
                               column(word, 1 << 16),      column(word, 1 << 16),
                               column(byte, 256)};
  std::vector<std::uint32_t> tracks(n), members(n);
  for (std::size_t i = 0; i < n; ++i) tracks[i] = i / 50, members[i] = random() % n;
  return {clusters, {std::move(tracks), std::move(members)}};
}

int rounded(int value, int bits, int limit) {
  const int dropped = std::max<int>(std::bit_width(static_cast<unsigned>(value)), bits) - bits;
  return std::min((value + (1 << dropped >> 1)) >> dropped << dropped, limit - 1);
}

using Key = std::tuple<int, int, float, float, int, int, int, int, int>;

std::vector<Key> keys_of(const tpc::Clusters& c, bool are_rounded = false) {
  std::vector<Key> keys;
  keys.reserve(c.size());
  const auto size = [&](auto value, int bits, int limit) {
    return are_rounded ? rounded(static_cast<int>(value), bits, limit) : static_cast<int>(value);
  };
  for (std::size_t i = 0; i < c.size(); ++i) {
    keys.emplace_back(c.sector[i], c.row[i], c.time[i], c.pad[i], size(c.sigma_time[i] * 32, 3, 256),
                      size(c.sigma_pad[i] * 32, 3, 256), size(c.q_max[i], 4, 1024), size(c.q_tot[i], 4, 25600),
                      c.flags[i]);
  }
  return keys;
}

} // namespace

TEST_CASE("compressed clusters come back whole, and tracks and rounding each save bits") {
  const auto& [clusters, links] = usual();
  REQUIRE(clusters.size() > 64000);
  tpc::Compressor compress(Device::cpu());
  const auto exact = compress(clusters, links), untracked = compress(clusters);
  CHECK(differences<tpc::Clusters>(decompressed(exact), clusters).empty());
  CHECK(differences<tpc::Clusters>(decompressed(untracked), clusters).empty());
  CHECK(bits_of(exact) < bits_of(untracked) - 5);
  const auto as_o2 = tpc::Compressor(Device::cpu(), {tpc::Rounding::o2})(clusters, links);
  CHECK(bits_of(as_o2) < bits_of(exact) - 4);
  CHECK(bits_of(as_o2) < 31);
}

TEST_CASE("every back end writes the same compressed bytes, and reads them", "[teams]") {
  static const Tracked frame({.collisions = 1, .time_bins = 700, .multiplicity = 20});
  const auto [clusters, links] = GENERATE(std::pair(frame.clusters, frame.links), random_frame(2500, 1));
  ON_EVERY_DEVICE();
  const auto compressed = tpc::Compressor(device)(clusters, links);
  CHECK(differences<tpc::Compressed>(compressed, tpc::Compressor(Device::cpu())(clusters, links)).empty());
  CHECK(differences<tpc::Clusters>(tpc::Decompressor(device)(compressed), clusters).empty());
}

TEST_CASE("any clusters come back from compression in their order, or rounded and sorted") {
  const unsigned seed = GENERATE(range(0U, 42U));
  CAPTURE(seed);
  const auto [clusters, links] = random_frame(std::array{0, 1, 2, 999, 1000, 1001, 3000}[seed % 7], seed);
  const auto back = decompressed(tpc::Compressor(Device::cpu())(clusters, links));
  CHECK((keys_of(back) == keys_of(clusters)));
  CHECK(back.n_damaged_blocks + back.n_lost == 0);
  auto expected = keys_of(clusters, true);
  std::ranges::sort(expected);
  CHECK((keys_of(decompressed(tpc::Compressor(Device::cpu(), {tpc::Rounding::o2})(clusters, links))) == expected));
}

TEST_CASE("a compressed frame may have several volumes") {
  const auto [clusters, links] = random_frame(1'030'000, 3);
  CHECK(differences<tpc::Clusters>(decompressed(tpc::Compressor(Device::cpu())(clusters, links)), clusters).empty());
}

TEST_CASE("a damaged block costs only its own clusters") {
  const auto& [clusters, links] = usual();
  std::string text = text_of(tpc::Compressor(Device::cpu())(clusters, links));
  const std::size_t first_block = text.find("DLTC", 1);
  std::size_t n_lost = 32000;
  SECTION("a bit in its body") { text[first_block + 5000] ^= 1; }
  SECTION("a bit in its header") { text[first_block + 20] ^= 1; }
  SECTION("bytes that are missing") { text.erase(first_block + 5000, 3000); }
  SECTION("a write in the wrong place") { text.replace(first_block + 5000, 4096, text.substr(0, 4096)); }
  SECTION("a change that the checksums miss") {
    text[first_block + 5000] ^= 0x55;
    text = with_right_checksums(text);
  }
  SECTION("the model, which has a copy") {
    text[100] ^= 1;
    n_lost = 0;
  }
  const auto back = decompressed(compressed_of(text));
  CHECK(back.n_damaged_blocks == 1);
  CHECK(back.n_lost == n_lost);
  CHECK(back.size() == clusters.size() - n_lost);
  CHECK(std::ranges::includes(keys_of(clusters), keys_of(back)));
}

TEST_CASE("what compression cannot hold or read is refused with its cause") {
  auto [clusters, links] = random_frame(10, 1);
  tpc::Compressor compress(Device::cpu());
  std::string text = text_of(compress(clusters));
  CHECK_THROWS_WITH(decompressed(compressed_of(text + text)), ContainsSubstring("more than one frame"));
  CHECK(decompressed(compressed_of("something else")).n_damaged_blocks == 1);
  text[4] = 2;
  CHECK_THROWS_WITH(decompressed(compressed_of(with_right_checksums(text))), ContainsSubstring("version 2"));
  set(links.cluster, 3, 10);
  CHECK_THROWS_WITH(compress(clusters, links), ContainsSubstring("row 3 names cluster 10"));
  set(clusters.pad, 4, GENERATE(0.3F, -1.0F, NAN));
  CHECK_THROWS_WITH(compress(clusters), ContainsSubstring("row 4 cannot be stored exactly"));
}

TEST_CASE("dropping loopers' legs keeps the first, the last, and all near the inner wall") {
  tpc::Clusters clusters =
      ideal_clusters({.phi = 0.3, .tgl = 0.1, .q_pt = 9, .length = 1300}); // Three turns, so six legs.
  for (Column<float>* const column : {&clusters.pad, &clusters.time}) {
    auto all = values(*column);
    for (float& value : all) value = std::round(value * 64) / 64;
    *column = std::move(all);
  }
  std::vector<std::uint32_t> members(clusters.size());
  std::iota(members.begin(), members.end(), 0);
  ON_EVERY_DEVICE();
  const auto compressed = tpc::Compressor(device, {.drop_looper_legs = true})(
      clusters, {std::vector<std::uint32_t>(members.size()), std::move(members)});
  const auto all = keys_of(clusters), kept = keys_of(decompressed(compressed));
  REQUIRE(kept.size() + compressed.n_dropped == all.size());
  CHECK(compressed.n_dropped > all.size() / 4);
  const auto is_near_wall = [](const Key& key) { return std::get<1>(key) < 40; };
  CHECK(std::ranges::count_if(kept, is_near_wall) == std::ranges::count_if(all, is_near_wall));
  const auto leg = static_cast<std::ptrdiff_t>(all.size() / 6 - 3);
  CHECK(std::equal(all.begin(), all.begin() + leg, kept.begin()));
  CHECK(std::equal(all.rbegin(), all.rbegin() + leg, kept.rbegin()));
}
