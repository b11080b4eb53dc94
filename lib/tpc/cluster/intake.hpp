#pragma once

// What happens to digits before the cluster finder sees them: checks, the threshold, gains and the frame's end.

#include "tpc/readout/samples.hpp"

#include <driftlane/tpc/conditions.hpp>

namespace driftlane::DRIFTLANE_BACK_END::clustering {

using namespace readout;

/// Factors on the charge.
class GainFactors {
public:
  /// Throws `InputError` for a map that has the wrong length or a NaN.
  GainFactors(Executor& executor, const PadTables& pads, const tpc::PadGains& map);

  struct Views {
    View<const float> factors; ///< By CRU, then cell.
    bool are_all_one;

    /// In the units of `Samples`.
    [[nodiscard]] Int charge(Float adc, Int cru, Int cell, Mask mask) const {
      constexpr float most = (1 << Samples::charge_bits) - 1;
      if (!are_all_one) adc = adc * gather(factors, cru * cells_per_region + cell, mask);
      return truncate(clamp(adc * float{Samples::charge_per_adc}, 0.0F, most));
    }
  };
  [[nodiscard]] Views views() const { return {factors_.view(), factors_.size() == 0}; }

private:
  Buffer<float> factors_;
};

/// A table of digits, to be taken in in portions.
class DigitPortions {
public:
  /// Throws `InputError` for a digit outside the detector or the longest time frame, or whose charge is NaN.
  DigitPortions(Executor& executor, const PadTables& pads, const tpc::Digits& digits);

  /// Their elements are rows of the table. Unless those come by sector, they are all one portion.
  [[nodiscard]] const std::vector<Portion>& portions() const { return portions_; }

  /// A sample for each row; those below the threshold are void.
  [[nodiscard]] Samples take_in(Executor& executor, const Portion& portion, const GainFactors& gains,
                                float threshold) const;

private:
  DigitViews<std::add_const_t> digits_;
  View<const int> rows_;
  std::vector<Portion> portions_;
};

/// For samples from pages, whose charges are still exact.
void apply_gains(Executor& executor, const Samples& samples, const GainFactors& gains);

/// Makes the samples from time bin `end` on void, and gives their number.
int void_late_samples(Executor& executor, const Samples& samples, int end);

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
