#pragma once

// A time frame of TPC pages: where it lies in its files, and its bytes in memory.

#include "io/catalogue.hpp"
#include "io/files.hpp"

#include <driftlane/tpc/pages.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace driftlane::io {

/// Whole pages that follow each other in a file.
struct PageRange {
  std::uint32_t file; ///< Its place among the files.
  std::size_t offset;
  std::size_t size;
};

struct PageFrame {
  std::uint32_t number = 0;
  std::uint32_t first_orbit = 0;
  std::vector<PageRange> ranges; ///< By file and offset.
  tpc::LinkSet links;            ///< Those that have a page of it.
  std::uint32_t run = TimeFrames::unknown, counter = TimeFrames::unknown;
  std::uint32_t orbits = 0; ///< With the next, as in `TimeFrames`.
  bool is_followed = false;
};

[[noreturn]] void refuse_without_pages(std::span<const Path> files);

/// Asks the system to fetch a frame into its cache meanwhile.
void read_ahead(std::span<const Path> files, const PageFrame& frame);

/// A frame's pages in memory: a buffer for each file, with its ranges joined. So a damaged header in
/// a short range costs no more than it does in the middle of a file.
class LoadedPages {
public:
  LoadedPages() = default;
  LoadedPages(std::span<const Path> files, const PageFrame& frame);

  [[nodiscard]] const tpc::Pages& pages() const { return pages_; }

  /// Turns the offsets of faults in these pages into offsets in their files, and adds a fault for each missing link.
  [[nodiscard]] tpc::PageFaults in_files(const tpc::PageFaults& faults) const;

private:
  struct LoadedRange {
    std::size_t start; ///< In `bytes_`.
    std::size_t file_offset;
  };

  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would first fill gigabytes with zeros.
  std::unique_ptr<std::byte[]> bytes_;
  std::vector<LoadedRange> ranges_;
  tpc::Pages pages_;
  tpc::LinkSet links_;
};

} // namespace driftlane::io
