#pragma once

#include "tpc/cluster/slices.hpp"

#include <driftlane/tpc/clusters.hpp>

namespace driftlane::DRIFTLANE_BACK_END {

/// By CRU, then cell: 1 for a pad that is too busy in the first fragment to seed clusters, else 0.
Buffer<std::uint8_t> find_noisy_pads(Executor& executor, const PadTables& pads, const Samples& samples,
                                     const Runs& slices, const tpc::ClusterSettings& settings);

} // namespace driftlane::DRIFTLANE_BACK_END
