#include "io/page_frame.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace driftlane::io {

void refuse_without_pages(std::span<const Path> files) {
  throw FileError(files.front(), files.size() > 1 ? "neither it nor the files with it have a ZS page of the TPC"
                                                  : "has no ZS page of the TPC");
}

void read_ahead(std::span<const Path> files, const PageFrame& frame) {
  for (auto range = frame.ranges.begin(); range != frame.ranges.end();) {
    const std::uint32_t number = range->file;
    const int file = open(files[number].c_str(), O_RDONLY | O_CLOEXEC); // Reading will tell if this fails.
    for (; range != frame.ranges.end() && range->file == number; ++range)
      posix_fadvise(file, static_cast<off_t>(range->offset), static_cast<off_t>(range->size), POSIX_FADV_WILLNEED);
    if (file >= 0) close(file);
  }
}

LoadedPages::LoadedPages(std::span<const Path> files, const PageFrame& frame)
    : pages_{.first_orbit = frame.first_orbit}, links_(frame.links) {
  std::size_t total = 0;
  for (const PageRange& range : frame.ranges) total += range.size;
  bytes_.reset(new std::byte[total]);

  std::size_t filled = 0;
  auto range = frame.ranges.begin();
  for (std::uint32_t number = 0; number < files.size(); ++number) {
    const std::size_t start = filled;
    std::ifstream file;
    for (; range != frame.ranges.end() && range->file == number; ++range) {
      if (!file.is_open()) file.open(files[number], std::ios::binary);
      file.seekg(static_cast<std::streamoff>(range->offset));
      file.read(reinterpret_cast<char*>(&bytes_[filled]), static_cast<std::streamsize>(range->size));
      if (!file) throw FileError(files[number], "cannot be read at byte " + std::to_string(range->offset));
      ranges_.push_back({filled, range->offset});
      filled += range->size;
    }
    pages_.buffers.emplace_back(bytes_.get() + start, filled - start);
  }
}

tpc::PageFaults LoadedPages::in_files(const tpc::PageFaults& faults) const {
  std::vector<std::uint64_t> offsets(faults.size());
  for (std::size_t row = 0; row < faults.size(); ++row) {
    const std::size_t place = pages_.buffers[faults.buffer[row]].data() - bytes_.get() + faults.offset[row];
    const LoadedRange& range = *std::prev(std::ranges::upper_bound(ranges_, place, {}, &LoadedRange::start));
    offsets[row] = range.file_offset + (place - range.start);
  }
  std::vector buffers(faults.buffer.begin(), faults.buffer.end());
  std::vector crus(faults.cru.begin(), faults.cru.end());
  std::vector causes(faults.cause.begin(), faults.cause.end());
  // A link's only page may be among the damaged ones.
  std::multiset<int> explained;
  for (std::size_t row = 0; row < faults.size(); ++row) {
    if (causes[row] == tpc::PageFault::bad_header || causes[row] == tpc::PageFault::outside_frame)
      explained.insert(crus[row]);
  }
  for (int link = 0; link < tpc::n_links; ++link) {
    if (links_[link] || explained.extract(link / 2)) continue;
    buffers.push_back(0);
    offsets.push_back(0);
    crus.push_back(link / 2);
    causes.push_back(tpc::PageFault::missing_link);
  }
  return {std::move(buffers), std::move(offsets), std::move(crus), std::move(causes)};
}

} // namespace driftlane::io
