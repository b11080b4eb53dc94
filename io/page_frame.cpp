#include "io/page_frame.hpp"

#include <algorithm>
#include <fstream>

namespace driftlane::io {

LoadedPages::LoadedPages(std::span<const Path> files, const PageFrame& frame)
    : pages_{.first_orbit = frame.first_orbit} {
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

tpc::PageFaults LoadedPages::in_files(tpc::PageFaults faults) const {
  std::vector<std::uint64_t> offsets(faults.size());
  for (std::size_t row = 0; row < faults.size(); ++row) {
    const std::size_t place = pages_.buffers[faults.buffer[row]].data() - bytes_.get() + faults.offset[row];
    const LoadedRange& range = *std::prev(std::ranges::upper_bound(ranges_, place, {}, &LoadedRange::start));
    offsets[row] = range.file_offset + (place - range.start);
  }
  faults.offset = std::move(offsets);
  return faults;
}

} // namespace driftlane::io
