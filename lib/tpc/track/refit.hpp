#pragma once

// The final fits of the chains: along their flight for the outer parameters, then against it for the inner ones.

#include "tpc/track/attach.hpp"
#include "tpc/track/chains.hpp"
#include "tpc/track/fit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

struct OutwardFits {
  Buffer<Record<Fit>> fits;
  Buffer<std::uint8_t> is_suspect; ///< For each entry: the hits before it do not vouch for it.
  Intervals intervals;             ///< Of the chains that are soft enough to curl.
};

OutwardFits fit_outwards(Executor& executor, const Context& context, const Chains& chains);

/// A hit's distance from the fit that comes to it, and the variance of that; 0 if the fit has too few hits to tell.
struct Residual {
  Across distance, variance;
};

struct InwardFits {
  static constexpr int outlier = -1, unknown_path = 0;
  static constexpr float units_per_cm = 256;

  Buffer<Record<Fit>> fits;           ///< They head away from the hits.
  Buffer<int> paths;                  ///< For each entry: the length of track over its row, or one of the above.
  Buffer<Record<Residual>> residuals; ///< For each entry, if the settings ask for them.
};

/// An outlier is a suspect that the hits after it do not vouch for either.
InwardFits fit_inwards(Executor& executor, const Context& context, const Chains& chains, const OutwardFits& outward);

/// Those two take every track for a pion. This does both again for the chains that have another mass.
void refit_with_masses(Executor& executor, const Context& context, const Chains& chains, const Buffer<float>& masses,
                       const OutwardFits& outward, const InwardFits& inward);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
