#pragma once

#include "tpc/track/refit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// For each chain: the mean of the lowest 60% of its clusters' charges, each scaled to a path of 1 cm; 0 if it has no
/// cluster that is whole, and whose path is known.
void measure_ionisation(Executor& executor, const Hits& hits, const Chains& chains, const InwardFits& fits,
                        View<float> dedx);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
