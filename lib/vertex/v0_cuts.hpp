#pragma once

// The cuts that all methods share.

#include "vertex/daughters.hpp"
#include "vertex/kinematics.hpp"
#include "vertex/pairs.hpp"
#include "vertex/weights.hpp"

#include <driftlane/v0.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// What a method makes of a pair.
struct Decay {
  Vertex vertex;
  Vec3 neg_momentum, pos_momentum;
  Float dca;

  [[nodiscard]] Vec3 momentum() const { return neg_momentum + pos_momentum; }
};

/// Each is written so that NaN fails it.
struct V0Cuts {
  V0Settings settings;
  Daughters::Views daughters;
  // Series, since the angle is at most 0.5 rad and the host's own functions may differ in their last bit.
  float loose_angle2 = settings.loosen_angle * settings.loosen_angle;
  float loose_cos = 1 - loose_angle2 / 2 * (1 - loose_angle2 / 12 * (1 - loose_angle2 / 30));
  float loose_sin = settings.loosen_angle * (1 - loose_angle2 / 6 * (1 - loose_angle2 / 20 * (1 - loose_angle2 / 42)));
  float loose_scale = settings.cos_pa_min / max(loosening(settings.loosen_below), 1e-3F);

  [[nodiscard]] Vec3 flight(const Pair& pair, const Vec3& vertex) const {
    return vertex - daughters.collisions[daughters.collision(pair.first)];
  }

  [[nodiscard]] Mask pass(const Pair& pair, const Decay& decay) const {
    const Float radius = length(decay.vertex.position.xy());
    const Mask passes = radius >= settings.r_min && radius <= settings.r_max &&
                        pointing_of(decay.momentum(), flight(pair, decay.vertex.position)) >=
                            least_pointing(sqrt(norm2(decay.momentum())));
    if (settings.k0s_window + settings.lambda_window + settings.photon_window == 0) return passes;
    const TwoBody masses(decay.neg_momentum, decay.pos_momentum);
    return passes && (is_within(masses.k0s(), mass::k0s, settings.k0s_window) ||
                      is_within(masses.lambda(), mass::lambda, settings.lambda_window) ||
                      is_within(masses.antilambda(), mass::lambda, settings.lambda_window) ||
                      is_within(masses.photon(), 0, settings.photon_window));
  }

  /// The cut loosens at low momentum, which keeps slow Lambdas from cascades. It never tightens.
  [[nodiscard]] Float least_pointing(Float momentum) const {
    return select(momentum < settings.loosen_below, min(loosening(momentum) * loose_scale, settings.cos_pa_min),
                  settings.cos_pa_min);
  }

  /// cos(atan(qt / p) + angle)
  template <class F> [[nodiscard]] F loosening(F p) const {
    return (p * loose_cos - settings.loosen_qt * loose_sin) / sqrt(p * p + settings.loosen_qt * settings.loosen_qt);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
