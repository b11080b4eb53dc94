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

  [[nodiscard]] Float off_lambda() const { return min(abs(lambda - mass::lambda), abs(antilambda - mass::lambda)); }
  /// Within a window that is a little wider than the cascades' own.
  [[nodiscard]] Mask may_be_of_cascade() const { return off_lambda() < 0.01F; }
  /// Also before a collinear fit.
  [[nodiscard]] Mask may_be_photon() const { return photon < 0.03F; }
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
  std::array<float, 2> loose_turn = cos_and_sin(settings.loosen_angle);
  float loose_scale = settings.cos_pa_min / max(loosening(settings.loosen_below), 1e-3F);

  /// `first_seen` is the lower of the daughters' first radii.
  template <class Masses>
  [[nodiscard]] Mask pass(const Decay& decay, const Vec3& collision, Float first_seen, const Masses& masses_of) const {
    const Vec3 momentum = decay.momentum(), flight = decay.vertex.position - collision;
    const Float radius = length(decay.vertex.position.xy());
    const Mask passes = radius >= settings.r_min &&
                        radius <= min(first_seen + settings.overshoot_max, settings.r_max) &&
                        pointing_of(momentum, flight) >= least_pointing(sqrt(norm2(momentum)));
    const bool has_windows = settings.k0s_window + settings.lambda_window + settings.photon_window > 0;
    if (!has_windows && settings.miss_max == 0) return passes;
    const V0Masses masses = masses_of();
    const Mask is_in_window = is_within(masses.k0s, mass::k0s, settings.k0s_window) ||
                              masses.off_lambda() < settings.lambda_window ||
                              is_within(masses.photon, 0, settings.photon_window);
    const auto is_spared = [&](Mask by_mass, float miss_max) {
      return Mask(miss_max > 0) && by_mass && passes_within(momentum, flight, miss_max);
    };
    return passes && (Mask(!has_windows) || is_in_window) &&
           (passes_within(momentum, flight, settings.miss_max) ||
            is_spared(masses.may_be_of_cascade(), settings.cascade_miss_max) ||
            is_spared(masses.may_be_photon(), settings.photon_miss_max));
  }

  /// The cut loosens at low momentum, which keeps slow Lambdas from cascades. It never tightens.
  [[nodiscard]] Float least_pointing(Float momentum) const {
    return select(momentum < settings.loosen_below, min(loosening(momentum) * loose_scale, settings.cos_pa_min),
                  settings.cos_pa_min);
  }

  /// cos(atan(qt / p) + angle)
  template <class F> [[nodiscard]] F loosening(F p) const {
    return (p * loose_turn[0] - settings.loosen_qt * loose_turn[1]) /
           sqrt(p * p + settings.loosen_qt * settings.loosen_qt);
  }
};

/// The same for a pair in a search.
struct V0Cuts : DecayCuts {
  Daughters::Views daughters;

  [[nodiscard]] Vec3 collision(Int daughter) const { return daughters.collisions[daughters.collision(daughter)]; }
  [[nodiscard]] Vec3 flight(const Pair& pair, const Vec3& vertex) const { return vertex - collision(pair.first); }

  [[nodiscard]] Mask pass_pair(const Pair& pair, const Decay& decay) const {
    const Mask passes =
        pass(decay, collision(pair.first), min(daughters.first_radius(pair.first), daughters.first_radius(pair.second)),
             [&] { return decay.masses(); });
    if (settings.d_min_sigmas == 0 || !any(passes)) return passes;
    const Mask must_be_photon = daughters.is_kept_as_electron(pair.first) || daughters.is_kept_as_electron(pair.second);
    return passes && (!must_be_photon || decay.masses().may_be_photon());
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
