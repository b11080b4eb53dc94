#pragma once

// Vectors and symmetric matrices in three dimensions.

#include "core/math.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

struct Vec3 {
  Float x, y, z;

  [[nodiscard]] Vec2 xy() const { return {x, y}; }
};

inline Vec3 operator+(const Vec3& a, const Vec3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
inline Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
inline Vec3 operator*(const Vec3& a, Float factor) { return {a.x * factor, a.y * factor, a.z * factor}; }
inline Float dot(const Vec3& a, const Vec3& b) { return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z)); }
inline Float norm2(const Vec3& a) { return dot(a, a); }
inline Vec3 cross(const Vec3& a, const Vec3& b) {
  return {cross(Vec2{a.y, a.z}, {b.y, b.z}), cross(Vec2{a.z, a.x}, {b.z, b.x}), cross(a.xy(), b.xy())};
}
inline Vec3 moved(const Vec3& start, const Vec3& way, Float share) {
  return {fma(way.x, share, start.x), fma(way.y, share, start.y), fma(way.z, share, start.z)};
}

/// A symmetric matrix: a point's covariance, or its inverse, the point's weight.
struct Mat3 {
  Float xx, yx, yy, zx, zy, zz;

  static Mat3 null() { return diagonal({0.0F, 0.0F, 0.0F}); }
  static Mat3 diagonal(const Vec3& d) { return {d.x, 0.0F, d.y, 0.0F, 0.0F, d.z}; }

  /// With `factor * v * v^T` added.
  [[nodiscard]] Mat3 plus_outer(const Vec3& v, Float factor) const {
    const Vec3 w = v * factor;
    return {fma(w.x, v.x, xx), fma(w.y, v.x, yx), fma(w.y, v.y, yy),
            fma(w.z, v.x, zx), fma(w.z, v.y, zy), fma(w.z, v.z, zz)};
  }
};

inline Mat3 operator+(const Mat3& a, const Mat3& b) {
  return {a.xx + b.xx, a.yx + b.yx, a.yy + b.yy, a.zx + b.zx, a.zy + b.zy, a.zz + b.zz};
}
inline Vec3 operator*(const Mat3& m, const Vec3& v) {
  return {dot({m.xx, m.yx, m.zx}, v), dot({m.yx, m.yy, m.zy}, v), dot({m.zx, m.zy, m.zz}, v)};
}

/// The inverse of a positive definite matrix as a sum of three outer products, which loses fewer digits than its
/// elements would.
class Inverse {
public:
  explicit Inverse(const Mat3& m) {
    scales_.x = 1.0F / m.xx;
    const Float y_by_x = m.yx * scales_.x, z_by_x = m.zx * scales_.x, zy = fma(-z_by_x, m.yx, m.zy);
    scales_.y = 1.0F / fma(-y_by_x, m.yx, m.yy);
    const Float z_by_y = zy * scales_.y;
    scales_.z = 1.0F / fma(-z_by_y, zy, fma(-z_by_x, m.zx, m.zz));
    second_ = {-y_by_x, 1.0F, 0.0F};
    third_ = {fma(z_by_y, y_by_x, -z_by_x), -z_by_y, 1.0F};
  }

  [[nodiscard]] Mask exists() const {
    return scales_.x > 0.0F && scales_.y > 0.0F && scales_.z > 0.0F && scales_.x + scales_.y + scales_.z < 1e30F;
  }

  Vec3 operator*(const Vec3& v) const {
    return moved(moved({v.x * scales_.x, 0.0F, 0.0F}, second_, dot(second_, v) * scales_.y), third_,
                 dot(third_, v) * scales_.z);
  }

  /// Three vectors whose outer products add up to it.
  [[nodiscard]] std::array<Vec3, 3> errors() const {
    return {Vec3{sqrt(scales_.x), 0.0F, 0.0F}, second_ * sqrt(scales_.y), third_ * sqrt(scales_.z)};
  }

  /// Null where it does not exist, or is not `wanted`.
  [[nodiscard]] Mat3 matrix(Mask wanted = true) const {
    const Mat3 m = Mat3::diagonal({scales_.x, 0.0F, 0.0F}).plus_outer(second_, scales_.y).plus_outer(third_, scales_.z);
    return select_record(wanted && exists() && is_finite(m.xx + m.yy), m, Mat3::null());
  }

private:
  Vec3 scales_, second_, third_;
};

} // namespace driftlane::DRIFTLANE_BACK_END
