#pragma once

#include "core/memory.hpp"
#include "tpc/readout/format.hpp"

#include <driftlane/tpc/pages.hpp>

#include <cstdint>
#include <vector>

namespace driftlane::lib::zs {

/// The largest version 4 block: 15 full FECs.
inline constexpr int max_block_samples = 15 * 80;
inline constexpr int max_block_bytes = 2 + 15 * 12 + max_block_samples * 12 / 8;

/// No page holds more, even with a last block that goes on in the next.
inline constexpr int max_samples_per_page = 6656;

struct PagePlace {
  std::uint32_t buffer;
  std::uint64_t offset;
  int cru;
};

/// What the decoder needs to know of a page. Positions are bytes from the page's start.
struct PageLayout {
  int version;
  int cru;
  int endpoint;
  int first_bc; ///< What the blocks' bunch crossings count from, since the start of the frame.
  int begin;    ///< Of the first block.
  int end;      ///< Of the payload.
  int n_blocks;
  int n_samples;
  bool lost_last_block; ///< Then `n_blocks` leaves it out, while `n_samples` does not.
  int rest_size;        ///< Bytes of the following page's payload that the last block may use.
};

struct IndexedPage {
  PagePlace place;
  PageLayout layout;
};

struct DamagedPage {
  PagePlace place;
  tpc::PageFault cause;
};

struct FoundPage {
  PagePlace place;
  RawDataHeader rdh;
  Bytes bytes;
};

/// A stage keeps one for its memory: a sparse frame has so many pages that new memory would cost as much as reading
/// them.
struct PageIndex {
  std::vector<FoundPage> found; ///< Only while it is being made.
  /// The ZS pages with a payload and sound headers, by CRU, endpoint, orbit and page counter.
  std::vector<IndexedPage> pages;
  std::vector<DamagedPage> damaged;
  tpc::Triggers triggers;
};

/// Reads the headers of all pages, and none of their payload.
void index_pages(const tpc::Pages& pages, PageIndex& index);

tpc::PageFaults fault_table(std::vector<DamagedPage> damaged);

} // namespace driftlane::lib::zs
