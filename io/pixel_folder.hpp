#pragma once

// The folder of binary files that pixeltrack-standalone reads; docs/files.md has the layout.

#include "io/files.hpp"

#include <driftlane/pixel/hits.hpp>

#include <span>
#include <vector>

namespace driftlane::io {

/// The events of a folder's raw.bin, with the bytes that their fragments view.
class PixelEvents {
public:
  explicit PixelEvents(const Path& folder);
  PixelEvents(PixelEvents&&) = default;
  PixelEvents& operator=(PixelEvents&&) = default;

  [[nodiscard]] std::span<const pixel::RawEvent> events() const { return events_; }

private:
  std::vector<std::byte> bytes_;
  std::vector<pixel::RawEvent> events_;
};

[[nodiscard]] pixel::Conditions read_pixel_conditions(const Path& folder);

/// Makes the folder if need be. No file is replaced until all are written.
/// Throws `InputError` for a detector that the format cannot describe.
void write_pixel_folder(const Path& folder, std::span<const pixel::RawEvent> events,
                        const pixel::Conditions& conditions);

/// The six files of a folder.
[[nodiscard]] std::vector<Path> pixel_files(const Path& folder);

} // namespace driftlane::io
