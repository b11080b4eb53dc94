#pragma once

#include "core/space.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// Curvature in 1/cm for a q/pT of 1 c/GeV. A positive track in a positive field turns clockwise.
template <class F> F curvature_per_q_pt(F bz_tesla) { return bz_tesla * -0.00299792458F; }

/// A transport in a fixed frame fails where the sine of the azimuth there reaches this.
inline constexpr float steepest_sine = 1 - 0x1P-23F;

inline Float cosine_of(Float sine) { return sqrt(fma(-sine, sine, 1.0F)); }

/// For an angle of at most a quarter turn, within 5e-7.
inline Float angle_per_sine(Float cosine) {
  return polynomial(1.0F - cosine, 1.0F, 0.33336977F, 0.13243606F, 0.064502934F, -0.0025982095F, 0.066461523F,
                    -0.049875286F, 0.026498814F);
}

/// How far a track passes to the left of a point in xy, and how far above it there.
struct Impact {
  Float xy, z;
};

/// A point on a helix, in global coordinates. Arcs are transverse path lengths. Every formula here
/// survives a curvature of 0.
struct Helix {
  Vec2 position;
  Vec2 direction;
  Float z, tgl, curvature;

  static constexpr float short_turn = 0.35F; ///< rad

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

  /// The same as a series, within 2e-7 up to `short_turn`. It stays finite beyond.
  [[nodiscard]] Arc short_arc(Float length) const {
    const Float h = clamp(curvature * length * 0.5F, -1.0F, 1.0F), hh = h * h;
    const Float sinc = polynomial(hh, 1.0F, -1.0F / 6, 1.0F / 120);
    return {length, h, {polynomial(hh, 1.0F, -1.0F / 2, 1.0F / 24, -1.0F / 720), h * sinc}, length * sinc};
  }

  /// `arc_towards` as a series, for a point that `is_near`.
  struct Approach {
    Float arc;
    Mask is_near;
  };

  [[nodiscard]] Approach approach(const Vec2& point) const {
    const Vec2 local = in_frame(point - position, direction);
    const Float towards_centre = fma(-curvature, local.y, 1.0F), tangent = local.x / towards_centre;
    const Float tt = square(curvature * tangent);
    return {tangent * polynomial(tt, 1.0F, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9),
            tt < short_turn * short_turn && towards_centre > 0.5F};
  }

  [[nodiscard]] Helix after(const Arc& arc) const {
    const Vec2 along_chord = turned(direction, arc.half_turn);
    return {position + along_chord * arc.chord, turned(along_chord, arc.half_turn), fma(arc.length, tgl, z), tgl,
            curvature};
  }

  /// Whether the helix gets `step` further along its present direction before it turns back.
  [[nodiscard]] Mask can_step(Float step) const { return abs(curvature * step) < steepest_sine; }

  /// Where it has got so far, which is less than a quarter turn away.
  [[nodiscard]] Helix stepped(Float step) const {
    const Float sine = curvature * step, cosine = cosine_of(sine);
    const Float arc = step * angle_per_sine(cosine);
    return {position + turned({step, step * sine / (1.0F + cosine)}, direction), turned(direction, {cosine, sine}),
            fma(arc, tgl, z), tgl, curvature};
  }

  /// The step that brings it level with a point in xy.
  [[nodiscard]] Float step_to(const Vec2& target) const { return dot(direction, target - position); }

  [[nodiscard]] Vec3 point() const { return {position.x, position.y, z}; }
  /// The way that it makes in a unit of arc.
  [[nodiscard]] Vec3 tangent() const { return {direction.x, direction.y, tgl}; }

  /// The arc, of at most half a turn either way, to the closest approach to a point in xy.
  [[nodiscard]] Float arc_towards(const Vec2& point) const {
    const Vec2 local = in_frame(point - position, direction);
    const Float turn = angle_of({1.0F - curvature * local.y, curvature * local.x});
    return select(abs(curvature) < 1e-10F, local.x, turn / curvature);
  }

  /// How far the circle passes to the left of a point in xy.
  [[nodiscard]] Float offset_from(const Vec2& point) const {
    const Vec2 local = in_frame(point - position, direction);
    return (curvature * dot(local, local) - 2.0F * local.y) /
           (1.0F + length({1.0F - curvature * local.y, curvature * local.x}));
  }
  [[nodiscard]] Float distance_from(const Vec2& point) const { return abs(offset_from(point)); }

  [[nodiscard]] Impact impact_on(const Vec3& point) const {
    return {offset_from(point.xy()), fma(arc_towards(point.xy()), tgl, z) - point.z};
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
