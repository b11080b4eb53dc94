#pragma once

#include "io/page_frame.hpp"
#include "io/tables.hpp"

#include <driftlane/cascade.hpp>
#include <driftlane/tpc/clusters.hpp>

#include <cstdint>
#include <optional>

namespace driftlane::app {

/// The forms that TPC data take along the chain. Points stand in for clusters, and no stage makes them.
enum class Level : std::uint8_t { pages, digits, clusters, points, tracks, v0s, cascades };

/// Where a run starts and ends.
struct Levels {
  Level start, end;
  bool is_triggered = false; ///< The input is points, or their tracks.

  [[nodiscard]] bool makes(Level level) const { return start < level && level <= end; }
};

/// One time frame on its way from the input to the output. Each step fills in what it makes and drops what it used up.
struct TpcFrame {
  io::FramePlace place;
  std::optional<Collisions> collisions; ///< None until they are read, or found from the tracks.

  io::LoadedPages pages;
  tpc::Digits digits;
  std::optional<tpc::DigitLabels> digit_labels;
  tpc::Clusters clusters;
  std::optional<tpc::ClusterLabels> cluster_labels;
  tpc::Points points;
  tpc::FoundTracks tracks;
  FoundV0s v0s;
  FoundCascades cascades;

  tpc::PageFaults faults; ///< With offsets in their files.
  tpc::Triggers triggers;
  std::size_t n_late_digits = 0;
};

} // namespace driftlane::app
