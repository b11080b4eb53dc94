#include "tpc/readout/page_index.hpp"

#include "core/memory.hpp"
#include "tpc/readout/format.hpp"
#include "tpc/readout/pad_map.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>

namespace driftlane::lib::zs {
namespace {

using tpc::PageFault;

constexpr std::size_t word_size = 16;

template <class Header> Header read(Bytes bytes, std::size_t offset, std::size_t size = sizeof(Header)) {
  Header header{};
  std::memcpy(&header, &bytes[offset], size);
  return header;
}

int fee_link(const RawDataHeader& rdh) { return rdh.fee_id % 64; }
int endpoint(const RawDataHeader& rdh) { return rdh.fee_id / 64 % 2; }
int cru(const RawDataHeader& rdh) { return rdh.fee_id / 128; }
int step_to_next(const RawDataHeader& rdh) { return rdh.offset_to_next != 0 ? rdh.offset_to_next : page_size; }

/// O2's in-memory encoder leaves the header size 0.
bool is_plausible(const RawDataHeader& rdh) {
  return (rdh.version == 6 || rdh.version == 7) && (rdh.header_size == rdh_size || rdh.header_size == 0) &&
         rdh.memory_size >= rdh_size && std::cmp_less_equal(rdh.memory_size, step_to_next(rdh)) &&
         step_to_next(rdh) <= page_size;
}

bool is_zero_suppressed(const RawDataHeader& rdh) {
  const int link = fee_link(rdh);
  return rdh.detector_field == zero_suppressed &&
         (link == fee_link_of(2) || link == fee_link_of(3) || link == fee_link_of(4)) &&
         (rdh.link == 0 || rdh.link == 15 || std::cmp_equal(rdh.link, link));
}

[[gnu::always_inline]] inline std::optional<RawDataHeader> plausible_header(Bytes buffer, std::size_t offset) {
  if (offset + rdh_size > buffer.size()) return std::nullopt;
  const auto rdh = read<RawDataHeader>(buffer, offset);
  return is_plausible(rdh) ? std::optional(rdh) : std::nullopt;
}

/// Where the chain is broken: the first ZS page from `offset` on, or the buffer's end. Pages start on 16-byte words.
std::size_t next_sound_page(Bytes buffer, std::size_t offset) {
  for (; offset < buffer.size(); offset += word_size) {
    if (const auto rdh = plausible_header(buffer, offset); rdh && is_zero_suppressed(*rdh)) return offset;
  }
  return buffer.size();
}

[[noreturn]] void refuse_foreign(std::uint32_t buffer) {
  throw tpc::PageChainError("these are not TPC pages: no RDH of version 6 or 7", buffer);
}

[[noreturn]] void refuse_truncated(const PagePlace& place, std::size_t left) {
  throw tpc::PageChainError("truncated: the page at byte " + std::to_string(place.offset) + " breaks off after " +
                                std::to_string(left) + " bytes",
                            place.buffer);
}

/// Tells whether the buffer has any page, ZS or not.
template <class OnPage, class OnDamage>
bool follow_chain(Bytes buffer, std::uint32_t number, const OnPage& on_page, const OnDamage& on_damage) {
  bool has_pages = false;
  for (std::size_t offset = 0; offset < buffer.size();) {
    const std::size_t left = buffer.size() - offset;
    if (left < rdh_size && has_pages) refuse_truncated({number, offset}, left);
    const PagePlace place{number, offset, left < rdh_size ? 0 : cru(read<RawDataHeader>(buffer, offset))};
    const auto rdh = plausible_header(buffer, offset);
    if (!rdh) {
      on_damage(place);
      offset = next_sound_page(buffer, offset + word_size);
      continue;
    }
    has_pages = true;
    // Most pages are full, so this is where a later header probably is.
    __builtin_prefetch(&buffer[std::min(offset + std::size_t{6} * step_to_next(*rdh), buffer.size() - 1)]);
    std::size_t next = offset + step_to_next(*rdh);
    // A page that starts right where this one ends is the next, whatever the offset says.
    if (const auto adjacent = plausible_header(buffer, offset + rdh->memory_size);
        adjacent && is_zero_suppressed(*adjacent))
      next = offset + rdh->memory_size;
    if (next != buffer.size() && left != rdh->memory_size && !plausible_header(buffer, next)) {
      // Either the next header is damaged, or this one's offset to it. Then there is a page sooner.
      const std::size_t sooner = next_sound_page(buffer.first(std::min(next, buffer.size())),
                                                 offset + rdh->memory_size / word_size * word_size);
      if (sooner < std::min(next, buffer.size())) next = sooner;
      if (next > buffer.size()) refuse_truncated(place, left);
    }
    if (is_zero_suppressed(*rdh)) on_page(FoundPage{place, *rdh, buffer.subspan(offset, rdh->memory_size)});
    offset = next;
  }
  return has_pages;
}

tpc::PageHeader header_of(const FoundPage& page) { return {page.place.offset, page.rdh.orbit, page.rdh.fee_id / 64}; }

std::uint32_t first_orbit_of(const std::vector<FoundPage>& found) {
  tpc::OrbitCensus census;
  for (const FoundPage& page : found) census.add(header_of(page));
  return census.first_orbit();
}

/// None if the ZS header is unsound. A page whose last block goes on is marked as having lost it.
std::optional<PageLayout> layout_of(const FoundPage& page, int orbit) {
  const int link = fee_link(page.rdh);
  const int size = page.rdh.memory_size;
  const int header_size = link == fee_link_of(2) ? short_header_size : long_header_size;
  if (size < rdh_size + header_size) return std::nullopt;
  const auto header = read<ZsHeader>(page.bytes, link == fee_link_of(4) ? size - header_size : rdh_size, header_size);
  if (header.version < 1 || header.version > 4 || fee_link_of(header.version) != link) return std::nullopt;
  if (std::cmp_not_equal(header.cru, page.place.cru) || header.cru >= n_crus) return std::nullopt;
  if (header.n_samples > max_samples_per_page || (header.version > 2 && header.magic != header_magic)) {
    return std::nullopt;
  }

  PageLayout layout{.version = header.version,
                    .cru = header.cru,
                    .endpoint = endpoint(page.rdh),
                    .first_bc = orbit * bc_per_orbit + header.time_offset,
                    .begin = rdh_size + header_size,
                    .end = size,
                    .n_blocks = header.version > 2 ? header.n_blocks : header.span,
                    .n_samples = header.n_samples};
  if (header.version == 3) layout.begin += 16 * header.data_offset;
  if (header.version == 4) {
    layout.first_bc = orbit * bc_per_orbit;
    layout.begin = header.data_offset;
    layout.end = size - header_size - ((header.flags & has_trigger_word) != 0 ? trigger_word_size : 0);
    layout.lost_last_block = (header.flags & continues_on_next_page) != 0 && layout.n_blocks > 0;
    layout.n_blocks -= layout.lost_last_block ? 1 : 0;
  }
  const bool has_blocks = layout.n_blocks > 0 || layout.lost_last_block;
  if (layout.end < rdh_size || (has_blocks && (layout.begin < rdh_size || layout.begin > layout.end))) {
    return std::nullopt;
  }
  // Room for the claimed samples is made before they are seen, so a claim must be possible.
  const int most_bytes = layout.end - rdh_size + (layout.lost_last_block ? max_block_bytes : 0);
  return layout.n_samples * sample_bits(layout.version) <= 8 * most_bytes ? std::optional(layout) : std::nullopt;
}

/// Its orbit in the frame, and its entries.
using Trigger = std::pair<std::uint32_t, std::array<std::uint16_t, 8>>;

tpc::Triggers trigger_table(const std::set<Trigger>& triggers, std::uint32_t first_orbit) {
  std::vector<Trigger::first_type> orbits;
  std::vector<Trigger::second_type> words;
  for (const auto& [orbit, entries] : triggers) {
    orbits.push_back(first_orbit + orbit);
    words.push_back(entries);
  }
  return {std::move(orbits), std::move(words)};
}

bool follows(const RawDataHeader& next, const RawDataHeader& page) {
  return next.fee_id == page.fee_id && next.orbit == page.orbit &&
         next.page_counter == static_cast<std::uint16_t>(page.page_counter + 1);
}

/// Where a heartbeat frame's counters pass 65535, those from 0 on come last.
void unwrap_page_counters(std::vector<FoundPage>& sorted) {
  for (auto begin = sorted.begin(); begin != sorted.end();) {
    const auto end = std::find_if(begin, sorted.end(), [&](const FoundPage& page) {
      return page.rdh.fee_id != begin->rdh.fee_id || page.rdh.orbit != begin->rdh.orbit;
    });
    if (follows(begin->rdh, (end - 1)->rdh)) {
      std::rotate(
          begin, std::partition_point(begin, end, [](const FoundPage& page) { return page.rdh.page_counter < 0x8000; }),
          end);
    }
    begin = end;
  }
}

/// Whether pages of their link are missing between two that follow each other in the sorted list.
bool has_gap(const RawDataHeader& page, const RawDataHeader& next) {
  if (next.orbit == page.orbit) return next.page_counter != page.page_counter && !follows(next, page);
  // A link may be silent for some orbits, and files that were joined start counting anew.
  return next.orbit - page.orbit > 1 && page.stop != 0 && next.packet_counter != 0 &&
         next.packet_counter != static_cast<std::uint8_t>(page.packet_counter + 1);
}

/// The pages that are next to missing ones.
std::vector<PagePlace> find_gaps(std::span<const FoundPage> sorted, std::uint32_t first_orbit) {
  // O2's in-memory encoder sets no stop bit, and does not always start an orbit's pages at 0.
  const bool are_ends_marked = std::ranges::any_of(sorted, [](const FoundPage& page) { return page.rdh.stop != 0; });
  std::vector<PagePlace> gaps;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const RawDataHeader& page = sorted[i].rdh;
    const auto of_same_link = [&](std::size_t other) {
      return other < sorted.size() && sorted[other].rdh.fee_id == page.fee_id ? &sorted[other].rdh : nullptr;
    };
    const RawDataHeader *const before = of_same_link(i - 1), *const after = of_same_link(i + 1);
    const bool opens = before == nullptr || before->orbit != page.orbit;
    const bool closes = after == nullptr || after->orbit != page.orbit;
    const bool lacks_end = are_ends_marked && ((opens && page.page_counter != 0) || (closes && page.stop == 0));
    const bool is_in_frame = page.orbit - first_orbit <= orbits_per_frame;
    const bool lacks_next = after != nullptr && after->orbit - first_orbit <= orbits_per_frame && has_gap(page, *after);
    if (is_in_frame && (lacks_end || lacks_next)) gaps.push_back(sorted[i].place);
  }
  return gaps;
}

/// A page that is damaged leaves a gap in its CRU, and so does one that a block goes on in. Those are told once.
void add_unexplained(std::span<const PagePlace> gaps, PageIndex& index) {
  if (gaps.empty()) return;
  std::map<int, int> n_explained;
  for (const DamagedPage& page : index.damaged) ++n_explained[page.place.cru];
  for (const IndexedPage& page : index.pages) n_explained[page.place.cru] += page.layout.lost_last_block ? 1 : 0;
  for (const PagePlace& place : gaps) {
    if (n_explained[place.cru]-- <= 0) index.damaged.push_back({place, PageFault::missing_page});
  }
}

} // namespace

void index_pages(const tpc::Pages& pages, PageIndex& index) {
  std::vector<FoundPage>& found = index.found;
  found.clear();
  index.pages.clear();
  index.damaged.clear();
  bool has_pages = false;
  for (std::uint32_t buffer = 0; buffer < pages.buffers.size(); ++buffer) {
    has_pages |= follow_chain(
        pages.buffers[buffer], buffer, [&](const FoundPage& page) { found.push_back(page); },
        [&](const PagePlace& place) { index.damaged.push_back({place, PageFault::bad_header}); });
  }
  if (!has_pages && !index.damaged.empty()) refuse_foreign(index.damaged.front().place.buffer);
  const std::uint32_t first_orbit = pages.first_orbit ? *pages.first_orbit : first_orbit_of(found);

  const auto sort_key = [&](const FoundPage& page) {
    return std::tuple(page.rdh.fee_id / 64, page.rdh.orbit - first_orbit, page.rdh.page_counter);
  };
  if (!std::ranges::is_sorted(found, {}, sort_key)) std::ranges::stable_sort(found, {}, sort_key);
  unwrap_page_counters(found);
  const std::vector<PagePlace> gaps = find_gaps(found, first_orbit);
  std::erase_if(found, [](const FoundPage& page) { return page.rdh.memory_size == rdh_size; });

  std::set<Trigger> triggers;
  const FoundPage* previous = nullptr;
  for (const FoundPage& page : found) {
    __builtin_prefetch(&found[std::min<std::size_t>(&page - found.data() + 8, found.size() - 1)].bytes.back());
    const std::uint32_t orbit = page.rdh.orbit - first_orbit;
    const auto layout = orbit <= orbits_per_frame ? layout_of(page, static_cast<int>(orbit)) : std::nullopt;
    if (!layout) {
      index.damaged.push_back(
          {page.place, orbit <= orbits_per_frame ? PageFault::bad_header : PageFault::outside_frame});
      continue;
    }
    if (previous != nullptr && index.pages.back().layout.lost_last_block && follows(page.rdh, previous->rdh)) {
      PageLayout& before = index.pages.back().layout;
      before.lost_last_block = false;
      before.n_blocks += 1;
      before.rest_size = std::min((layout->n_blocks > 0 ? layout->begin : layout->end) - rdh_size, max_block_bytes);
    }
    index.pages.push_back({page.place, *layout});
    previous = &page;
    if (layout->version == 4 && layout->end + long_header_size < page.rdh.memory_size) {
      const auto entries = read<Trigger::second_type>(page.bytes, layout->end);
      if ((entries[0] & trigger_is_valid) != 0) triggers.emplace(orbit, entries);
    }
  }
  add_unexplained(gaps, index);
  index.triggers = trigger_table(triggers, first_orbit);
}

tpc::PageFaults fault_table(std::vector<DamagedPage> damaged) {
  std::ranges::sort(damaged, {},
                    [](const DamagedPage& page) { return std::tuple(page.place.buffer, page.place.offset); });
  std::vector<std::uint32_t> buffer;
  std::vector<std::uint64_t> offset;
  std::vector<std::uint16_t> cru;
  std::vector<PageFault> cause;
  for (const DamagedPage& page : damaged) {
    buffer.push_back(page.place.buffer);
    offset.push_back(page.place.offset);
    cru.push_back(static_cast<std::uint16_t>(page.place.cru));
    cause.push_back(page.cause);
  }
  return {std::move(buffer), std::move(offset), std::move(cru), std::move(cause)};
}

} // namespace driftlane::lib::zs

void driftlane::tpc::for_each_page(std::span<const std::byte> buffer,
                                   const std::function<void(const PageHeader&)>& visit) {
  const auto on_page = [&](const auto& page) { visit(lib::zs::header_of(page)); };
  if (!lib::zs::follow_chain(buffer, 0, on_page, [](const auto& /*damaged*/) {}) && !buffer.empty())
    lib::zs::refuse_foreign(0);
}

std::string_view driftlane::tpc::describe(PageFault fault) {
  switch (fault) {
  case PageFault::bad_header: return "its header is damaged";
  case PageFault::outside_frame: return "it lies outside the time frame";
  case PageFault::overrun: return "its data overruns its size";
  case PageFault::bad_address: return "it names a FEC, row or pad that does not exist";
  case PageFault::wrong_count: return "its number of samples is not its header's";
  case PageFault::lost_continuation: return "its last block goes on in a missing page, so that block is left out";
  case PageFault::missing_page: return "a page next to it is missing";
  case PageFault::missing_link: return "one of its links has no page in this time frame";
  }
  return "unknown fault";
}
