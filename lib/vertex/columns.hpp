#pragma once

// Vectors and matrices as the columns of a table.

#include "core/executor.hpp"
#include "track/helix.hpp"

#include <driftlane/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

struct Vec3Input {
  View<const float> x, y, z;

  Vec3Input(Executor& executor, const Column<float>& xs, const Column<float>& ys, const Column<float>& zs)
      : x(executor.input(xs)), y(executor.input(ys)), z(executor.input(zs)) {}

  [[nodiscard]] Vec3 operator[](Int row) const { return {gather(x, row), gather(y, row), gather(z, row)}; }
};

struct Vec3Output {
  View<float> x, y, z;

  void store(Lanes at, const Vec3& v) const {
    at.store(x, v.x);
    at.store(y, v.y);
    at.store(z, v.z);
  }
};

struct ImpactOutput {
  View<float> xy, z;

  void store(Lanes at, const track::Impact& impact) const {
    at.store(xy, impact.xy);
    at.store(z, impact.z);
  }
};

inline Mat3 gather_matrix(View<const PointCovariance> from, Int row) {
  const auto m = gather(from, row);
  return {m[0], m[1], m[2], m[3], m[4], m[5]};
}

inline void scatter_matrix(View<PointCovariance> to, Int row, const Mat3& m, Mask mask) {
  scatter(to, row, {m.xx, m.yx, m.yy, m.zx, m.zy, m.zz}, mask);
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
