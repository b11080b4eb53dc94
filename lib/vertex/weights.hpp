#pragma once

// What a track says about a vertex near it.

#include "track/local_track.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

/// A point whose errors are independent along three axes.
class WeightedPoint {
public:
  /// AliRoot's: a track says much across its flight, and almost nothing along it.
  static WeightedPoint across(const LocalTrack& track) {
    const Helix helix = track.helix();
    const Float per_cosine = 1.0F / cosine_of(track.snp);
    // How a displacement shows in the track's y and z, once it has slid along the track to the plane of those.
    const Vec2 in_y = left_of(helix.direction) * per_cosine, in_z = track.frame * (-track.tgl * per_cosine);
    return {track, {in_y.x, in_y.y, 0.0F}, {in_z.x, in_z.y, 1.0F}, helix.tangent(), 1e-4F / norm2(helix.tangent())};
  }

  /// DCAFitterN's: the track's errors in y and z, and five times the variance of y along its frame's x.
  static WeightedPoint in_frame(const LocalTrack& track) {
    return {track,
            {-track.frame.y, track.frame.x, 0.0F},
            {0.0F, 0.0F, 1.0F},
            {track.frame.x, track.frame.y, 0.0F},
            0.2F / track.cov(0, 0)};
  }

  [[nodiscard]] const Vec3& point() const { return point_; }
  [[nodiscard]] Mask is_positive() const {
    return weights_[0] > 0.0F && weights_[1] > 0.0F && weights_[0] + weights_[1] < 1e30F;
  }

  [[nodiscard]] Mat3 weight() const {
    Mat3 sum = Mat3::null();
    unroll<3>([&](auto i) { sum = sum.plus_outer(axes_[i], weights_[i]); });
    return sum;
  }

  /// The weight times `offset`.
  [[nodiscard]] Vec3 pull(const Vec3& offset) const {
    Vec3 sum{0.0F, 0.0F, 0.0F};
    unroll<3>([&](auto i) { sum = moved(sum, axes_[i], dot(axes_[i], offset) * weights_[i]); });
    return sum;
  }

  [[nodiscard]] Float chi2(const Vec3& offset) const {
    Float sum = 0.0F;
    unroll<3>([&](auto i) { sum = fma(square(dot(axes_[i], offset)), weights_[i], sum); });
    return sum;
  }

private:
  WeightedPoint(const LocalTrack& track, const Vec3& in_y, const Vec3& in_z, const Vec3& third, Float third_weight)
      : point_(track.helix().point()) {
    const Float y_weight = 1.0F / track.cov(0, 0), z_by_y = track.cov(1, 0) * y_weight;
    axes_ = {in_y, moved(in_z, in_y, -z_by_y), third};
    weights_ = {y_weight, 1.0F / fma(-z_by_y, track.cov(1, 0), track.cov(1, 1)), third_weight};
  }

  Vec3 point_;
  std::array<Vec3, 3> axes_;
  std::array<Float, 3> weights_;
};

struct Vertex {
  Vec3 position;
  Mat3 cov; ///< Null if there is none.
  Float chi2;
};

/// The weighted mean. If the weights have no inverse it is the midpoint, with AliRoot's chi2 of 12.
inline Vertex weighted_mean(const WeightedPoint& a, const WeightedPoint& b) {
  const Inverse cov(a.weight() + b.weight());
  const Vec3 gap = b.point() - a.point(); // Working from a's point keeps the numbers small.
  const Vec3 offset = cov * b.pull(gap);
  const Float chi2 = a.chi2(offset) + b.chi2(offset - gap);
  const Mask exists = a.is_positive() && b.is_positive() && cov.exists() && is_finite(chi2);
  return {a.point() + select_record(exists, offset, gap * 0.5F), cov.matrix(exists), select(exists, chi2, 12.0F)};
}

/// AliRoot's legacy vertex: each global coordinate is a mean of its own, and chi2 is 0.
inline Vertex mean_by_coordinate(const LocalTrack& a, const LocalTrack& b) {
  const auto variances = [](const LocalTrack& track) {
    constexpr float misalignment = 0.0005F * 0.0005F;
    return Vec3{fma(track.cov(0, 0), square(track.frame.y), misalignment),
                fma(track.cov(0, 0), square(track.frame.x), misalignment), track.cov(1, 1)};
  };
  const Vec3 of_a = variances(a), of_b = variances(b), start = a.helix().point(), gap = b.helix().point() - start;
  const Vec3 share{of_a.x / (of_a.x + of_b.x), of_a.y / (of_a.y + of_b.y), of_a.z / (of_a.z + of_b.z)};
  return {start + Vec3{gap.x * share.x, gap.y * share.y, gap.z * share.z},
          Mat3::diagonal({of_b.x * share.x, of_b.y * share.y, of_b.z * share.z}), 0.0F};
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
