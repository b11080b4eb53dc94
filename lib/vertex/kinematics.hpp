#pragma once

// Masses and angles of a decay. Momenta and masses are in GeV.

#include "track/helix.hpp"

#include <driftlane/masses.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The momenta of two daughters.
class TwoBody {
public:
  TwoBody(const Vec3& a, const Vec3& b) : aa_(norm2(a)), bb_(norm2(b)), ab_(dot(a, b)), across_(norm2(cross(a, b))) {}

  /// Of their four-momenta, in a form that keeps its digits for fast daughters that fly together.
  [[nodiscard]] Float product(Float of_a, Float of_b) const {
    const Float a2 = square(of_a), b2 = square(of_b), energies = sqrt((aa_ + a2) * (bb_ + b2));
    return select(ab_ > 0.0F, (across_ + fma(a2, bb_ + b2, b2 * aa_)) / (energies + ab_), energies - ab_);
  }

  [[nodiscard]] Float mass(float of_a, float of_b) const {
    return sqrt(fma(2.0F, product(of_a, of_b), of_a * of_a + of_b * of_b));
  }

  // With the negative daughter first.
  [[nodiscard]] Float k0s() const { return mass(mass::pion, mass::pion); }
  [[nodiscard]] Float lambda() const { return mass(mass::pion, mass::proton); }
  [[nodiscard]] Float antilambda() const { return mass(mass::proton, mass::pion); }
  [[nodiscard]] Float photon() const { return mass(mass::electron, mass::electron); }

  // With the Lambda first.
  [[nodiscard]] Float xi() const { return mass(mass::lambda, mass::pion); }
  [[nodiscard]] Float omega() const { return mass(mass::lambda, mass::kaon); }

  /// Armenteros and Podolanski's variables, given the square of the summed momentum.
  [[nodiscard]] Float asymmetry(Float total2) const { return (bb_ - aa_) / total2; }
  [[nodiscard]] Float qt(Float total2) const { return sqrt(across_ / total2); }

private:
  Float aa_, bb_, ab_, across_;
};

inline Float rapidity_of(const Vec3& momentum, float mass) {
  const Float transverse2 = dot(momentum.xy(), momentum.xy()) + mass * mass, along = abs(momentum.z);
  return with_sign_of(momentum.z, 0.5F * logarithm(square(sqrt(fma(along, along, transverse2)) + along) / transverse2));
}

/// Of a neutral mother, on where its `flight` began.
inline track::Impact impact_of_line(const Vec3& momentum, const Vec3& flight) {
  const Float per_pt = 1.0F / max(length(momentum.xy()), 1e-9F);
  const Vec2 local = in_frame(flight.xy(), momentum.xy() * per_pt);
  return {local.y, fma(-local.x, momentum.z * per_pt, flight.z)};
}

/// A window of 0 holds nothing.
inline Mask is_within(Float mass, float nominal, float window) { return abs(mass - nominal) < window; }

/// Whether a mother's line of flight passes within `limit` of where its `flight` began. A limit of 0 is none.
inline Mask passes_within(const Vec3& momentum, const Vec3& flight, float limit) {
  return limit == 0 ? Mask(true) : norm2(cross(flight, momentum)) <= limit * limit * norm2(momentum);
}

/// The cosine between a mother's momentum and its flight; NaN if either is null.
inline Float pointing_of(const Vec3& momentum, const Vec3& flight) {
  const Float cosine = dot(momentum, flight) / (sqrt(norm2(momentum)) * sqrt(norm2(flight)));
  return select(is_finite(cosine), clamp(cosine, -1.0F, 1.0F), cosine - cosine);
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
