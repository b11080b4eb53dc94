#pragma once

// What matter does to a track. Energies are in GeV.

#include "track/trajectory.hpp"

#include <driftlane/masses.hpp>

namespace driftlane::DRIFTLANE_BACK_END::track {

struct Species {
  Float mass;
  Float charge = 1.0F; ///< Without its sign, in e.

  /// A track's `q_pt` tells its momentum over its charge, and this goes with that.
  [[nodiscard]] Float mass_per_charge() const { return mass / max(charge, 1.0F); }
};

/// A stretch of matter.
struct Matter {
  Float thickness; ///< In radiation lengths.
  Float loss;      ///< At minimum ionisation.
};

inline constexpr float highland_energy = 0.0136F;
inline constexpr float least_ionising = 3.5F; ///< beta gamma

/// Bethe's formula over its minimum, for a mean excitation of 340 eV. The density effect ends its rise at 1.6, as in a
/// TPC's gas. Down to beta gamma = 0.1, gases, silicon and plastics follow it within about 10%.
inline Float relative_ionisation(Float per_beta_gamma2) {
  constexpr float log_of_excitation = 8, saturation = 7.7e-5F, at_minimum = 10.36F, slowest = 0.05F;
  const Float x = min(per_beta_gamma2, 1 / (slowest * slowest));
  return fma(x + 1.0F, log_of_excitation - logarithm(x + saturation), -1.0F) * (1 / at_minimum);
}

/// Adds multiple scattering and the straggling of the energy loss, for `path` times some matter. The angle is that of
/// Highland, Nucl. Instrum. Meth. 129 (1975) 497, without its logarithm, so that steps add up.
template <Planes Kept = Planes::coupled>
void add_scattering(Trajectory& track, const Matter& matter, Float path, Float per_p2, Float per_beta2) {
  constexpr float straggling_energy = 1.9e-4F; // The variance of the loss over its mean.
  const Float secant2 = fma(track.tgl, track.tgl, 1.0F), weight = path * per_p2 * per_beta2;
  const Float angle2 = (highland_energy * highland_energy * matter.thickness) * weight;
  const Float straggling = (straggling_energy * matter.loss) * weight * per_beta2 * square(track.q_pt);
  const Float q_pt_by_angle = track.tgl * track.q_pt;

  using P = Parameter;
  Covariance& cov = track.cov;
  cov(P::phi, P::phi) = fma(angle2, secant2, cov(P::phi, P::phi));
  cov(P::tgl, P::tgl) = fma(angle2, square(secant2), cov(P::tgl, P::tgl));
  if constexpr (Kept == Planes::coupled)
    cov(P::q_pt, P::tgl) = fma(angle2, secant2 * q_pt_by_angle, cov(P::q_pt, P::tgl));
  cov(P::q_pt, P::q_pt) = cov(P::q_pt, P::q_pt) + fma(angle2, square(q_pt_by_angle), straggling);
}

/// The mean energy loss in matter that takes `least_loss` at minimum ionisation. That is negative against the flight.
class Slowing {
public:
  /// `per_p` is the charge over the momentum, without its sign.
  Slowing(Float per_p, const Species& species, Float least_loss) {
    // In units of the momentum.
    const Float mass = species.mass_per_charge() * per_p, energy2 = fma(mass, mass, 1.0F), energy = sqrt(energy2);
    const Float at_start = least_loss * species.charge * per_p * relative_ionisation(square(mass));
    // A slow particle's ionisation goes as its kinetic energy to the power -0.8, and here it is taken halfway.
    const Float loss =
        at_start * energy2 / max(fma(-0.4F * at_start * square(mass), energy + mass, energy2), 0.5F * energy2);
    const Float new_p2 = fma(loss, fma(-2.0F, energy, loss), 1.0F);
    goes_on_ = new_p2 > least_share * least_share && loss < energy;
    factor_ = 1.0F / sqrt(select(goes_on_, new_p2, least_share * least_share));
    energy_share_ = 1.0F - loss / energy;
  }

  [[nodiscard]] Mask goes_on() const { return goes_on_; }
  /// On `q_pt`.
  [[nodiscard]] Float factor() const { return factor_; }
  /// On its error, which includes that a slower track loses more.
  [[nodiscard]] Float error_factor() const {
    const Float beta_ratio = abs(factor_ * energy_share_);
    return square(factor_ * beta_ratio) * sqrt(beta_ratio);
  }

private:
  static constexpr float least_share = 0.25F; // Of the momentum; a track that keeps less counts as stopped.

  Float factor_, energy_share_;
  Mask goes_on_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
