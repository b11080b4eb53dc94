#pragma once

// The Kalman filter's model of the TPC: its gas and its clusters' errors.

#include "track/trajectory.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

using namespace track;

/// Across the track in xy, and in z: a hit's residuals, or their variances.
struct Across {
  Float y, z;

  Across operator*(Float factor) const { return {y * factor, z * factor}; }
};

/// What a hit is taken to have drifted while its collision is unknown, in cm.
inline constexpr float usual_drift = 170;

/// The variances of an average hit, in cm^2, on a track whose direction in the sector's frame is `local`.
/// Diffusion grows with the drift, and averages out along a pad. The ionisation's fluctuations along the pad show with
/// the angle. A track that runs along a row may be anywhere in it.
inline Across hit_variances(const Vec2& local, Float tgl, Float pad_length, Float drift = usual_drift) {
  const Float diffusion = fma(drift, 0.005F, 0.15F) / pad_length, with_angle = 0.034F * pad_length;
  const Float along_row = square(square(square(local.y))) * (0.04F * square(pad_length));
  return {fma(0.0098F * diffusion, square(local.x), fma(with_angle, square(local.y), along_row)),
          fma(0.0145F, diffusion, 0.8F * with_angle * square(tgl) / max(square(local.x), 0.25F))};
}

inline constexpr float gas_radiation_length = 28800; // cm

/// Adds the multiple scattering and the energy loss of an arc through Ne-CO2-N2, both as noise. The mass
/// is a pion's, with 1 / beta^2 capped because the slowest tracks are mostly electrons.
inline void add_gas_noise(Trajectory& track, Float arc) {
  constexpr float scattering = 0.0136F * 0.0136F / gas_radiation_length; // GeV^2 / cm.
  constexpr float straggling = 3e-10F;                                   // GeV^2 / cm.
  const Float secant2 = fma(track.tgl, track.tgl, 1.0F);
  const Float per_p2 = square(track.q_pt) / secant2;
  const Float per_beta2 = min(fma(per_p2, 0.1396F * 0.1396F, 1.0F), 4.0F);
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

/// The arc to a track's next point, which may be most of a turn ahead, or a little behind.
inline Float arc_ahead(const Helix& helix, const Vec2& point) {
  const Float arc = helix.arc_towards(point);
  const Mask goes_round = arc < -20.0F && arc * abs(helix.curvature) < -0.5F;
  return select(goes_round, arc + 2 * pi / abs(helix.curvature), arc);
}

/// Advances over a long arc with no hits. If that leads into the inner hole, it crosses the field cage and perhaps the
/// inner tracker. How much energy those take is only an error here, since the direction of flight may be unknown.
inline void leap(Trajectory& track, Float arc, float bending) {
  constexpr float field_cage_radius = 80, inner_tracker_radius = 42; // cm
  const Helix helix = track.helix(bending);
  const Float nearest = helix.distance_from({0.0F, 0.0F}), to_beam = arc_ahead(helix, {0.0F, 0.0F});
  const Float passages = select(to_beam > 0.0F && nearest < field_cage_radius, clamp(arc / to_beam, 0.0F, 2.0F), 0.0F);
  const Float radiation_lengths = passages * select(nearest < inner_tracker_radius, 0.06F, 0.02F);

  track.advance(0.6F * arc, bending);
  add_gas_noise(track, fma(radiation_lengths, gas_radiation_length, 0.6F * abs(arc)));
  const Float loss = radiation_lengths * 0.15F * square(track.q_pt); // Of q_pt.
  track.cov(Parameter::q_pt, Parameter::q_pt) = fma(loss, loss, track.cov(Parameter::q_pt, Parameter::q_pt));
  track.advance(0.4F * arc, bending);
}

/// Takes off the mean energy loss of an arc along the flight, or gives it back for one against it. Below 70 MeV/c a
/// particle is taken to be an electron, and above to be a pion.
inline void lose_energy(Trajectory& track, Float arc) {
  constexpr float least_loss = 1.6e-6F; // GeV / cm, at the minimum of ionisation.
  const Float secant = sqrt(fma(track.tgl, track.tgl, 1.0F));
  const Float per_p = min(abs(track.q_pt) / secant, 200.0F);
  const Float per_beta2 = fma(square(per_p), 0.1396F * 0.1396F, 1.0F);
  const Float loss_per_beta = select(per_p > 1 / 0.07F, 1.5F, per_beta2 * sqrt(per_beta2));
  track.q_pt = track.q_pt * fma(least_loss * arc * secant, loss_per_beta * per_p, 1.0F);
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

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
