#pragma once

#include "app/configuration.hpp"
#include "app/tpc_frame.hpp"

#include <functional>
#include <set>
#include <span>
#include <vector>

namespace driftlane::app {

/// TPC input that has been surveyed, and can now be read one time frame at a time.
struct TpcSource {
  struct Entry {
    std::uint32_t number;
    std::optional<std::uint32_t> first_orbit; ///< Of pages.
    std::function<TpcFrame()> read;
  };

  std::vector<Entry> frames; ///< At least one. Those with no data are missing, and points come in several parts.

  [[nodiscard]] std::set<std::uint32_t> numbers() const;

  /// Throws if there is no such frame.
  void keep_only(std::uint32_t number);
};

/// Page files or time-frame files, but no mixture.
[[nodiscard]] TpcSource page_source(std::span<const Path> files, const Configuration& configuration);

/// The table of digits or clusters, with their labels if it has any, or that of points or tracks.
[[nodiscard]] TpcSource table_source(const io::TableReader& file, Level level);

} // namespace driftlane::app
