#pragma once

#include "core/primitives.hpp"
#include "tpc/track/model.hpp"
#include "track/track_reader.hpp"

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

/// A TPC track where it passes the beam, flown backwards.
struct Passage {
  Helix helix;
  Across weight; ///< Its inverse variances; 0 if it is unusable.

  /// Of a point nearby.
  [[nodiscard]] Across residual(const Vec3& point) const {
    const Vec2 offset = in_frame(point.xy() - helix.position, helix.direction);
    return {offset.y - 0.5F * helix.curvature * square(offset.x), point.z - fma(helix.tgl, offset.x, helix.z)};
  }

  /// `blur` is the point's own variance along each axis.
  [[nodiscard]] Float chi2(const Across& miss, Float blur) const {
    return select(weight.y > 0.0F,
                  square(miss.y) * weight.y / fma(blur, weight.y, 1.0F) +
                      square(miss.z) * weight.z / fma(blur, weight.z, 1.0F),
                  1e9F);
  }
};

/// For each track. The errors include its scattering on the way.
Buffer<Record<Passage>> pass_beam(Executor& executor, const tpc::Tracks& tracks, const tpc::Conditions& conditions);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
