#include "pixel/fragments.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>

namespace driftlane::lib {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::size_t max_feds = 256;
constexpr std::size_t frame_word_size = 8;
constexpr int unlisted = -1;

std::uint64_t frame_word(Bytes bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

/// A header or trailer with a wrong marker is taken as the innermost one.
bool announces_another(std::uint64_t word, std::uint64_t marker) { return word >> 60U == marker && (word & 8U) != 0; }

std::optional<Bytes> data_words(Bytes bytes) {
  constexpr std::uint64_t header_marker = 5, trailer_marker = 10, crc_fault = 4;
  if (bytes.size() % frame_word_size != 0 || (frame_word(bytes.last(frame_word_size)) & crc_fault) != 0)
    return std::nullopt;
  for (bool is_header = true; is_header; bytes = bytes.subspan(frame_word_size)) {
    if (bytes.empty()) return std::nullopt;
    is_header = announces_another(frame_word(bytes), header_marker);
  }
  for (bool is_trailer = true; is_trailer; bytes = bytes.first(bytes.size() - frame_word_size)) {
    if (bytes.empty()) return std::nullopt;
    is_trailer = announces_another(frame_word(bytes.last(frame_word_size)), trailer_marker);
  }
  return bytes;
}

std::array<int, max_feds> places_in_list(std::span<const std::uint32_t> feds) {
  std::array<int, max_feds> places{};
  places.fill(unlisted);
  for (int place = 0; const std::uint32_t fed : feds) {
    if (fed - pixel::first_fed >= max_feds || places[fed - pixel::first_fed] != unlisted) {
      throw InputError("FED " + std::to_string(fed) + " in the FED list is repeated, or not from 1200 to 1455");
    }
    places[fed - pixel::first_fed] = place++;
  }
  return places;
}

} // namespace

FragmentIndex index_fragments(std::span<const pixel::RawEvent> events, std::span<const std::uint32_t> feds) {
  const auto places = places_in_list(feds);
  const auto place_of = [&](const FragmentWords& fragment) { return places[fragment.fed]; };
  std::vector<FragmentWords> fragments;
  std::vector<std::uint32_t> dropped_event;
  std::vector<std::uint8_t> dropped_fed;
  for (std::uint32_t event = 0; event < events.size(); ++event) {
    const std::size_t first = fragments.size();
    for (const auto& [id, bytes] : events[event]) {
      const std::uint32_t fed = id - pixel::first_fed;
      if (fed >= max_feds || places[fed] == unlisted || bytes.empty()) continue;
      if (const auto words = data_words(bytes)) {
        fragments.push_back({*words, static_cast<int>(event), static_cast<int>(fed)});
      } else {
        dropped_event.push_back(event);
        dropped_fed.push_back(static_cast<std::uint8_t>(fed));
      }
    }
    const auto own = std::span(fragments).subspan(first);
    if (!std::ranges::is_sorted(own, {}, place_of)) std::ranges::stable_sort(own, {}, place_of);
  }
  return {std::move(fragments), {std::move(dropped_event), std::move(dropped_fed)}};
}

} // namespace driftlane::lib
