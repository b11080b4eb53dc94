#pragma once

#include <driftlane/tpc/compression.hpp>

#include <cstring>
#include <string>

namespace driftlane::test {

inline std::string text_of(const tpc::Compressed& compressed) {
  return {reinterpret_cast<const char*>(compressed.bytes.data()), compressed.size() * sizeof(tpc::Compressed::Row)};
}

inline tpc::Compressed compressed_of(std::string_view text) {
  std::vector<tpc::Compressed::Row> rows((text.size() + sizeof(tpc::Compressed::Row) - 1) /
                                         sizeof(tpc::Compressed::Row));
  if (!text.empty()) std::memcpy(rows.data(), text.data(), text.size());
  return {std::move(rows)};
}

/// Gives every block the checksums of its bytes, as one who forges a file would.
inline std::string with_right_checksums(std::string text) {
  constexpr std::size_t size_at = 28, body_checksum_at = 32, own_checksum_at = 36, header_size = 40;
  const auto put_checksum = [&](std::size_t at, std::string_view bytes) {
    std::uint32_t crc = ~0U;
    for (const char byte : bytes) {
      crc ^= static_cast<std::uint8_t>(byte);
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc & 1U) * 0xEDB88320U;
    }
    crc = ~crc;
    std::memcpy(&text[at], &crc, sizeof crc);
  };
  for (auto at = text.find("DLTC"); at < text.size() && text.size() - at >= header_size;
       at = text.find("DLTC", at + 1)) {
    std::uint32_t size = 0;
    std::memcpy(&size, &text[at + size_at], sizeof size);
    put_checksum(at + body_checksum_at, std::string_view(text).substr(at + header_size, size));
    put_checksum(at + own_checksum_at, std::string_view(text).substr(at, own_checksum_at));
  }
  return text;
}

} // namespace driftlane::test
