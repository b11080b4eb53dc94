#pragma once

#include "vertex/apparatus.hpp"
#include "vertex/v0_cuts.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// Rows of the caller's tables.
struct V0Rows {
  Int collision, neg, pos;
};

/// All that a row of `V0s` is made from.
struct V0 {
  V0Rows rows;
  Int charge;
  Decay decay;
  V0Masses masses;
  Impact neg_impact, pos_impact;
};

struct RefittedV0 {
  V0 v0;
  Int fitted_as; ///< A PDG code; 0 if the fit failed.
  Float sigma_k0s, sigma_lambda, sigma_antilambda;
  Float first_seen; ///< The lower of the daughters' first radii.
};

struct V0Seed {
  V0Rows rows;
  Vec3 vertex;
  Float dca;
};

/// Fits each as the decay whose mass is nearest, and as a conversion if it may be one. Seeds that `are_listed` by the
/// caller have only their rows.
Buffer<Record<RefittedV0>> refit_v0s(Executor& executor, const TrackSource& source, const Carrier& carrier,
                                     const Buffer<Record<V0Seed>>& seeds, bool are_listed);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
