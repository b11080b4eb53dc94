#pragma once

// Fits the curve of dE/dx to a sample of tracks whose species are unknown.

#include <driftlane/dedx.hpp>

#include <array>
#include <span>

namespace driftlane::lib {

/// A track, as the fit sees it. Its species is one of the common ones: electron, pion, kaon, proton and deuteron.
struct DedxSample {
  static constexpr int n_species = 5, pion = 1;

  float log_p, log_dedx;
  float weight; ///< Its clusters over 100.
  /// For each species, the logarithm of Bethe's curve below and above its minimum. One of the two is 0.
  std::array<std::array<float, 2>, n_species> log_bethe;
};

/// With a value for all that is `unstated`.
DedxSettings fit_dedx_curve(std::span<const DedxSample> samples, const DedxSettings& given);

} // namespace driftlane::lib
