#pragma once

// Pages and time-frame files, put together byte by byte.

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace driftlane::test {

inline constexpr std::size_t rdh_size = 64;
inline constexpr std::size_t slot_size = 8192;

/// Offsets in an RDH.
namespace rdh {
inline constexpr std::size_t fee_id = 2, offset_to_next = 8, memory_size = 10, orbit = 20, detector_field = 48;
}

template <class T> void put(std::string& bytes, std::size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
}

template <class T> T get(const std::string& bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

/// Of ZS version 4.
inline std::string empty_page(std::uint32_t orbit) {
  std::string page(rdh_size, '\0');
  page[0] = 7;
  page[1] = rdh_size;
  put<std::uint16_t>(page, rdh::fee_id, 22);
  put<std::uint16_t>(page, rdh::offset_to_next, rdh_size);
  put<std::uint16_t>(page, rdh::memory_size, rdh_size);
  put(page, rdh::orbit, orbit);
  put<std::uint32_t>(page, rdh::detector_field, 2);
  return page;
}

inline std::vector<std::string> split_pages(const std::string& chain) {
  std::vector<std::string> pages;
  for (std::size_t offset = 0; offset < chain.size(); offset += pages.back().size()) {
    pages.push_back(chain.substr(offset, get<std::uint16_t>(chain, offset + rdh::offset_to_next)));
  }
  return pages;
}

/// As O2's in-memory encoder leaves a page.
inline std::string in_slot(std::string page) {
  put<std::uint16_t>(page, rdh::offset_to_next, 0);
  page.resize(slot_size);
  return page;
}

/// Offsets in a data header.
namespace tf {
inline constexpr std::size_t header_size = 4, flags = 8, type = 16, description = 32, origin = 48, payload_size = 72,
                             first_orbit = 80, payload = 96;
inline constexpr std::uint32_t unknown_orbit = 0xFFFF'FFFF;
} // namespace tf

inline std::string tf_item(const std::string& origin, const std::string& description, const std::string& payload,
                           std::uint32_t first_orbit = tf::unknown_orbit) {
  std::string header = "O2O2";
  header.resize(tf::payload);
  put<std::uint32_t>(header, tf::header_size, tf::payload);
  header.replace(tf::type, 8, "DataHead");
  header.replace(tf::description, description.size(), description);
  header.replace(tf::origin, origin.size(), origin);
  put<std::uint64_t>(header, tf::payload_size, payload.size());
  put(header, tf::first_orbit, first_orbit);
  return header + payload;
}

/// Puts the two opening items before `items`.
inline std::string time_frame(const std::string& items) {
  const std::string index = tf_item("FLP", "FILE_STF_INDEX", std::string(40, 'x'));
  std::string meta(24, '\0');
  put<std::uint64_t>(meta, 0, 1);
  put<std::uint64_t>(meta, 8, tf::payload + meta.size() + index.size() + items.size());
  return tf_item("FLP", "FILE_STF_META", meta) + index + items;
}

} // namespace driftlane::test
