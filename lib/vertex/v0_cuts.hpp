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

  [[nodiscard]] Mask points_back(const Pair& pair, const Decay& decay, float limit) const {
    return passes_within(decay.momentum(), flight(pair, decay.vertex.position), limit);
  }

  [[nodiscard]] Mask pass(const Pair& pair, const Decay& decay) const {
    constexpr float cascade_window = 0.01F; // GeV; a little wider than the cascades' own.
    const Float radius = length(decay.vertex.position.xy());
    const Float first_seen = min(daughters.first_radius(pair.first), daughters.first_radius(pair.second));
    const Mask passes = radius >= settings.r_min &&
                        radius <= min(first_seen + settings.overshoot_max, settings.r_max) &&
                        pointing_of(decay.momentum(), flight(pair, decay.vertex.position)) >=
                            least_pointing(sqrt(norm2(decay.momentum())));
    const bool has_windows = settings.k0s_window + settings.lambda_window + settings.photon_window > 0;
    if (!has_windows && settings.miss_max == 0) return passes;
    const TwoBody masses(decay.neg_momentum, decay.pos_momentum);
    const Float off_lambda = min(abs(masses.lambda() - mass::lambda), abs(masses.antilambda() - mass::lambda));
    const Mask is_in_window = is_within(masses.k0s(), mass::k0s, settings.k0s_window) ||
                              off_lambda < settings.lambda_window ||
                              is_within(masses.photon(), 0, settings.photon_window);
    const Mask may_be_of_cascade = Mask(settings.cascade_miss_max > 0) && off_lambda < cascade_window &&
                                   points_back(pair, decay, settings.cascade_miss_max);
    return passes && (Mask(!has_windows) || is_in_window) &&
           (points_back(pair, decay, settings.miss_max) || may_be_of_cascade);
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
