#pragma once

#include "tpc/compress/volume.hpp"

#include <driftlane/tpc/compression.hpp>

namespace driftlane::DRIFTLANE_BACK_END::compression {

/// `tpc::TrackClusters`, whose clusters are known to exist.
struct Links {
  View<const std::uint32_t> track, cluster;
  int size;
};

/// Cuts the tracks into chains, and lines them up by the defined order of their first clusters. Any other cluster is a
/// chain of its own. The format does not depend on how this is done.
Sequence line_up(Executor& executor, RowsView rows, const Buffer<Record<Packed>>& clusters, const Links& links,
                 const tpc::CompressorSettings& settings);

} // namespace driftlane::DRIFTLANE_BACK_END::compression
