#pragma once

// Codes the strands of one volume, a lane each.

#include "tpc/compress/cluster.hpp"
#include "tpc/compress/volume_model.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {

using RowsView = View<const std::array<float, 4>>;

struct CodedVolume {
  std::vector<std::uint8_t> model;
  std::vector<std::vector<std::uint8_t>> blocks; ///< Their bodies.
};

/// The `n` entries of a sequence from `first` on.
CodedVolume encode_volume(Executor& executor, RowsView rows, const Sequence& sequence, int first, int n,
                          const Manner& manner);

/// A block whose checksum holds.
struct BlockJob {
  std::int64_t body; ///< Its offset in the frame's bytes.
  int body_size;
  int first_cluster, n_clusters; ///< In the output.
};

struct DecodedViews {
  View<Record<Packed>> clusters;
  View<int> runs; ///< Written only if the model `has_runs`.
};

/// Tells for each block whether its strands ended as they should.
std::vector<int> decode_volume(Executor& executor, RowsView rows, const VolumeModel& model,
                               View<const std::uint8_t> bytes, const std::vector<BlockJob>& blocks,
                               const DecodedViews& output);

} // namespace driftlane::DRIFTLANE_BACK_END::compression
