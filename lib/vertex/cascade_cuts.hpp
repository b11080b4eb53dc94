#pragma once

// What the search for cascades and their refit share.

#include "vertex/kinematics.hpp"
#include "vertex/track_source.hpp"

#include <driftlane/cascade.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The caller's V0s, for kernels.
struct V0Reader {
  int size;
  View<const std::uint32_t> collision, neg, pos;
  Vec3Input vertex, neg_momentum, pos_momentum;
  View<const PointCovariance> covariances;
  bool has_covariances;

  [[nodiscard]] Vec3 momentum(Int row) const { return neg_momentum[row] + pos_momentum[row]; }
  [[nodiscard]] Mat3 cov(Int row) const { return has_covariances ? gather_matrix(covariances, row) : Mat3::null(); }

  /// Whether a V0 passes the cuts as a cascade's Lambda or anti-Lambda.
  [[nodiscard]] Mask may_be_lambda(Int row, Mask is_anti, const Vec3Input& collisions,
                                   const CascadeSettings& cuts) const {
    const TwoBody daughters(neg_momentum[row], pos_momentum[row]);
    const Vec3 flight = vertex[row] - collisions[gather(collision, row)], total = momentum(row);
    return is_within(select(is_anti, daughters.antilambda(), daughters.lambda()), mass::lambda, cuts.lambda_window) &&
           norm2(cross(flight, total)) >= cuts.v0_d_min * cuts.v0_d_min * norm2(total);
  }
};

struct CascadeMasses {
  Float xi, omega;
};

struct CascadeDecay {
  Vec3 vertex, v0_vertex, v0_momentum, bachelor_momentum;

  [[nodiscard]] Vec3 momentum() const { return v0_momentum + bachelor_momentum; }
  [[nodiscard]] CascadeMasses masses() const {
    const TwoBody daughters(v0_momentum, bachelor_momentum);
    return {daughters.xi(), daughters.omega()};
  }

  /// Seen from the collision, it flies outwards, and the V0 decays further out. NaN fails.
  template <class Masses>
  [[nodiscard]] Mask passes(const CascadeSettings& cuts, const Vec3& collision, const Masses& masses_of) const {
    const Vec3 flight = vertex - collision;
    const Vec2 origin = origin_for(collision);
    const Float radius = length(vertex.xy());
    const Mask is_in_place = radius >= cuts.r_min && radius <= cuts.r_max && dot(flight, momentum()) >= 0.0F &&
                             length(vertex.xy() - origin) <= length(v0_vertex.xy() - origin) &&
                             pointing_of(momentum(), flight) >= cuts.cos_pa_min &&
                             passes_within(momentum(), flight, cuts.miss_max);
    if (cuts.xi_window + cuts.omega_window == 0) return is_in_place;
    const CascadeMasses its = masses_of();
    return is_in_place &&
           (is_within(its.xi, mass::xi, cuts.xi_window) || is_within(its.omega, mass::omega, cuts.omega_window));
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
