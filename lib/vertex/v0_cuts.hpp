#pragma once

// The cuts that all methods share.

#include "vertex/daughters.hpp"
#include "vertex/kinematics.hpp"
#include "vertex/pairs.hpp"
#include "vertex/weights.hpp"

#include <driftlane/v0.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

struct V0Masses {
  Float k0s, lambda, antilambda, photon;
};

/// What a method makes of a pair.
struct Decay {
  Vertex vertex;
  Vec3 neg_momentum, pos_momentum;
  Float dca;

  [[nodiscard]] Vec3 momentum() const { return neg_momentum + pos_momentum; }
  [[nodiscard]] V0Masses masses() const {
    const TwoBody daughters(neg_momentum, pos_momentum);
    return {daughters.k0s(), daughters.lambda(), daughters.antilambda(), daughters.photon()};
  }
};

/// Each is written so that NaN fails it.
struct DecayCuts {
  V0Settings settings;
  // Series, since the angle is at most 0.5 rad and the host's own functions may differ in their last bit.
  float loose_angle2 = settings.loosen_angle * settings.loosen_angle;
  float loose_cos = 1 - loose_angle2 / 2 * (1 - loose_angle2 / 12 * (1 - loose_angle2 / 30));
  float loose_sin = settings.loosen_angle * (1 - loose_angle2 / 6 * (1 - loose_angle2 / 20 * (1 - loose_angle2 / 42)));
  float loose_scale = settings.cos_pa_min / max(loosening(settings.loosen_below), 1e-3F);

  /// `first_seen` is the lower of the daughters' first radii.
  template <class Masses>
  [[nodiscard]] Mask pass(const Decay& decay, const Vec3& collision, Float first_seen, const Masses& masses_of) const {
    constexpr float cascade_window = 0.01F; // GeV; a little wider than the cascades' own.
    const Vec3 momentum = decay.momentum(), flight = decay.vertex.position - collision;
    const Float radius = length(decay.vertex.position.xy());
    const Mask passes = radius >= settings.r_min &&
                        radius <= min(first_seen + settings.overshoot_max, settings.r_max) &&
                        pointing_of(momentum, flight) >= least_pointing(sqrt(norm2(momentum)));
    const bool has_windows = settings.k0s_window + settings.lambda_window + settings.photon_window > 0;
    if (!has_windows && settings.miss_max == 0) return passes;
    const V0Masses masses = masses_of();
    const Float off_lambda = min(abs(masses.lambda - mass::lambda), abs(masses.antilambda - mass::lambda));
    const Mask is_in_window = is_within(masses.k0s, mass::k0s, settings.k0s_window) ||
                              off_lambda < settings.lambda_window ||
                              is_within(masses.photon, 0, settings.photon_window);
    const Mask may_be_of_cascade = Mask(settings.cascade_miss_max > 0) && off_lambda < cascade_window &&
                                   passes_within(momentum, flight, settings.cascade_miss_max);
    return passes && (Mask(!has_windows) || is_in_window) &&
           (passes_within(momentum, flight, settings.miss_max) || may_be_of_cascade);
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

/// The same for a pair in a search.
struct V0Cuts : DecayCuts {
  Daughters::Views daughters;

  [[nodiscard]] Vec3 collision(Int daughter) const { return daughters.collisions[daughters.collision(daughter)]; }
  [[nodiscard]] Vec3 flight(const Pair& pair, const Vec3& vertex) const { return vertex - collision(pair.first); }

  [[nodiscard]] Mask pass_pair(const Pair& pair, const Decay& decay) const {
    return pass(decay, collision(pair.first),
                min(daughters.first_radius(pair.first), daughters.first_radius(pair.second)),
                [&] { return decay.masses(); });
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
