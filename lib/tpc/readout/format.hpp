#pragma once

// The layout of a raw page. All integers are little endian, as are all supported processors.

#include <driftlane/tpc/geometry.hpp>

#include <bit>
#include <cstdint>

namespace driftlane::lib::zs {

static_assert(std::endian::native == std::endian::little);

inline constexpr int page_size = 8192;
inline constexpr int bc_per_orbit = 3564;
inline constexpr int bc_per_time_bin = 8;
inline constexpr int orbits_per_frame = tpc::max_orbits;

/// The raw data header (RDH), versions 6 and 7, with which every page starts.
struct RawDataHeader {
  std::uint8_t version;
  std::uint8_t header_size;
  std::uint16_t fee_id; ///< Bits 0-5 FEE link, 6 endpoint, 7-15 CRU.
  std::uint8_t priority;
  std::uint8_t source_id;
  std::uint16_t unused_6;
  std::uint16_t offset_to_next;
  std::uint16_t memory_size; ///< Bytes in use, this header included.
  std::uint8_t link;
  std::uint8_t packet_counter;
  std::uint16_t cru_and_endpoint; ///< Bits 0-11 and 12-15. Not for decoding: the FEE id decides.
  std::uint32_t bc;
  std::uint32_t orbit;
  std::uint64_t data_format;
  std::uint32_t trigger_bits;
  std::uint16_t page_counter;
  std::uint8_t stop;
  std::uint8_t unused_39;
  std::uint64_t unused_40;
  std::uint32_t detector_field;
  std::uint32_t unused_52;
  std::uint64_t unused_56;
};

inline constexpr int rdh_size = 64;
static_assert(sizeof(RawDataHeader) == rdh_size);

inline constexpr std::uint32_t zero_suppressed = 2; ///< As the detector field.

constexpr int fee_link_of(int version) {
  constexpr int row_based_link = 15;
  return version <= 2 ? row_based_link : 18 + version;
}

/// Follows the RDH in versions 1 to 3, and ends the page in version 4. Versions 1 and 2 have only the first 8 bytes.
struct ZsHeader {
  std::uint8_t version;
  std::uint8_t span; ///< Versions 1, 2: the number of blocks. Versions 3, 4: last minus first time bin.
  std::uint16_t cru;
  std::uint16_t time_offset; ///< The bunch crossing of the first time bin, in the orbit.
  std::uint16_t n_samples;
  std::uint16_t data_offset;
  std::uint16_t n_blocks; ///< Version 3: records.
  std::uint8_t flags;
  std::uint8_t unused_13;
  std::uint8_t unused_14;
  std::uint8_t magic;
};

inline constexpr int short_header_size = 8;
inline constexpr int long_header_size = 16;
static_assert(sizeof(ZsHeader) == long_header_size);

inline constexpr int has_trigger_word = 1;
inline constexpr int span_above_255 = 2;
inline constexpr int continues_on_next_page = 4;

inline constexpr int trigger_word_size = 16;
inline constexpr int trigger_is_valid = 0x8000; ///< In each of its eight entries.
inline constexpr int header_magic = 0xFD;
inline constexpr int record_magic = 0xFC;

constexpr int sample_bits(int version) { return version == 1 ? 10 : 12; }

} // namespace driftlane::lib::zs
