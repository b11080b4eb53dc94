#pragma once

#include "track/local_track.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// A track in the frame whose x axis is its direction. Vertices are fitted to these, so that they do not depend on the
/// frame that a track came in. A step is a change of x in that frame.
struct AlignedTrack {
  Trajectory path;
  Float bending; ///< `curvature_per_q_pt` of its field.

  [[nodiscard]] Helix helix() const { return path.helix(bending); }
  [[nodiscard]] Float pt() const { return 1.0F / abs(path.q_pt); }

  /// With the covariance as AliRoot and O2 transport it. The helix must be able to make the step.
  [[nodiscard]] LocalTrack stepped(Float step) const {
    const LocalTrack start = LocalTrack::of(path, bending);
    return start.at(start.x + step);
  }

  [[nodiscard]] AlignedTrack capped() const {
    AlignedTrack result = *this;
    result.path.cov = LocalTrack::of(path, bending).capped().cov;
    return result;
  }
};

/// The variances of y and z that `AlignedTrack::stepped` gives, as polynomials in the step.
struct Variances {
  std::array<Float, 5> y;
  std::array<Float, 3> z;

  static Variances of(const AlignedTrack& track) {
    using P = Parameter;
    const Covariance& cov = track.path.cov;
    const Float g = track.bending;
    return {{cov(P::y, P::y), 2.0F * cov(P::y, P::phi), fma(g, cov(P::y, P::q_pt), cov(P::phi, P::phi)),
             g * cov(P::phi, P::q_pt), square(0.5F * g) * cov(P::q_pt, P::q_pt)},
            {cov(P::z, P::z), 2.0F * cov(P::z, P::tgl), cov(P::tgl, P::tgl)}};
  }

  [[nodiscard]] Float of_y(Float h) const {
    return capped(fma(fma(fma(fma(y[4], h, y[3]), h, y[2]), h, y[1]), h, y[0]));
  }
  [[nodiscard]] Float of_z(Float h) const { return capped(fma(fma(z[2], h, z[1]), h, z[0])); }

private:
  static Float capped(Float variance) { return min(abs(variance), LocalTrack::variance_cap(Parameter::y)); }
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
