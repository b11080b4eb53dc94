#pragma once

#include "track/trajectory.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// A track as ALICE stores it: at the abscissa `x` of a fixed frame, with snp as `Parameter::phi`.
struct LocalTrack {
  Vec2 frame; ///< The frame's x axis: cos and sin of alpha.
  Float x, y, z, snp, tgl, q_pt;
  Float bending; ///< `curvature_per_q_pt` of its field.
  Covariance cov;

  /// In the frame along the trajectory, where the two covariances are the same.
  static LocalTrack of(const Trajectory& track, Float bending) {
    const Vec2 local = in_frame(track.position, track.direction);
    return {track.direction, local.x, local.y, track.z, 0.0F, track.tgl, track.q_pt, bending, track.cov};
  }

  [[nodiscard]] Helix helix() const {
    return {turned({x, y}, frame), turned({cosine_of(snp), snp}, frame), z, tgl, bending * q_pt};
  }

  [[nodiscard]] Vec3 momentum() const { return helix().tangent() * (1.0F / abs(q_pt)); }

  [[nodiscard]] Trajectory trajectory() const {
    const Helix path = helix();
    const Float cosine = cosine_of(snp);
    return {path.position,
            path.direction,
            z,
            tgl,
            q_pt,
            transformed(cov, Derivatives{cosine, zero, zero, zero, zero},
                        Derivatives{-tgl * snp, one, zero, zero, zero},
                        Derivatives{-path.curvature * snp, zero, 1.0F / cosine, zero, zero})};
  }

  /// Only the half circle on which the track moves towards larger x can be reached.
  [[nodiscard]] Mask can_reach(Float new_x) const {
    return abs(snp) < steepest_sine && abs(fma(bending * q_pt, new_x - x, snp)) < steepest_sine;
  }

  /// Transport with AliRoot's Jacobian, which is evaluated at the start. It must be able to reach `new_x`.
  [[nodiscard]] LocalTrack at(Float new_x) const {
    const Float step = new_x - x;
    const Float change = bending * q_pt * step;
    const Float new_snp = snp + change;
    const Float cosine = cosine_of(snp);
    const Float per_cosines = 1.0F / (cosine + cosine_of(new_snp));
    const Float tan_half_turn = change * per_cosines;
    const Float arc = 2.0F * step * per_cosines *
                      select(abs(tan_half_turn) < 1e-4F, 1.0F, angle_of({1.0F, tan_half_turn}) / tan_half_turn);

    const Float z_by_tgl = step / cosine;
    const Float y_by_snp = z_by_tgl / square(cosine);
    const Float snp_by_q_pt = bending * step;
    const Float y_by_q_pt = 0.5F * snp_by_q_pt * y_by_snp;
    return {frame,
            new_x,
            fma(step * (snp + new_snp), per_cosines, y),
            fma(arc, tgl, z),
            new_snp,
            tgl,
            q_pt,
            bending,
            transformed(cov, Derivatives{one, zero, y_by_snp, zero, y_by_q_pt},
                        Derivatives{zero, one, y_by_snp * snp * tgl, z_by_tgl, y_by_q_pt * snp * tgl},
                        Derivatives{zero, zero, one, zero, snp_by_q_pt})};
  }

  /// With the variances as AliRoot keeps them, on input and after each transport: positive, and capped. The
  /// correlations stay.
  [[nodiscard]] LocalTrack capped() const {
    std::array<Float, Parameter::count> factors;
    unroll<Parameter::count>([&](auto i) { factors[i] = min(sqrt(variance_cap(i) / abs(cov(i, i))), 1.0F); });
    LocalTrack result = *this;
    result.cov = cov.scaled(factors);
    unroll<Parameter::count>([&](auto i) { result.cov(i, i) = abs(result.cov(i, i)); });
    return result;
  }

  static constexpr float variance_cap(int i) { return i == Parameter::phi || i == Parameter::tgl ? 1.0F : 1e4F; }
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
