#pragma once

// The Kalman filter's update: Fruehwirth, Nucl. Instrum. Meth. A 262 (1987) 444.

#include "track/trajectory.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// Across the track in xy, and in z: a hit's residuals, or their variances.
struct Across {
  Float y, z;

  Across operator*(Float factor) const { return {y * factor, z * factor}; }
};

/// A hit's chi2, ignoring the track's small correlation of y and z.
inline Float chi2_of(const Trajectory& track, const Across& residual, const Across& variance) {
  return square(residual.y) / (abs(track.cov(0, 0)) + variance.y) +
         square(residual.z) / (abs(track.cov(1, 1)) + variance.z);
}

/// Takes measurements of two parameters in the chosen lanes, by default a hit's y and z. One after the other, they
/// need no inverse of a matrix.
template <Planes Kept = Planes::coupled, int First = Parameter::y, int Second = Parameter::z>
void update(Trajectory& track, const Across& residual, const Across& variance, Mask mask) {
  using P = Parameter;
  std::array<Float, P::count> shift;
  shift.fill(0.0F);
  const auto take = [&]<int Measured>(Float its_residual, Float its_variance) {
    const Covariance before = track.cov;
    const Float weight = select(mask, 1.0F / (abs(before(Measured, Measured)) + its_variance), 0.0F);
    const Float pull = select(mask, (its_residual - shift[Measured]) * weight, 0.0F);
    unroll<P::count>([&](auto i) {
      if constexpr (are_coupled(Kept, i, Measured)) shift[i] = fma(before(i, Measured), pull, shift[i]);
    });
    Covariance::for_elements<Kept>([&](auto i, auto j) {
      if constexpr (are_coupled(Kept, i, Measured))
        track.cov(i, j) = fma(-(before(i, Measured) * weight), before(j, Measured), before(i, j));
    });
  };
  take.template operator()<First>(residual.y, variance.y);
  take.template operator()<Second>(residual.z, variance.z);

  const Vec2 left = left_of(track.direction);
  const Vec2 direction = track.direction + left * clamp(shift[P::phi], -0.5F, 0.5F);
  track.position = track.position + left * shift[P::y];
  track.direction = direction * polynomial(dot(direction, direction) - 1.0F, 1.0F, -0.5F, 0.375F); // 1 / its length
  track.z = track.z + shift[P::z];
  // Noise can drive a fit anywhere; these limits keep its arithmetic finite.
  track.tgl = clamp(track.tgl + shift[P::tgl], -50.0F, 50.0F);
  track.q_pt = clamp(track.q_pt + shift[P::q_pt], -500.0F, 500.0F);
}

/// The same for a hit with this `chi2`. Above `doubtful_chi2` it loses weight rather than its place, so that a fit
/// which has strayed can find back.
inline void update_robustly(Trajectory& track, const Across& residual, const Across& variance, Float chi2,
                            float doubtful_chi2, Mask mask) {
  update(track, residual, variance * max(chi2 * (1 / doubtful_chi2), 1.0F), mask);
}

} // namespace driftlane::DRIFTLANE_BACK_END::track
