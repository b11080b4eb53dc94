#pragma once

#include "app/configuration.hpp"
#include "app/tpc_frame.hpp"

#include <functional>
#include <span>

namespace driftlane::app {

/// TPC input that has been surveyed, and can now be read one time frame at a time.
struct TpcSource {
  std::size_t n_frames; ///< At least one.
  /// Takes a count from 0, which is not the frame's number if frames are missing.
  std::function<TpcFrame(std::size_t)> read;
  std::optional<std::uint32_t> first_orbit; ///< Of the first frame of pages.
};

/// Page files or time-frame files, but no mixture.
[[nodiscard]] TpcSource page_source(std::span<const Path> files, const Configuration& configuration);

/// The table of digits or clusters, with their labels if it has any, or that of tracks.
[[nodiscard]] TpcSource table_source(const io::TableReader& file, Level level);

} // namespace driftlane::app
