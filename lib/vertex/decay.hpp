#pragma once

// The vertex and the kinematics of two tracks that are at their closest points.

#include "helix/local_track.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

struct Vec3 {
  Float x, y, z;
};

inline Vec3 operator+(const Vec3& a, const Vec3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator*(const Vec3& a, Float factor) { return {a.x * factor, a.y * factor, a.z * factor}; }
inline Float dot(const Vec3& a, const Vec3& b) { return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)); }

/// A symmetric matrix, by rows.
struct Mat3 {
  Vec3 x, y, z;

  /// The vector that this turns into `b`, by elimination. The matrix must be positive definite.
  [[nodiscard]] Vec3 solve(const Vec3& b) const {
    const Float y_by_x = y.x / x.x, z_by_x = z.x / x.x;
    const Vec3 second = y - x * y_by_x, third = z - x * z_by_x;
    const Float z_by_y = third.y / second.y, b_y = b.y - b.x * y_by_x;
    const Float v_z = (b.z - b.x * z_by_x - b_y * z_by_y) / (third.z - second.z * z_by_y);
    const Float v_y = (b_y - second.z * v_z) / second.y;
    return {(b.x - x.y * v_y - x.z * v_z) / x.x, v_y, v_z};
  }
};

/// A track as a weighted point: it says much across its flight, and almost nothing along it.
class Prong {
public:
  explicit Prong(const LocalTrack& track) {
    const Helix helix = track.helix();
    const Float per_cosine = 1.0F / LocalTrack::cosine_of(track.snp);
    const Vec3 flight{helix.direction.x, helix.direction.y, track.tgl};
    point_ = {helix.position.x, helix.position.y, track.z};
    momentum_ = flight * (1.0F / abs(track.q_pt));

    // How a displacement shows in the track's y and z, once it has slid along the track to the plane of those.
    const Vec3 in_y = Vec3{-helix.direction.y, helix.direction.x, 0.0F} * per_cosine;
    const Vec3 in_z{-track.tgl * per_cosine * track.frame.x, -track.tgl * per_cosine * track.frame.y, 1.0F};
    const Float yy = track.capped_variance(0), z_by_y = track.cov(1, 0) / yy;
    // Made independent and scaled to unit variance, their squares add up to the weight.
    axes_ = {in_y * (1.0F / sqrt(yy)),
             (in_z - in_y * z_by_y) * (1.0F / sqrt(track.capped_variance(1) - z_by_y * track.cov(1, 0))),
             flight * (0.01F / sqrt(dot(flight, flight)))};
  }

  [[nodiscard]] const Vec3& point() const { return point_; }
  [[nodiscard]] const Vec3& momentum() const { return momentum_; }

  /// The weight matrix times `v`.
  [[nodiscard]] Vec3 weighted(const Vec3& v) const {
    return axes_[0] * dot(axes_[0], v) + axes_[1] * dot(axes_[1], v) + axes_[2] * dot(axes_[2], v);
  }

  void add_weight_to(Mat3& sum) const {
    for (const Vec3& axis : axes_) sum = {sum.x + axis * axis.x, sum.y + axis * axis.y, sum.z + axis * axis.z};
  }

  [[nodiscard]] Float chi2(const Vec3& offset) const {
    return square(dot(axes_[0], offset)) + square(dot(axes_[1], offset)) + square(dot(axes_[2], offset));
  }

private:
  Vec3 point_, momentum_;
  std::array<Vec3, 3> axes_;
};

struct FittedVertex {
  Vec3 position;
  Float chi2;
};

/// The weighted mean. If the weights have no inverse it is the midpoint, with AliRoot's chi2 of 12.
inline FittedVertex fit_vertex(const Prong& a, const Prong& b) {
  const Vec3 null{0.0F, 0.0F, 0.0F};
  Mat3 weight{null, null, null};
  a.add_weight_to(weight);
  b.add_weight_to(weight);
  const Vec3 gap = b.point() - a.point(); // Working from a's point keeps the numbers small.
  const Vec3 offset = weight.solve(b.weighted(gap));
  const Float chi2 = a.chi2(offset) + b.chi2(offset - gap);
  return select_record(is_finite(chi2), FittedVertex{a.point() + offset, chi2},
                       FittedVertex{a.point() + gap * 0.5F, 12.0F});
}

/// Below 1.5 GeV/c the cut loosens by cos(atan(0.211 / p) + 0.03), which keeps slow Lambdas from cascades.
inline Float pointing_cut(float cos_pa_min, Float momentum) {
  const auto loosening = [](auto p) {
    return (p * 0.99955003F - 0.211F * 0.029995501F) / sqrt(p * p + 0.211F * 0.211F);
  };
  constexpr float threshold = 1.5F;
  return select(momentum < threshold, loosening(momentum) * (cos_pa_min / loosening(threshold)), cos_pa_min);
}

inline constexpr float pion_mass = 0.13957039F;
inline constexpr float proton_mass = 0.93827209F;

inline Float invariant_mass(const Vec3& p1, float m1, const Vec3& p2, float m2) {
  const Float energies = sqrt(dot(p1, p1) + m1 * m1) * sqrt(dot(p2, p2) + m2 * m2);
  return sqrt(m1 * m1 + m2 * m2 + 2.0F * max(energies - dot(p1, p2), m1 * m2));
}

} // namespace driftlane::DRIFTLANE_BACK_END
