#pragma once

// Transport through a magnetic field and matter.

#include "track/cylinder.hpp"
#include "track/matter.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// The arc to a track's next point, which may be most of a turn ahead, or a little behind.
inline Float arc_ahead(const Helix& helix, const Vec2& point) {
  constexpr float furthest_behind = 20, furthest_turn_behind = 0.5F; // cm, rad
  const Float arc = helix.arc_towards(point);
  const Mask goes_round = arc < -furthest_behind && arc * abs(helix.curvature) < -furthest_turn_behind;
  return select(goes_round, arc + 2 * pi / abs(helix.curvature), arc);
}

/// A field along z, a gas, and thin cylinders round the axis.
struct Medium {
  static constexpr float usual_pt = 0.6F;        ///< GeV/c; stands in where no field measures it.
  static constexpr float slowest_hadron = 0.08F; ///< GeV/c

  float bending;                  ///< `curvature_per_q_pt` of the field.
  float field_trust;              ///< From 0 with no field to 1: how far a track's `q_pt` tells its momentum.
  float radiation_length;         ///< Of the gas, in cm.
  float least_loss;               ///< In the gas, at minimum ionisation, in GeV/cm.
  View<const Cylinder> cylinders; ///< From the inside out.
  int n_cylinders;

  [[nodiscard]] Matter gas_per_cm() const { return {1 / radiation_length, least_loss}; }

  /// Adds the scattering and the straggling of an arc through the gas. The slowest tracks are mostly electrons, so
  /// 1 / beta^2 grows no further below some momentum.
  template <Planes Kept = Planes::coupled> void add_noise(Trajectory& track, Float arc, Float mass = mass::pion) const {
    const Float secant2 = fma(track.tgl, track.tgl, 1.0F);
    const Float per_p2 = fma(square(track.q_pt), field_trust, (1 - field_trust) / (usual_pt * usual_pt)) / secant2;
    const Float per_beta2 = fma(min(per_p2, 1 / (slowest_hadron * slowest_hadron)), square(mass), 1.0F);
    add_scattering<Kept>(track, gas_per_cm(), abs(arc) * sqrt(secant2), per_p2, per_beta2);
  }

  /// Takes off the mean energy loss of an arc along the flight, or gives it back for one against it.
  void lose_energy(Trajectory& track, Float arc, Float mass) const {
    constexpr float slowest = 0.005F; // GeV/c
    const Float secant = sqrt(fma(track.tgl, track.tgl, 1.0F));
    const Float per_p = clamp(abs(track.q_pt) / secant, 1e-6F, 1 / slowest);
    const Species species{select(per_p > 1 / slowest_hadron, mass::electron, mass)};
    track.q_pt = track.q_pt * Slowing(per_p, species, least_loss * arc * secant).factor();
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
      const Float half_chord2 = cylinders[i].radius * cylinders[i].radius - nearest2;
      const Float crossed = select(half_chord2 > 0.0F, Float(cylinders[i].thickness), 0.0F);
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
