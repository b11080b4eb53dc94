#pragma once

#include "track/covariance.hpp"
#include "track/helix.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// A track in the frame that turns with it: `Parameter::y` is to its left. It moves by arc length, so it
/// has no angle at which it fails, and sector edges and a looper's turns are nothing special.
struct Trajectory {
  Vec2 position;
  Vec2 direction;
  Float z, tgl, q_pt;
  Covariance cov;

  /// `bending` is `curvature_per_q_pt` of the field.
  [[nodiscard]] Helix helix(Float bending) const { return {position, direction, z, tgl, bending * q_pt}; }

  /// Transport with the exact Jacobian of the helix.
  void advance(Float length, Float bending) { advance(helix(bending).arc(length), bending); }

  template <Planes P = Planes::coupled> void advance(const Helix::Arc& arc, Float bending) {
    const Helix start = helix(bending);
    const Helix end = start.after(arc);
    position = end.position;
    direction = end.direction;
    z = end.z;

    const Vec2 turn = turned(arc.half_turn, arc.half_turn);
    const Float sideways = arc.chord * arc.half_turn.x;
    const Derivatives new_y{turn.x, zero, sideways, zero, bending * square(arc.chord) * 0.5F};
    const Derivatives new_phi{-start.curvature * turn.y, zero, turn.x, zero, bending * sideways};
    if constexpr (P == Planes::apart) {
      cov = transformed<P>(cov, new_y, Derivatives{zero, one, zero, arc.length, zero}, new_phi);
    } else {
      // A varied track arrives ahead of the end plane, and slides back to it along its slope in z.
      const Float h = arc.half_angle;
      const Float lag = select(abs(h) < 0.3F, h * polynomial(h * h, 1.0F / 3, -1.0F / 15, 2.0F / 315),
                               (2.0F * h - turn.y) / square(2.0F * h));
      const Float ahead_by_phi = arc.chord * arc.half_turn.y, ahead_by_q_pt = bending * square(arc.length) * lag;
      cov = transformed(
          cov, new_y, Derivatives{-tgl * turn.y, one, -tgl * ahead_by_phi, arc.length, -tgl * ahead_by_q_pt}, new_phi);
    }
  }

  /// The same path flown backwards, as by the opposite charge.
  [[nodiscard]] Trajectory reversed() const {
    return {position, direction * -1.0F, z, -tgl, -q_pt, cov.scaled({-1.0F, 1.0F, 1.0F, -1.0F, -1.0F})};
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
