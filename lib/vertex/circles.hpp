#pragma once

// Where two tracks meet, seen along the beam.

#include "track/helix.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

/// A track's circle, with the track's place on it.
struct Circle {
  /// In cm. Straighter tracks get this radius: single precision could not place a larger circle well enough for a seed.
  static constexpr float largest = 320000;

  Vec2 centre;
  Float signed_radius, curvature;
  Vec2 direction; ///< Of the track where it is stored, as is z.
  Float z, tgl;

  static Circle of(const Helix& helix) {
    const Float radius = with_sign_of(helix.curvature, min(1.0F / abs(helix.curvature), largest));
    return {
        helix.position + left_of(helix.direction) * radius, radius, 1.0F / radius, helix.direction, helix.z, helix.tgl};
  }

  [[nodiscard]] Float radius() const { return abs(signed_radius); }
  [[nodiscard]] Mask is_straight() const { return radius() == largest; }
  /// How far a point that is found on it may be from the track, in cm: rounding, and the limit on the radius.
  [[nodiscard]] Float blur() const { return fma(radius(), 5e-7F, 0.002F); }

  // A turn is the (cos, sin) of the angle from where the track is stored. A transport in the track's frame takes one
  // onto the far half of the circle for its mirror image.

  [[nodiscard]] Float step_after(const Vec2& turn) const { return turn.y * signed_radius; }
  [[nodiscard]] Float x_after(const Vec2& turn) const { return fma(turn.y, signed_radius, dot(direction, centre)); }

  [[nodiscard]] Helix transported(const Vec2& turn) const {
    const Vec2 heading = turned(direction, {abs(turn.x), turn.y});
    return {centre - left_of(heading) * signed_radius, heading,
            fma(step_after(turn) * angle_per_sine(abs(turn.x)), tgl, z), tgl, curvature};
  }

  [[nodiscard]] Float rough_z_transported(const Vec2& turn) const {
    return fma(turn.y * rough_angle_per_sine(abs(turn.x)), tgl * signed_radius, z);
  }

  /// On the helix itself, within half a circle.
  [[nodiscard]] Float rough_z_after(const Vec2& turn) const {
    const Float angle = fma(-turn.x, rough_angle_per_sine(abs(turn.y)), pi / 2);
    return fma(with_sign_of(turn.y, angle), tgl * signed_radius, z);
  }

  /// How far those two may be off, in cm, after an arc of up to 500 cm.
  [[nodiscard]] Float z_blur() const { return abs(tgl) * fma(min(radius() * (pi / 4), 500.0F), 0.0008F, blur()); }

private:
  /// It gives an angle within 0.08% of itself and of its complement.
  static Float rough_angle_per_sine(Float cosine) {
    return polynomial(cosine, pi / 2, -0.99929961F, 0.75744033F, -0.48667194F, 0.15843526F);
  }
};

/// Two circles in the frame whose x axis runs from the first centre through the second. If those coincide, every point
/// is NaN.
class CirclePair {
public:
  CirclePair() = default;
  CirclePair(const Circle& a, const Circle& b) : origin_(a.centre), radius_a_(a.radius()), radius_b_(b.radius()) {
    const Vec2 between = b.centre - a.centre;
    distance_ = length(between);
    const Float per_distance = 1.0F / distance_;
    axis_ = between * per_distance;
    const Float sum = radius_a_ + radius_b_, difference = radius_a_ - radius_b_;
    chord_ = 0.5F * fma(sum * difference, per_distance, distance_);
    // Heron's formula, whose factors keep their digits when one circle is much larger.
    const Float area = (sum - distance_) * (sum + distance_) * ((distance_ - difference) * (distance_ + difference));
    do_cross_ = area > 0.0F;
    half_chord_ = select(do_cross_, sqrt(abs(area)) * (0.5F * per_distance), 0.0F);
  }

  [[nodiscard]] Mask do_cross() const { return do_cross_; }
  /// Negative unless each lies outside the other.
  [[nodiscard]] Float gap() const { return distance_ - (radius_a_ + radius_b_); }
  /// The crossings lie this far to either side of the axis; 0 if there are none.
  [[nodiscard]] Float half_chord() const { return half_chord_; }

  /// The x of the crossings, or else of that circle's point nearest to the other.
  [[nodiscard]] Float on_first() const { return clamp(chord_, -radius_a_, radius_a_); }
  [[nodiscard]] Float on_second() const { return clamp(chord_, distance_ - radius_b_, distance_ + radius_b_); }
  /// The x that divides the line of centres as the radii.
  [[nodiscard]] Float in_proportion() const { return distance_ * radius_a_ / (radius_a_ + radius_b_); }

  [[nodiscard]] Float distance() const { return distance_; }
  /// How near the circles come; not positive if they cross.
  [[nodiscard]] Float clearance() const { return max(gap(), abs(radius_a_ - radius_b_) - distance_); }

  /// How far each track turns to a crossing, or to its nearest point, as (cos, sin).
  struct Turns {
    Vec2 first, second;
  };

  /// For the crossing on the left, then that on the right.
  [[nodiscard]] std::array<Turns, 2> turns(const Circle& a, const Circle& b) const {
    const auto both = [&](const Circle& circle, Float along) {
      const Vec2 axis = in_frame(axis_, circle.direction), middle = left_of(axis) * (along * circle.curvature);
      const Float across = half_chord_ * circle.curvature;
      return std::array{moved(middle, axis, -across), moved(middle, axis, across)};
    };
    const auto first = both(a, on_first()), second = both(b, on_second() - distance_);
    return {Turns{first[0], second[0]}, Turns{first[1], second[1]}};
  }

  [[nodiscard]] Vec2 global(const Vec2& point) const { return origin_ + turned(point, axis_); }

private:
  Vec2 origin_, axis_;
  Float radius_a_, radius_b_, distance_, chord_, half_chord_;
  Mask do_cross_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
