#pragma once

// Elementary functions as lane polynomials, so that every back end gives the same bits.

#include "core/lanes.hpp"

#include <numbers>

namespace driftlane::DRIFTLANE_BACK_END {

inline constexpr float pi = std::numbers::pi_v<float>;

/// c0 + x * (c1 + x * (c2 + ...))
template <class... Floats> Float polynomial(Float x, float c0, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return c0;
  } else {
    return fma(polynomial(x, higher...), x, c0);
  }
}

inline Float negated_if(Mask mask, Float x) { return select(mask, -x, x); }

/// `x`, negated if `sign` has its sign bit set.
inline Float with_sign_of(Float sign, Float x) { return float_of(bits_of(x) ^ (bits_of(sign) & bits_of(-0.0F))); }

/// A vector in the transverse plane. Directions are unit vectors: (cos, sin).
struct Vec2 {
  Float x, y;
};

inline Vec2 operator+(const Vec2& a, const Vec2& b) { return {a.x + b.x, a.y + b.y}; }
inline Vec2 operator-(const Vec2& a, const Vec2& b) { return {a.x - b.x, a.y - b.y}; }
inline Vec2 operator*(const Vec2& a, Float factor) { return {a.x * factor, a.y * factor}; }
inline Float dot(const Vec2& a, const Vec2& b) { return fma(a.x, b.x, a.y * b.y); }
inline Float cross(const Vec2& a, const Vec2& b) { return fma(a.x, b.y, -(a.y * b.x)); }
/// `start + way * share`
inline Vec2 moved(const Vec2& start, const Vec2& way, Float share) {
  return {fma(way.x, share, start.x), fma(way.y, share, start.y)};
}
inline Float length(const Vec2& a) { return sqrt(dot(a, a)); }
/// A quarter turn anticlockwise.
inline Vec2 left_of(const Vec2& a) { return {-a.y, a.x}; }
/// `a` turned by the angle of `direction`: from a frame with that x axis to the outer one.
inline Vec2 turned(const Vec2& a, const Vec2& direction) {
  return {fma(a.x, direction.x, -(a.y * direction.y)), fma(a.x, direction.y, a.y * direction.x)};
}
/// `a` in the frame whose x axis is `direction`.
inline Vec2 in_frame(const Vec2& a, const Vec2& direction) { return {dot(direction, a), cross(direction, a)}; }

/// (cos, sin), within 2e-7 for angles up to 10,000 rad.
inline Vec2 direction_of(Float angle) {
  // Adding 1.5 * 2^23 rounds to a whole number, and leaves that number in the low bits.
  constexpr float rounder = 0x1.8P23F;
  const Float shifted = fma(angle, 2 / pi, rounder);
  const Float quarters = shifted - rounder;
  const Int quadrant = bits_of(shifted);
  constexpr auto half_pi_rest = static_cast<float>(std::numbers::pi / 2 - static_cast<double>(pi / 2));
  const Float x = fma(quarters, -half_pi_rest, fma(quarters, -pi / 2, angle));
  const Float xx = x * x;
  const Float sin = fma(x * xx, polynomial(xx, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880), x);
  const Float cos = polynomial(xx, 1.0F, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320);
  const Mask is_odd = has_bits(quadrant, 1);
  return {negated_if(has_bits(quadrant + 1, 2), select(is_odd, sin, cos)),
          negated_if(has_bits(quadrant, 2), select(is_odd, cos, sin))};
}

/// The same for one plain value. The host's own functions may differ in their last bit.
inline std::array<float, 2> cos_and_sin(float angle) {
  const Vec2 direction = direction_of(angle);
  std::array<float, 2> result{};
  Lane::each_lane(true, [&](float x, float y) { result = {x, y}; }, direction.x, direction.y);
  return result;
}

/// atan2(y, x), within 4e-7 rad and 4e-7 of its value; 0 for the null vector.
inline Float angle_of(const Vec2& a) {
  const Float low = min(abs(a.x), abs(a.y));
  const Float high = max(abs(a.x), abs(a.y));
  // Above tan(pi / 8) the angle is counted from the diagonal, which keeps the series short.
  const Mask is_diagonal = low > high * (std::numbers::sqrt2_v<float> - 1);
  const Float t =
      select(is_diagonal, low - high, low) / select(is_diagonal, low + high, select(high > 0.0F, high, 1.0F));
  const Float tt = t * t;
  Float angle =
      fma(t * tt, polynomial(tt, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9, -1.0F / 11, 1.0F / 13, -1.0F / 15), t);
  angle = select(is_diagonal, angle + pi / 4, angle);
  angle = select(abs(a.y) > abs(a.x), pi / 2 - angle, angle);
  angle = select(a.x < 0.0F, pi - angle, angle);
  return negated_if(a.y < 0.0F, angle);
}

/// The natural logarithm of a positive, normal number, within 2e-6 of it.
inline Float logarithm(Float x) {
  // With the mantissa m between 0.71 and 1.41, log m is an odd series in (m - 1) / (m + 1).
  const Int exponent = (bits_of(x) - bits_of(Float(std::numbers::sqrt2_v<float> / 2))) >> 23;
  const Float mantissa = float_of(bits_of(x) - (exponent << 23)), t = (mantissa - 1.0F) / (mantissa + 1.0F);
  return fma(to_float(exponent), std::numbers::ln2_v<float>, t * polynomial(t * t, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7));
}

/// e to a power from -87 to 87, within 1e-5 of it.
inline Float exponential(Float x) {
  const Float octaves = clamp(x, -87.0F, 87.0F) * std::numbers::log2e_v<float>;
  const Int whole = truncate(octaves + 128.5F) - 128;
  const Float rest = (octaves - to_float(whole)) * std::numbers::ln2_v<float>;
  return polynomial(rest, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720) *
         float_of((whole + 127) << 23);
}

/// sin(x) / x, given the sine.
inline Float sinc(Float x, Float sin) { return select(abs(x) < 1e-4F, 1.0F, sin / x); }

} // namespace driftlane::DRIFTLANE_BACK_END
