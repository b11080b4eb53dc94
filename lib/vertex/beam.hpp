#pragma once

#include "vertex/passage.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// What is known of the collisions' x and y beforehand, in cm.
struct Beam {
  float x, y, variance;

  /// One that is not stated is held loosely to the axis, so that a decay cannot draw a few tracks away.
  static Beam of(const tpc::Conditions& conditions) {
    constexpr float narrowest = 0.005F, if_unstated = 0.6F;
    const float width = conditions.states_beam() ? max(conditions.beam_width_cm, narrowest) : if_unstated;
    return {conditions.beam_x_cm, conditions.beam_y_cm, width * width};
  }

  [[nodiscard]] Across miss(const Passage& track) const { return track.residual({x, y, 0.0F}); }
};

/// The normal equations for a point in xy, counted from a beam.
struct PlaneFit {
  Float xx, yx, yy;
  Vec2 pull;

  static PlaneFit of(const Beam& beam) { return {1 / beam.variance, 0.0F, 1 / beam.variance, {0.0F, 0.0F}}; }
  static PlaneFit of(const Passage& track, const Beam& beam, Float weight) {
    const Vec2 left = left_of(track.helix.direction), weighted = left * weight;
    return {weighted.x * left.x, weighted.y * left.x, weighted.y * left.y, weighted * -beam.miss(track).y};
  }

  PlaneFit operator+(const PlaneFit& other) const {
    return {xx + other.xx, yx + other.yx, yy + other.yy, pull + other.pull};
  }

  [[nodiscard]] Inverse cov() const { return Inverse({xx, yx, yy, 0.0F, 0.0F, 1.0F}); }
  [[nodiscard]] Vec2 point() const { return (cov() * Vec3{pull.x, pull.y, 0.0F}).xy(); }
};

/// The stated beam, or else the one that a frame's tracks show, which they do far better than any one collision's.
Beam find_beam(Executor& executor, const Buffer<Record<Passage>>& passages, const tpc::Conditions& conditions);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
