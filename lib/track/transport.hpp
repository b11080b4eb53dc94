#pragma once

// Transport through a magnetic field and matter.

#include "track/trajectory.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// The arc to a track's next point, which may be most of a turn ahead, or a little behind.
inline Float arc_ahead(const Helix& helix, const Vec2& point) {
  constexpr float furthest_behind = 20, furthest_turn_behind = 0.5F; // cm, rad
  const Float arc = helix.arc_towards(point);
  const Mask goes_round = arc < -furthest_behind && arc * abs(helix.curvature) < -furthest_turn_behind;
  return select(goes_round, arc + 2 * pi / abs(helix.curvature), arc);
}

/// A field along z, a gas, and thin cylinders round the axis. The particle is taken to be a pion.
struct Medium {
  static constexpr float pion_mass = 0.1396F; ///< GeV
  static constexpr float usual_pt = 0.6F;     ///< GeV/c; stands in where no field measures it.

  float bending;          ///< `curvature_per_q_pt` of the field.
  float field_trust;      ///< From 0 with no field to 1: how far a track's `q_pt` tells its momentum.
  float radiation_length; ///< Of the gas, in cm.
  float least_loss;       ///< In the gas, at minimum ionisation, in GeV/cm.
  View<const std::array<float, 2>> cylinders; ///< The radius of each, and its thickness in radiation lengths.
  int n_cylinders;

  /// Adds the multiple scattering and the energy loss of an arc through the gas, both as noise. The angle is that of
  /// Highland, Nucl. Instrum. Meth. 129 (1975) 497, without its logarithm, so that steps add up. 1 / beta^2 is capped
  /// because the slowest tracks are mostly electrons.
  template <Planes Kept = Planes::coupled> void add_noise(Trajectory& track, Float arc) const {
    constexpr float highland_energy = 0.0136F, most_per_beta2 = 4; // GeV
    constexpr float straggling_energy = 1.9e-4F;                   // GeV: the variance of the loss over its mean.
    const Float secant2 = fma(track.tgl, track.tgl, 1.0F);
    const Float per_p2 = fma(square(track.q_pt), field_trust, (1 - field_trust) / (usual_pt * usual_pt)) / secant2;
    const Float per_beta2 = min(fma(per_p2, pion_mass * pion_mass, 1.0F), most_per_beta2);
    const Float weight = abs(arc) * sqrt(secant2) * per_p2 * per_beta2;
    const Float angle2 = (highland_energy * highland_energy / radiation_length) * weight;
    const Float straggling = (straggling_energy * least_loss) * weight * per_beta2 * square(track.q_pt);
    const Float q_pt_by_angle = track.tgl * track.q_pt;

    using P = Parameter;
    Covariance& cov = track.cov;
    cov(P::phi, P::phi) = fma(angle2, secant2, cov(P::phi, P::phi));
    cov(P::tgl, P::tgl) = fma(angle2, square(secant2), cov(P::tgl, P::tgl));
    if constexpr (Kept == Planes::coupled)
      cov(P::q_pt, P::tgl) = fma(angle2, secant2 * q_pt_by_angle, cov(P::q_pt, P::tgl));
    cov(P::q_pt, P::q_pt) = cov(P::q_pt, P::q_pt) + fma(angle2, square(q_pt_by_angle), straggling);
  }

  /// Takes off the mean energy loss of an arc along the flight, or gives it back for one against it. It is the
  /// 1 / beta^2 of Bethe's formula, but a very slow track is taken for an electron on its Fermi plateau.
  void lose_energy(Trajectory& track, Float arc) const {
    constexpr float slowest_pion = 0.07F, slowest = 0.005F, plateau = 1.5F; // GeV/c, GeV/c, times the minimum.
    const Float secant = sqrt(fma(track.tgl, track.tgl, 1.0F));
    const Float per_p = min(abs(track.q_pt) / secant, 1 / slowest);
    const Float per_beta2 = fma(square(per_p), pion_mass * pion_mass, 1.0F);
    const Float loss_per_beta = select(per_p > 1 / slowest_pion, plateau, per_beta2 * sqrt(per_beta2));
    track.q_pt = track.q_pt * fma(least_loss * arc * secant, loss_per_beta * per_p, 1.0F);
  }

  /// Advances over a long arc with no hits. The cylinders on its way act as two scatterers, one before and one after
  /// its closest approach to the axis, each as far from there as gives the same spread. How much energy they take is
  /// only an error here, since the direction of flight may be unknown.
  void extrapolate(Trajectory& track, Float arc) const {
    constexpr float loss_per_radiation_length = 0.15F; // GeV; generous, to cover slow particles.
    const Helix helix = track.helix(bending);
    const Float nearest2 = square(helix.distance_from({0.0F, 0.0F})), to_axis = arc_ahead(helix, {0.0F, 0.0F});
    Float thickness = 0.0F, moment = 0.0F;
    for (int i = 0; i < n_cylinders; ++i) {
      const Float half_chord2 = cylinders[i][0] * cylinders[i][0] - nearest2;
      const Float crossed = select(half_chord2 > 0.0F, Float(cylinders[i][1]), 0.0F);
      thickness = thickness + crossed;
      moment = fma(crossed, half_chord2, moment);
    }
    const Float lever = sqrt(moment / max(thickness, 1e-9F));

    Float done = 0.0F, n_crossings = 0.0F;
    for (int i = 0; i < 2; ++i) {
      const Float place = fma(lever, i == 0 ? -1.0F : 1.0F, to_axis);
      const Mask crosses = thickness > 0.0F && place > 0.0F && place < arc;
      const Float next = select(crosses, place, fma(arc - done, 0.5F, done));
      track.advance(next - done, bending);
      add_noise(track, fma(select(crosses, thickness, 0.0F), radiation_length, 0.5F * abs(arc)));
      n_crossings = n_crossings + select(crosses, 1.0F, 0.0F);
      done = next;
    }
    const Float loss = n_crossings * thickness * loss_per_radiation_length * square(track.q_pt); // Of q_pt.
    track.cov(Parameter::q_pt, Parameter::q_pt) = fma(loss, loss, track.cov(Parameter::q_pt, Parameter::q_pt));
    track.advance(arc - done, bending);
  }
};

/// Transport through a field of any direction, in tesla. Its part across the beam only nudges the track, so the
/// Jacobian leaves that out.
inline void advance_in_field(Trajectory& track, Float arc, const Vec2& b_xy, Float b_z) {
  const Vec2 across = in_frame(b_xy, track.direction);
  const auto nudge = [&] {
    const Float dip = curvature_per_q_pt(across.y) * (-0.5F * arc) * track.q_pt;
    track.q_pt = fma(dip, track.tgl * track.q_pt, track.q_pt);
    track.tgl = fma(dip, fma(track.tgl, track.tgl, 1.0F), track.tgl);
  };
  nudge();
  track.advance(arc, curvature_per_q_pt(b_z - track.tgl * across.x));
  nudge();
}

} // namespace driftlane::DRIFTLANE_BACK_END::track
