#pragma once

#include "sim/tpc.hpp"
#include "sim/tpc_drift.hpp"

namespace driftlane::sim {

/// Samples the clouds, adds noise and suppresses zeros: fills the frame's digits and their labels. The rows that
/// its conditions call dead get none.
void read_out(Clouds clouds, const TpcSettings& settings, Random& random, TpcFrame& frame);

} // namespace driftlane::sim
