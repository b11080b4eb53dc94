#pragma once

#include "vertex/apparatus.hpp"
#include "vertex/cascade_cuts.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// Rows of the caller's tables.
struct CascadeRows {
  Int v0, bachelor;
};

/// All that a row of `Cascades` is made from.
struct Cascade {
  CascadeRows rows;
  Int charge;
  CascadeDecay decay;
  Mat3 cov;
  Float dca;
  CascadeMasses masses;
  Impact bachelor_impact;
};

struct RefittedCascade {
  Cascade cascade;
  Int has_worked;
  Float chi2, sigma_xi, sigma_omega;
};

struct CascadeSeed {
  CascadeRows rows;
  Vec3 vertex;
  Float dca;
};

/// Fits each V0 anew as a Lambda of the right mass, and then with its bachelor as the nearer of Xi and Omega. Seeds
/// that `are_listed` by the caller have only their rows.
Buffer<Record<RefittedCascade>> refit_cascades(Executor& executor, const TrackSource& source, const V0Reader& v0s,
                                               const Carrier& carrier, const Buffer<Record<CascadeSeed>>& seeds,
                                               bool are_listed);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
