#include "support/devices.hpp"
#include "support/digits.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstring>

using namespace driftlane;
using namespace driftlane::test;
using Bytes = std::vector<std::byte>;
using tpc::PageFault;

namespace {

unsigned u16_at(const Bytes& page, std::size_t offset) {
  return std::to_integer<unsigned>(page[offset]) | std::to_integer<unsigned>(page[offset + 1]) << 8U;
}

void put(Bytes& page, std::size_t offset, std::initializer_list<int> bytes) {
  for (const int byte : bytes) page.at(offset++) = static_cast<std::byte>(byte);
}

/// Only those with a payload.
std::vector<Bytes> split(const Bytes& chain) {
  std::vector<Bytes> pages;
  for (std::size_t offset = 0; offset < chain.size(); offset += u16_at(chain, offset + 8)) {
    if (u16_at(chain, offset + 10) > 64) pages.emplace_back(&chain[offset], &chain[offset] + u16_at(chain, offset + 8));
  }
  return pages;
}

tpc::Pages view(const std::vector<Bytes>& buffers) { return {{buffers.begin(), buffers.end()}, 0}; }

/// A full region over an orbit's edge, so that blocks span pages; every row; and the frame's last bins.
const std::vector<Digit> sample =
    random_digits({{0, 0, 17, 430, 30, 100}, {35, 0, 152, 3, 4, 30}, {17, 140, 12, 114040, 8, 3}}, 1);

} // namespace

TEST_CASE("a version 4 page made by hand decodes") {
  ON_EVERY_DEVICE();
  Bytes page(96);
  put(page, 0, {7, 64, 22, 5, 0, 3, 0, 0, 96, 0, 96, 0}); // CRU 10: sector 1, region 0.
  put(page, 20, {2});                                     // The orbit.
  put(page, 48, {2});
  // BC 16, FEC 0, groups 0 and 2: channels 0, 1 and 20, which are wires 0, 1 and 4. Then 9, 4095 and 256.
  put(page, 64, {0x01, 0x01, 0x00, 0x05, 0x03, 0x10, 0x09, 0xF0, 0xFF, 0x00, 0x01});
  put(page, 80, {4, 0, 10, 0, 16, 0, 3, 0, 64, 0, 1, 0, 0, 0, 0, 0xFD});
  const auto digits = tpc::Decoder(device)(view({page}));
  CHECK(digits.faults.size() == 0);
  CHECK(sorted_rows(digits) == std::vector<Digit>{{1, 0, 0, 893, 64}, {1, 0, 2, 893, 2.25F}, {1, 0, 3, 893, 1023.75F}});
}

TEST_CASE("encoding and then decoding gives the digits back", "[teams]") {
  ON_EVERY_DEVICE();
  const int version = GENERATE(1, 2, 3, 4);
  const std::uint32_t first_orbit = GENERATE(0U, 0xFFFFFFFFU); // The counter wraps.
  CAPTURE(version, first_orbit);
  const Bytes chain = tpc::encode(table_of(sample), {.version = version}, first_orbit);
  const auto digits = tpc::Decoder(device)({{chain}});
  CHECK(digits.faults.size() == 0);
  CHECK(sorted_rows(digits) == sample);
}

TEST_CASE("the order of the pages does not show in the digits") {
  ON_EVERY_DEVICE();
  auto pages = split(tpc::encode(table_of(sample), {.version = GENERATE(2, 3, 4)}));
  tpc::Decoder decode(device);
  const tpc::Digits in_order = decode(view(pages));
  std::ranges::reverse(pages);
  CHECK(differences<tpc::Digits>(decode(view(pages)), in_order).empty());
}

TEST_CASE("pages of other kinds are skipped, and no pages give no digits") {
  ON_EVERY_DEVICE();
  Bytes page = split(tpc::encode(table_of(sample))).front();
  // The FEE links of IDC, common-mode and SAC pages, and the detector field of IDC.
  const auto [offset, byte] = GENERATE(std::pair{2, 20}, std::pair{2, 23}, std::pair{2, 25}, std::pair{48, 3});
  put(page, offset, {byte});
  for (const auto& pages : {std::vector<Bytes>{page}, std::vector<Bytes>{}}) {
    const auto digits = tpc::Decoder(device)(view(pages));
    CHECK(digits.size() + digits.faults.size() == 0);
  }
}

TEST_CASE("a damaged page is reported, and costs only its own digits") {
  ON_EVERY_DEVICE();
  struct Damage {
    int version;
    std::size_t offset;
    int byte;
    PageFault cause;
  };
  const auto damage = GENERATE(Damage{2, 70, 0, PageFault::wrong_count}, Damage{2, 64, 3, PageFault::bad_header},
                               Damage{1, 73, 0x7F, PageFault::bad_address}, Damage{3, 93, 15, PageFault::bad_address},
                               Damage{3, 95, 0, PageFault::bad_header}, Damage{3, 66, 9, PageFault::bad_header},
                               Damage{3, 11, 0x1F, PageFault::overrun}, Damage{3, 11, 1, PageFault::bad_header},
                               Damage{3, 0, 5, PageFault::bad_header}, Damage{3, 22, 1, PageFault::outside_frame});
  CAPTURE(damage.version, damage.offset);
  auto pages = split(tpc::encode(table_of(sample), {.version = damage.version}));
  tpc::Decoder decode(device);
  const tpc::Digits others = decode(view({pages.begin() + 1, pages.end()}));
  put(pages[0], damage.offset, {damage.byte});
  const auto digits = decode(view(pages));
  CHECK(differences<tpc::Digits>(digits, others).empty());
  CHECK(differences(digits.faults, {{0}, {0}, {0}, {damage.cause}}).empty());
  tpc::ClusterFinder find(device);
  CHECK(differences<tpc::Clusters>(find(view(pages)), find(others)).empty());
}

TEST_CASE("a block that goes on in a lost page is dropped, and the rest is kept") {
  ON_EVERY_DEVICE();
  const Bytes first = split(tpc::encode(table_of(sample))).front();
  const auto digits = tpc::Decoder(device)(view({first}));
  CHECK(values(digits.faults.cause) == std::vector{PageFault::lost_continuation});
  CHECK(digits.size() == u16_at(first, 8192 - 10) - 8 * 80); // A block is 8 full FECs.
  CHECK(std::ranges::includes(sample, sorted_rows(digits)));
}

TEST_CASE("a block goes on in the next page whatever the page counter") {
  auto pages = split(tpc::encode(table_of(sample)));
  const unsigned start = GENERATE(255U, 65535U);
  for (Bytes& page : pages) {
    const auto counter = static_cast<int>(u16_at(page, 36) + start);
    put(page, 36, {counter, counter >> 8});
  }
  const auto digits = tpc::Decoder(Device::cpu())(view(pages));
  // Such counters say that each orbit had earlier pages.
  CHECK(values(digits.faults.cause) == std::vector(digits.faults.size(), PageFault::missing_page));
  CHECK(sorted_rows(digits) == sample);
}

TEST_CASE("a page with a far too early orbit does not shift the frame") {
  auto pages = split(tpc::encode(table_of(sample), {.version = 2}, 0x10000));
  put(pages[1], 22, {0});
  const auto digits = tpc::Decoder(Device::cpu())({{pages.begin(), pages.end()}});
  CHECK(values(digits.faults.cause) == std::vector{PageFault::outside_frame});
  CHECK(std::ranges::includes(sample, sorted_rows(digits)));
  CHECK(digits.size() == sample.size() - u16_at(pages[1], 70));
}

TEST_CASE("distinct valid trigger words come out, and pages can be listed by orbit") {
  const auto digits = table_of({{0, 0, 0, 0, 9}, {1, 0, 0, 0, 9}, {2, 0, 0, 0, 9}, {3, 0, 0, 500, 9}});
  auto pages = split(tpc::encode(digits, {}, 7));
  REQUIRE(pages.size() == 4);
  for (const int i : {0, 1, 3}) put(pages[i], u16_at(pages[i], 10) - 32, {0x05, 0x90, 0x06, 0xA0});
  put(pages[2], u16_at(pages[2], 10) - 32, {0x05, 0x10}); // Not valid.
  const tpc::Pages frame{{pages.begin(), pages.end()}};
  const tpc::Triggers expected{{7, 8}, {{0x9005, 0xA006}, {0x9005, 0xA006}}};
  CHECK(differences(tpc::Decoder(Device::cpu())(frame).triggers, expected).empty());
  CHECK(differences(tpc::ClusterFinder(Device::cpu())(frame).triggers, expected).empty());

  Bytes chain = pages[3];
  chain.insert(chain.end(), pages[0].begin(), pages[0].end());
  std::vector<std::pair<std::size_t, std::uint32_t>> listed;
  tpc::for_each_page(chain, [&](const tpc::PageHeader& page) { listed.emplace_back(page.offset, page.orbit); });
  CHECK(listed == decltype(listed){{0, 8}, {pages[3].size(), 7}});
}

TEST_CASE("the chain is taken up again after a broken RDH") {
  const auto pages = split(tpc::encode(table_of(sample), {.version = 2}));
  Bytes chain;
  for (const Bytes& page : pages) chain.insert(chain.end(), page.begin(), page.end());
  put(chain, pages[0].size() + 8, {1, 0}); // The second page's offset to the next.
  tpc::Decoder decode(Device::cpu());
  const auto digits = decode(view({chain}));
  CHECK(digits.size() == sample.size() - u16_at(pages[1], 70));
  CHECK(values(digits.faults.offset) == std::vector<std::uint64_t>{pages[0].size()});
}

TEST_CASE("a wrong offset to the next page loses no page") {
  Bytes chain = tpc::encode(table_of(sample));
  std::vector<std::size_t> offsets;
  tpc::for_each_page(chain, [&](const tpc::PageHeader& header) { offsets.push_back(header.offset); });
  const std::size_t page = GENERATE_COPY(std::size_t{100}, offsets.size() - 3);
  // Into the middle of a page or beyond the end, or exactly over the next page.
  const auto step = static_cast<int>(GENERATE(true, false) ? 8176 : offsets[page + 2] - offsets[page]);
  put(chain, offsets[page] + 8, {step, step >> 8});
  std::size_t n_pages = 0;
  tpc::for_each_page(chain, [&](const tpc::PageHeader& /*header*/) { ++n_pages; });
  CHECK(n_pages == offsets.size());
  CHECK(sorted_rows(tpc::Decoder(Device::cpu())(view({chain}))) == sample);
}

TEST_CASE("a page is not walked beyond the longest possible rest of its last block") {
  ON_EVERY_DEVICE();
  auto pages = split(tpc::encode(table_of(sample)));
  pages.resize(2);
  put(pages[0], 8192 - 6, {0xFF, 0xFF}); // Its number of blocks.
  put(pages[1], 8192 - 6, {0, 0});       // The next is then all rest.
  const auto digits = tpc::Decoder(device)(view(pages));
  CHECK(digits.size() == 0);
  CHECK(digits.faults.size() == 2);
}

TEST_CASE("a foreign or truncated buffer is refused") {
  using Catch::Matchers::ContainsSubstring;
  tpc::Decoder decode(Device::cpu());
  Bytes chain = tpc::encode(table_of(sample));
  chain.resize(chain.size() - 20);
  CHECK_THROWS_WITH(decode(view({chain})), ContainsSubstring("truncated"));
  CHECK_THROWS_WITH(decode(view({Bytes(10000, std::byte{'a'})})), ContainsSubstring("not TPC pages"));
}

TEST_CASE("random damage gives the same valid digits and faults on every device") {
  ON_EVERY_DEVICE();
  const int version = GENERATE(1, 2, 3, 4);
  const auto sound = split(tpc::encode(table_of(sample), {.version = version}));
  std::mt19937 random(version);
  std::vector<Bytes> pages;
  for (int i = 0; i < 1000; ++i) {
    Bytes& page = pages.emplace_back(sound[random() % sound.size()]);
    for (int hit = 0; hit < 3; ++hit) {
      const std::size_t depth = random() % std::min<std::size_t>(page.size() - 64, i % 2 == 0 ? 40 : 8192);
      put(page, random() % 2 == 0 ? 64 + depth : page.size() - 1 - depth, {static_cast<int>(random() % 256)});
    }
  }
  const auto digits = tpc::Decoder(device)(view(pages));
  const auto plain = tpc::Decoder(Device::named("scalar"))(view(pages));
  CHECK(digits.faults.size() > 100);
  CHECK(differences<tpc::Digits>(digits, plain).empty());
  CHECK(differences(digits.faults, plain.faults).empty());
  CHECK(std::ranges::all_of(sorted_rows(digits), [](const Digit& digit) {
    return digit.pad < tpc::pad_rows.at(digit.row).n_pads && std::cmp_less(digit.time, tpc::n_time_bins);
  }));
}

TEST_CASE("any one page that is missing between others of its link is told, once") {
  const int version = GENERATE(2, 3, 4);
  const Bytes chain =
      tpc::encode(table_of(random_digits({{0, 0, 8, 0, 60, 100}, {0, 0, 1, 500, 1, 50}, {0, 0, 8, 900, 20, 100}}, 1)),
                  {.version = version});
  const std::vector<Bytes> whole = split(chain);
  tpc::Decoder decode(Device::cpu());
  REQUIRE(decode(view(whole)).faults.size() == 0);
  for (std::size_t lost = 0; lost < whole.size(); ++lost) {
    CAPTURE(version, lost);
    std::vector<Bytes> pages = whole;
    pages.erase(pages.begin() + lost);
    CHECK(decode(view(pages)).faults.size() == 1);
  }
}

TEST_CASE("a page whose orbit is corrupted to just before the first does not move time bin 0") {
  Bytes chain = tpc::encode(table_of(sample), {}, 1040);
  const auto expected = tpc::Decoder(Device::cpu())({{chain}});
  put(chain, 20, {0x00, 0x04}); // The first page's becomes 1024.
  const auto digits = tpc::Decoder(Device::cpu())({{chain}});
  CHECK(values(digits.faults.cause) == std::vector{tpc::PageFault::outside_frame});
  CHECK(std::ranges::max(digits.time) == std::ranges::max(expected.time));
}
