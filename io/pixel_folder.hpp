#pragma once

// The folder of binary files that pixeltrack-standalone reads; docs/files.md has the layout.

#include "io/files.hpp"

#include <driftlane/pixel/hits.hpp>

#include <functional>
#include <span>
#include <vector>

namespace driftlane::io {

/// The events of a folder's raw.bin, with the bytes that their fragments view.
class PixelEvents {
public:
  explicit PixelEvents(const Path& folder);
  /// Only the whole events in these bytes of the file.
  PixelEvents(const Path& folder, std::size_t offset, std::size_t size);
  /// From bytes in the same layout, which came from the file `source`.
  PixelEvents(const Path& source, std::vector<std::byte> bytes);
  PixelEvents(PixelEvents&&) = default;
  PixelEvents& operator=(PixelEvents&&) = default;

  [[nodiscard]] std::span<const pixel::RawEvent> events() const { return events_; }

private:
  std::vector<std::byte> bytes_;
  std::vector<pixel::RawEvent> events_;
};

/// Checks raw.bin in little memory, and calls `visit` with the bytes that each event takes.
void for_each_pixel_event(const Path& folder, const std::function<void(std::size_t)>& visit);

[[nodiscard]] pixel::Conditions read_pixel_conditions(const Path& folder);

/// Makes the folder if need be. No file is replaced until all are written.
/// Throws `InputError` for a detector that the format cannot describe.
void write_pixel_folder(const Path& folder, std::span<const pixel::RawEvent> events,
                        const pixel::Conditions& conditions);

/// The six files of a folder.
[[nodiscard]] std::vector<Path> pixel_files(const Path& folder);

} // namespace driftlane::io
