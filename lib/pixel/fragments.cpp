#include "pixel/fragments.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>

namespace driftlane::lib {
namespace {

constexpr std::size_t max_feds = 256;
constexpr std::size_t frame_word_size = 8;
constexpr int unlisted = -1;
constexpr std::uint64_t header_marker = 5, trailer_marker = 10, crc_bit = 4;

/// CMS's error numbers.
constexpr std::uint8_t wrong_source = 32, wrong_trailer = 33, wrong_length = 34, crc_fault = 39;

std::uint64_t frame_word(Bytes bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

/// A header or trailer with a wrong marker is taken as the innermost one.
bool announces_another(std::uint64_t word, std::uint64_t marker) { return word >> 60U == marker && (word & 8U) != 0; }

std::optional<Bytes> data_words(Bytes bytes) {
  if (bytes.size() % frame_word_size != 0) return std::nullopt;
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

/// Gives the fragment's data words, unless it is dropped, and calls `report(type, is_dropped)` for each fault.
template <class Report> std::optional<Bytes> open(const pixel::Fragment& fragment, const Report& report) {
  if (reinterpret_cast<std::uintptr_t>(fragment.bytes.data()) % sizeof(std::uint32_t) != 0)
    throw InputError("the fragment of FED " + std::to_string(fragment.fed) + " is not aligned as a 32-bit word");
  const auto words = data_words(fragment.bytes);
  const std::uint64_t trailer = words ? frame_word(fragment.bytes.last(frame_word_size)) : 0;
  if (!words || (trailer & crc_bit) != 0) {
    report(words ? crc_fault : wrong_length, true);
    return std::nullopt;
  }
  if ((frame_word(fragment.bytes) >> 8U & 0xFFFU) != fragment.fed) report(wrong_source, false);
  if (trailer >> 60U != trailer_marker) report(wrong_trailer, false);
  if ((trailer >> 32U & 0xFFFFFFU) * frame_word_size != fragment.bytes.size()) report(wrong_length, false);
  return words;
}

} // namespace

pixel::FragmentErrors FragmentIndex::read(std::span<const pixel::RawEvent> events,
                                          std::span<const std::uint32_t> feds) {
  const auto places = places_in_list(feds);
  words_.clear();
  origins_.clear();
  std::vector<std::uint32_t> faulty_event;
  std::vector<std::uint8_t> faulty_fed, types, are_dropped;
  for (std::uint32_t event = 0; event < events.size(); ++event) {
    order_.clear();
    for (std::size_t i = 0; i < events[event].size(); ++i) {
      const auto& [id, bytes] = events[event][i];
      const std::uint32_t fed = id - pixel::first_fed;
      if (fed < max_feds && places[fed] != unlisted && !bytes.empty()) order_.emplace_back(places[fed], i);
    }
    if (!std::ranges::is_sorted(order_)) std::ranges::sort(order_);
    for (const auto& [place, i] : order_) {
      const auto fed = static_cast<std::uint8_t>(events[event][i].fed - pixel::first_fed);
      const auto words = open(events[event][i], [&](std::uint8_t type, bool is_dropped) {
        faulty_event.push_back(event);
        faulty_fed.push_back(fed);
        types.push_back(type);
        are_dropped.push_back(is_dropped ? 1 : 0);
      });
      if (!words || words->empty()) continue;
      words_.push_back(*words);
      origins_.push_back({static_cast<int>(event), fed});
    }
  }
  if (types.empty()) return {};
  return {std::move(faulty_event), std::move(faulty_fed), std::move(types), std::move(are_dropped)};
}

} // namespace driftlane::lib
