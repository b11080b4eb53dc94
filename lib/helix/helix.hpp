#pragma once

#include "core/math.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Curvature in 1/cm for a q/pT of 1 c/GeV. A positive track in a positive field turns clockwise.
template <class F> F curvature_per_q_pt(F bz_tesla) { return bz_tesla * -0.00299792458F; }

/// A point on a helix, in global coordinates. Arcs are transverse path lengths. Every formula here
/// survives a curvature of 0.
struct Helix {
  Vec2 position;
  Vec2 direction;
  Float z, tgl, curvature;

  /// What an arc does to the helix: half its turn, and its chord.
  struct Arc {
    Float length, half_angle;
    Vec2 half_turn;
    Float chord;
  };

  [[nodiscard]] Arc arc(Float length) const {
    const Float half_angle = curvature * length * 0.5F;
    const Vec2 half_turn = direction_of(half_angle);
    return {length, half_angle, half_turn, length * sinc(half_angle, half_turn.y)};
  }

  [[nodiscard]] Helix after(const Arc& arc) const {
    const Vec2 along_chord = turned(direction, arc.half_turn);
    return {position + along_chord * arc.chord, turned(along_chord, arc.half_turn), fma(arc.length, tgl, z), tgl,
            curvature};
  }

  /// The arc, of at most half a turn either way, to the closest approach to a point in xy.
  [[nodiscard]] Float arc_towards(const Vec2& point) const {
    const Vec2 local = in_frame(point - position, direction);
    const Float turn = angle_of({1.0F - curvature * local.y, curvature * local.x});
    return select(abs(curvature) < 1e-10F, local.x, turn / curvature);
  }

  /// The distance of the circle from a point in xy.
  [[nodiscard]] Float distance_from(const Vec2& point) const {
    const Vec2 local = in_frame(point - position, direction);
    return abs(curvature * dot(local, local) - 2.0F * local.y) /
           (1.0F + length({1.0F - curvature * local.y, curvature * local.x}));
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
