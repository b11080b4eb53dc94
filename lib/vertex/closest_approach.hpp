#pragma once

// AliV0vertexer's search for where two tracks come closest: a seed from their circles, then Newton's
// method on a distance that is weighted by their errors.

#include "helix/local_track.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// The abscissa of each track of a pair, in its own frame.
struct Abscissae {
  Float neg, pos;
};

/// Of the circles' intersections, or the points where they face each other, the one at which the
/// tracks are nearer in space. Without any, the tracks stay where they are.
inline Abscissae seed_of(const LocalTrack& neg, const LocalTrack& pos) {
  const Helix a = neg.helix(), b = pos.helix();
  const Float signed_a = 1.0F / a.curvature, signed_b = 1.0F / b.curvature;
  const Float radius_a = abs(signed_a), radius_b = abs(signed_b);
  const Vec2 centre_a = a.position + left_of(a.direction) * signed_a;
  const Vec2 between = b.position + left_of(b.direction) * signed_b - centre_a;
  const Float distance = length(between);
  const Vec2 axis = between * (1.0F / distance);

  // With no field all of this is NaN, and fails every test below.
  const Mask are_apart = distance > radius_a + radius_b;
  const Mask do_cross = !are_apart && distance > abs(radius_a - radius_b);
  const Float along = 0.5F * ((radius_a - radius_b) * (radius_a + radius_b) / distance + distance);
  const Float across = select(do_cross, sqrt(max((radius_a - along) * (radius_a + along), 0.0F)), 0.0F);

  struct Candidate {
    Abscissae x;
    Float gap;
    Mask counts;
  };
  const auto candidate = [&](Float offset, Mask exists) {
    const auto abscissa = [&](const LocalTrack& track, Float if_apart) {
      return dot(track.frame, centre_a + turned({select(are_apart, if_apart, along), offset}, axis));
    };
    const Abscissae x{abscissa(neg, radius_a), abscissa(pos, distance - radius_b)};
    const auto is_reached = [](const LocalTrack& track, Float at) {
      return at > -3.0F && at < 300.0F && track.can_reach(at);
    };
    const Helix p = neg.at(x.neg).helix(), q = pos.at(x.pos).helix();
    const Vec2 gap = p.position - q.position;
    return Candidate{x, sqrt(dot(gap, gap) + square(p.z - q.z)),
                     exists && is_reached(neg, x.neg) && is_reached(pos, x.pos)};
  };
  const Candidate first = candidate(across, are_apart || do_cross), second = candidate(-across, do_cross);
  const Mask is_better =
      select(abs(second.gap - first.gap) < 1e-6F, second.x.neg + second.x.pos - (first.x.neg + first.x.pos),
             second.gap - first.gap) < 0.0F;
  return select_record(second.counts && (!first.counts || is_better), second.x,
                       select_record(first.counts, first.x, Abscissae{neg.x, pos.x}));
}

/// Minimises Q = k * (gap in xy)^2 + (gap in z)^2 / k over the two arcs, one evaluation at a time, so
/// that pairs which are done can leave their lanes between rounds.
class Descent {
public:
  Descent() = default;

  /// The tracks are at their seed.
  Descent(const LocalTrack& neg, const LocalTrack& pos)
      : neg_(neg.helix()), pos_(pos.helix()),
        k_(sqrt((neg.capped_variance(1) + pos.capped_variance(1)) / (neg.capped_variance(0) + pos.capped_variance(0)))),
        arcs_{0.0F, 0.0F}, step_{0.0F, 0.0F}, q_(0.0F), n_rounds_(0), n_trials_(max_trials) {}

  struct Progress {
    Mask is_done;
    Float q;       ///< The rest is where the descent stands if it is done.
    Vec2 neg, pos; ///< In xy.
  };

  /// Tries the pending step. If Q falls it is taken and the next is found; else it is halved.
  Progress try_step() {
    const Vec2 trial = arcs_ + step_;
    const Helix a = neg_.after(neg_.arc(trial.x)), b = pos_.after(pos_.arc(trial.y));
    const Vec2 gap = b.position - a.position;
    const Float gap_z = b.z - a.z, per_k = 1.0F / k_;
    const Float q = fma(k_, dot(gap, gap), per_k * square(gap_z));

    const Vec2 gradient{-fma(k_, dot(gap, a.direction), per_k * gap_z * a.tgl),
                        fma(k_, dot(gap, b.direction), per_k * gap_z * b.tgl)};
    const Float h_aa = fma(k_, 1.0F - a.curvature * cross(a.direction, gap), per_k * square(a.tgl));
    const Float h_bb = fma(k_, 1.0F + b.curvature * cross(b.direction, gap), per_k * square(b.tgl));
    const Float h_ab = -fma(k_, dot(a.direction, b.direction), per_k * a.tgl * b.tgl);
    const Float determinant = h_aa * h_bb - square(h_ab);
    Vec2 newton =
        Vec2{gradient.y * h_ab - gradient.x * h_bb, gradient.x * h_ab - gradient.y * h_aa} * (1.0F / determinant);
    newton = select_record(determinant == 0.0F, gradient * -1.0F, newton);
    newton = newton * select(dot(newton, gradient) > 0.0F, -1.0F, 1.0F);

    // Q is rounded, so a step that is too small to matter may never make it fall.
    const Mask has_stalled = n_rounds_ > 0 && is_negligible(step_);
    const Mask is_taken = q < q_ || n_trials_ >= max_trials || has_stalled;
    arcs_ = select_record(is_taken, trial, arcs_);
    step_ = select_record(is_taken, newton, step_ * 0.5F);
    q_ = select(is_taken, q, q_);
    n_rounds_ = n_rounds_ + ones_where(is_taken);
    n_trials_ = select(is_taken, 1, n_trials_ + 1);
    return {is_taken && (is_negligible(newton) || has_stalled || n_rounds_ > max_rounds || !is_finite(q)), q,
            a.position, b.position};
  }

private:
  static constexpr int max_rounds = 27;
  static constexpr int max_trials = 11;

  /// AliRoot's relative limit, with a floor in cm that single precision can reach.
  [[nodiscard]] Mask is_negligible(const Vec2& step) const {
    return abs(step.x) < fma(abs(arcs_.x), 1e-4F, 1e-4F) && abs(step.y) < fma(abs(arcs_.y), 1e-4F, 1e-4F);
  }

  Helix neg_, pos_;
  Float k_;
  Vec2 arcs_, step_; // Of the negative and the positive track.
  Float q_;
  Int n_rounds_, n_trials_;
};

} // namespace driftlane::DRIFTLANE_BACK_END
