#pragma once

#include "app/commands.hpp"
#include "io/pixel_folder.hpp"
#include "io/pixel_tables.hpp"

#include <functional>
#include <optional>

namespace driftlane::app {

/// Consecutive events on their way from the input to the output.
struct PixelBatch {
  std::size_t first_event = 0;
  std::size_t first_digi = 0; ///< In a table of them.
  std::optional<io::PixelEvents> raw;
  pixel::FoundDigis digis;
  pixel::FoundHits hits;
};

struct PixelSource {
  std::size_t n_events = 0;
  std::size_t n_batches = 0; ///< At least 1.
  std::function<PixelBatch(std::size_t)> read;
};

/// The root attribute that counts the events, of which the last may be empty.
inline constexpr const char* n_events_attribute = "n_events";

/// A batch ends with the event that takes it past `batch_size` words or digis.
[[nodiscard]] PixelSource folder_source(const Path& folder, std::size_t batch_size);
[[nodiscard]] PixelSource digi_source(const io::TableReader& file, bool are_calibrated, std::size_t batch_size);

} // namespace driftlane::app
