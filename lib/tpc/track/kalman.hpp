#pragma once

// The Kalman filter's model of the TPC: its gas and its clusters' errors.

#include "helix/trajectory.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Across the track in xy, and in z: a hit's residuals, or their variances.
struct Across {
  Float y, z;
};

/// The variances of an average hit, in cm^2, on a track whose direction in the sector's frame is `local`.
/// Diffusion averages out along a pad, and the ionisation's fluctuations along it show with the angle.
inline Across hit_variances(const Vec2& local, Float tgl, Float pad_length) {
  const Float per_length = 1.0F / pad_length, with_angle = 0.034F * pad_length;
  return {fma(0.0098F * per_length, square(local.x), with_angle * square(local.y)),
          fma(0.0175F, per_length, with_angle * square(tgl) / max(square(local.x), 0.25F))};
}

/// Adds the multiple scattering and the energy loss of an arc through Ne-CO2-N2, both as noise. The mass
/// is a pion's, with 1 / beta^2 capped because the slowest tracks are mostly electrons.
inline void add_gas_noise(Trajectory& track, Float arc) {
  constexpr float scattering = 0.0136F * 0.0136F / 28800; // GeV^2 / cm, from the radiation length.
  constexpr float straggling = 3e-10F;                    // GeV^2 / cm.
  const Float secant2 = fma(track.tgl, track.tgl, 1.0F);
  const Float per_p2 = square(track.q_pt) / secant2;
  const Float per_beta2 = min(fma(per_p2, 0.1396F * 0.1396F, 1.0F), 6.0F);
  const Float weight = abs(arc) * sqrt(secant2) * per_p2 * per_beta2;
  const Float angle2 = scattering * weight;
  const Float q_pt_by_angle = track.tgl * track.q_pt;

  using P = Parameter;
  Covariance& cov = track.cov;
  cov(P::phi, P::phi) = fma(angle2, secant2, cov(P::phi, P::phi));
  cov(P::tgl, P::tgl) = fma(angle2, square(secant2), cov(P::tgl, P::tgl));
  cov(P::q_pt, P::tgl) = fma(angle2, secant2 * q_pt_by_angle, cov(P::q_pt, P::tgl));
  cov(P::q_pt, P::q_pt) =
      cov(P::q_pt, P::q_pt) + fma(angle2, square(q_pt_by_angle), straggling * weight * per_beta2 * square(track.q_pt));
}

/// A hit's chi2, ignoring the track's small correlation of y and z.
inline Float chi2_of(const Trajectory& track, const Across& residual, const Across& variance) {
  return square(residual.y) / (abs(track.cov(0, 0)) + variance.y) +
         square(residual.z) / (abs(track.cov(1, 1)) + variance.z);
}

/// Takes a hit in the chosen lanes.
inline void update(Trajectory& track, const Across& residual, const Across& variance, Mask mask) {
  using P = Parameter;
  std::array<Float, P::count> shift;
  shift.fill(0.0F);
  unroll<2>([&](auto measured) {
    const Covariance before = track.cov;
    const Float weight =
        select(mask, 1.0F / (abs(before(measured, measured)) + (measured == P::y ? variance.y : variance.z)), 0.0F);
    const Float pull = select(mask, ((measured == P::y ? residual.y : residual.z) - shift[measured]) * weight, 0.0F);
    unroll<P::count>([&](auto i) { shift[i] = fma(before(i, measured), pull, shift[i]); });
    Covariance::for_elements([&](auto i, auto j) {
      track.cov(i, j) = fma(-(before(i, measured) * weight), before(j, measured), before(i, j));
    });
  });

  const Vec2 left = left_of(track.direction);
  const Vec2 direction = track.direction + left * shift[P::phi];
  track.position = track.position + left * shift[P::y];
  track.direction = direction * (1.0F / length(direction));
  track.z = track.z + shift[P::z];
  // Noise can drive a fit anywhere; these limits keep its arithmetic finite.
  track.tgl = clamp(track.tgl + shift[P::tgl], -50.0F, 50.0F);
  track.q_pt = clamp(track.q_pt + shift[P::q_pt], -500.0F, 500.0F);
}

} // namespace driftlane::DRIFTLANE_BACK_END
