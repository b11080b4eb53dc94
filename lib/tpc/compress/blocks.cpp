#include "tpc/compress/blocks.hpp"

#include "tpc/compress/format.hpp"

#include <driftlane/error.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <string>

namespace driftlane::lib::codec {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::array<std::uint8_t, 4> magic{'D', 'L', 'T', 'C'};

struct StoredHeader {
  std::array<std::uint8_t, 4> magic;
  std::uint32_t version;
  BlockHeader header;
  std::uint32_t body_size, body_checksum, own_checksum;
};

/// Row i gives what a byte adds to the checksum if i more follow it.
constexpr auto crc_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 16> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * 0xEDB88320U;
      table[byte] = crc;
    }
  }
  return tables;
}();

/// The CRC-32 of zlib and PNG.
std::uint32_t checksum_of(ByteSpan bytes) {
  constexpr std::size_t step = crc_tables.size();
  std::uint32_t crc = ~0U;
  for (; bytes.size() >= step; bytes = bytes.subspan(step)) {
    std::uint32_t next = 0;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < step; ++i)
      next ^= crc_tables[step - 1 - i][(bytes[i] ^ (i < 4 ? crc >> 8 * i : 0)) & 0xFFU];
    crc = next;
  }
  for (const std::uint8_t byte : bytes) crc = crc >> 8U ^ crc_tables[0][(crc ^ byte) & 0xFFU];
  return ~crc;
}

std::uint32_t checksum_of(const StoredHeader& stored) {
  return checksum_of(ByteSpan(reinterpret_cast<const std::uint8_t*>(&stored), offsetof(StoredHeader, own_checksum)));
}

/// A misdirected write may have left blocks of another frame, or copies of this one's.
void keep_one_frame(std::vector<FoundBlock>& blocks) {
  const auto is_last = [](const FoundBlock& block) { return block.number + 1 == block.n_blocks; };
  if (std::ranges::count(blocks, 0U, &FoundBlock::number) > 1 && std::ranges::count_if(blocks, is_last) > 1)
    throw InputError("the compressed bytes are of more than one frame; decompress one frame at a time");
  const auto frame_of = [](const FoundBlock& block) { return std::pair(block.n_blocks, block.n_frame_clusters); };
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> votes;
  for (const FoundBlock& block : blocks) ++votes[frame_of(block)];
  const auto own = std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; });
  std::map<std::uint32_t, FoundBlock> by_number;
  for (const FoundBlock& block : blocks) {
    if (frame_of(block) != own->first) continue;
    if (const auto [entry, is_new] = by_number.emplace(block.number, block); !is_new && block.is_sound())
      entry->second = block;
  }
  blocks.clear();
  for (const auto& [number, block] : by_number) blocks.push_back(block);
}

} // namespace

void append_block(std::vector<std::uint8_t>& bytes, const BlockHeader& header, ByteSpan body) {
  const std::size_t start = bytes.size(), body_start = start + sizeof(StoredHeader);
  const auto size = static_cast<std::uint32_t>(std::max<std::size_t>(body.size(), header.n_clusters));
  bytes.resize(body_start + size);
  std::ranges::copy(body, bytes.data() + body_start);
  StoredHeader stored{magic, format_version, header, size, checksum_of(ByteSpan(bytes).subspan(body_start))};
  stored.own_checksum = checksum_of(stored);
  std::memcpy(&bytes[start], &stored, sizeof stored);
}

bool FoundBlock::is_sound() const { return checksum_of(body) == checksum; }

std::vector<FoundBlock> find_blocks(ByteSpan bytes) {
  std::vector<FoundBlock> blocks;
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::string_view sought(reinterpret_cast<const char*>(magic.data()), magic.size());
  for (auto at = text.find(sought); at < text.size() && text.size() - at >= sizeof(StoredHeader);
       at = text.find(sought, at + 1)) {
    StoredHeader stored{};
    std::memcpy(&stored, &bytes[at], sizeof stored);
    if (stored.own_checksum != checksum_of(stored)) continue;
    if (stored.version != format_version) {
      throw InputError("the clusters are compressed in version " + std::to_string(stored.version) +
                       " of the format, which needs a later driftlane");
    }
    // Bytes are missing from a block that would reach into this one.
    if (!blocks.empty() && blocks.back().body.data() + blocks.back().body.size() > &bytes[at]) blocks.back().body = {};
    const ByteSpan rest = bytes.subspan(at + sizeof stored);
    blocks.push_back({stored.header, stored.body_size <= rest.size() ? rest.first(stored.body_size) : ByteSpan{},
                      stored.body_checksum});
  }
  keep_one_frame(blocks);
  return blocks;
}

} // namespace driftlane::lib::codec
