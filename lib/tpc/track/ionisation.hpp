#pragma once

#include "tpc/track/refit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// For each chain: the mean of the lowest 60% of its clusters' charges, each scaled to a path of 1 cm; 0 if it has no
/// cluster that is whole, and whose path is known.
Buffer<float> measure_ionisation(Executor& executor, const Hits& hits, const Chains& chains, const InwardFits& fits);

/// For each chain, in GeV: a pion's, unless an electron, kaon, proton or deuteron explains its dE/dx better. `minimum`
/// is that of minimum ionisation, or 0.
Buffer<float> estimate_masses(Executor& executor, const InwardFits& fits, const Buffer<float>& dedx, float minimum);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
