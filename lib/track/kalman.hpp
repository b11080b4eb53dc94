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

/// Takes a hit in the chosen lanes: y, then z, which spares the inverse of a matrix.
template <Planes Kept = Planes::coupled>
void update(Trajectory& track, const Across& residual, const Across& variance, Mask mask) {
  using P = Parameter;
  std::array<Float, P::count> shift;
  shift.fill(0.0F);
  unroll<2>([&](auto measured) {
    const Covariance before = track.cov;
    const Float weight =
        select(mask, 1.0F / (abs(before(measured, measured)) + (measured == P::y ? variance.y : variance.z)), 0.0F);
    const Float pull = select(mask, ((measured == P::y ? residual.y : residual.z) - shift[measured]) * weight, 0.0F);
    unroll<P::count>([&](auto i) {
      if constexpr (are_coupled(Kept, i, measured)) shift[i] = fma(before(i, measured), pull, shift[i]);
    });
    Covariance::for_elements<Kept>([&](auto i, auto j) {
      if constexpr (are_coupled(Kept, i, measured))
        track.cov(i, j) = fma(-(before(i, measured) * weight), before(j, measured), before(i, j));
    });
  });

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
