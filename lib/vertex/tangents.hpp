#pragma once

// The closest approach of two helices' tangents, and what it says about that of the helices. docs/v0s.md derives the
// margins.

#include "track/helix.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

class Tangents {
public:
  Tangents() = default;
  /// Distances are measured with z multiplied by `stretch`.
  Tangents(const Helix& a, const Helix& b, Float stretch = 1.0F) : bend_(abs(a.curvature) + abs(b.curvature)) {
    const Vec3 along_a{a.direction.x, a.direction.y, a.tgl * stretch};
    const Vec3 along_b{b.direction.x, b.direction.y, b.tgl * stretch};
    const Vec3 gap{b.position.x - a.position.x, b.position.y - a.position.y, (b.z - a.z) * stretch};
    const Float aa = fma(along_a.z, along_a.z, 1.0F), bb = fma(along_b.z, along_b.z, 1.0F), ab = dot(along_a, along_b);
    const Float per_determinant = 1.0F / fma(aa, bb, -square(ab));
    const Float gap_a = dot(gap, along_a), gap_b = dot(gap, along_b);
    slides_ = Vec2{fma(gap_a, bb, -(gap_b * ab)), fma(gap_a, ab, -(gap_b * aa))} * per_determinant;
    distance2_ = norm2(moved(moved(gap, along_b, slides_.y), along_a, -slides_.x));
    looseness_ = (aa + bb) * per_determinant;
  }

  /// The arcs to the closest points, of the first and the second. Not finite for parallel tangents.
  [[nodiscard]] const Vec2& slides() const { return slides_; }

  [[nodiscard]] Float distance() const { return sqrt(distance2_); }

  struct Verdict {
    Mask is_sure;      ///< If not, the helices bend too much on the way, and the rest means nothing.
    Mask may_be_close; ///< Whether they may come within the limit.
    Float reach;       ///< If they do, the longest arc to their closest points,
    Float leeway;      ///< and how far those may lie from the tangents', in xy.
  };

  /// About the minimum that lies downhill from the tangents' points of contact, which may be off by `blur`.
  [[nodiscard]] Verdict within(Float limit, Float blur) const {
    const Float slide = max(abs(slides_.x), abs(slides_.y)), allowance = slide + 0.1F;
    const Float reach = slide + allowance, turn = bend_ * reach, sag = fma(0.5F * turn, reach, blur);
    const Float shift = fma(sag, sqrt(looseness_), turn * limit * looseness_);
    // Further apart, the bend can cancel the Hessian, and Newton's method may leap to another minimum.
    const Mask is_convex = distance2_ * square(bend_ * looseness_) < 1.0F;
    return {is_convex && shift <= allowance, distance2_ <= square(limit + sag), reach, shift + sag};
  }

private:
  Vec2 slides_;
  Float distance2_;
  Float looseness_; // At least the square of how far the closest points move when a line moves by 1.
  Float bend_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
