#pragma once

// AliRoot's search for where two helices come closest: Newton's method, downhill from where they stand.

#include "track/helix.hpp"
#include "vertex/pairs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

struct Approach {
  Vec2 first, second; ///< The closest points, in xy.
  Vec2 arcs;          ///< To them, from the start.
  Float distance2;
};

/// Minimises (gap in xy)^2 + (gap in z)^2 over the two arcs, one evaluation at a time, so that pairs which are done
/// can leave their lanes between rounds.
class Descent {
public:
  Descent() = default;

  /// Gaps in z count `stretch` times.
  Descent(const Helix& a, const Helix& b, Float stretch)
      : a_{a.position, a.direction, 0.0F, a.tgl * stretch, a.curvature},
        b_{b.position, b.direction, (b.z - a.z) * stretch, b.tgl * stretch, b.curvature}, arcs_{0.0F, 0.0F},
        step_{0.0F, 0.0F}, distance2_(0.0F), count_(most_trials) {}

  struct Progress {
    Mask is_done;
    Approach approach; ///< If it is done.
  };

  Progress start() { return judge(a_, b_, true); }

  /// Tries the pending step. If the distance falls it is taken and the next is found; else it is halved.
  Progress try_step() {
    const Vec2 trial = arcs_ + step_;
    return judge(a_.after(a_.arc(trial.x)), b_.after(b_.arc(trial.y)), false);
  }

private:
  static constexpr int most_rounds = 27, most_trials = 11, per_round = 16;
  /// Newton's method squares the error, so a step below this, in cm, ends within rounding of the minimum.
  static constexpr float last_step = 0.01F;

  Progress judge(const Helix& a, const Helix& b, bool is_start) {
    const Vec3 gap = b.point() - a.point();
    const Float distance2 = norm2(gap);
    const Vec2 gradient{-dot(gap, a.tangent()), dot(gap, b.tangent())};
    const Float h_aa = fma(a.tgl, a.tgl, fma(-a.curvature, cross(a.direction, gap.xy()), 1.0F));
    const Float h_bb = fma(b.tgl, b.tgl, fma(b.curvature, cross(b.direction, gap.xy()), 1.0F));
    const Float h_ab = -dot(a.tangent(), b.tangent());
    const Float determinant = fma(h_aa, h_bb, -square(h_ab));
    const Vec2 newton =
        Vec2{cross({gradient.y, gradient.x}, Vec2{h_bb, h_ab}), cross(gradient, {h_aa, h_ab})} * (1.0F / determinant);
    const Float slope = dot(newton, gradient);
    const Vec2 downhill =
        select_record(determinant == 0.0F, gradient * -1.0F, newton * select(slope > 0.0F, -1.0F, 1.0F));
    const Mask is_last = determinant > 0.0F && abs(newton.x) < last_step && abs(newton.y) < last_step;

    // The distance is rounded, so a step that is too small to matter may never make it fall.
    const Mask has_stalled = is_start ? Mask(false) : is_negligible(step_);
    const Mask is_taken = distance2 < distance2_ || (count_ & (per_round - 1)) >= most_trials || has_stalled;
    arcs_ = select_record(is_taken, arcs_ + step_, arcs_);
    step_ = select_record(is_taken, downhill, step_ * 0.5F);
    distance2_ = select(is_taken, distance2, distance2_);
    count_ = select(is_taken, (count_ & -per_round) + per_round, count_) + 1;

    const Vec2 rest = select_record(is_last, newton, Vec2{0.0F, 0.0F});
    return {is_taken && (is_last || is_negligible(downhill) || has_stalled || count_ > (most_rounds + 1) * per_round ||
                         !is_finite(distance2)),
            {a.position + a.direction * rest.x, b.position + b.direction * rest.y, arcs_,
             abs(distance2 + dot(rest, gradient))}};
  }

  /// AliRoot's relative limit, with a floor in cm that single precision can reach.
  [[nodiscard]] Mask is_negligible(const Vec2& step) const {
    return abs(step.x) < fma(abs(arcs_.x), 1e-4F, 1e-4F) && abs(step.y) < fma(abs(arcs_.y), 1e-4F, 1e-4F);
  }

  Helix a_, b_;
  Vec2 arcs_, step_; // Of the first helix and the second.
  Float distance2_;
  Int count_; // Rounds times `per_round`, plus this round's trials.
};

/// The descents of a tile, in its scratch memory.
class Descents {
public:
  /// Runs `n` of them, each from `begin(Lanes)`, and calls `arrive(number, approach, mask)` as they end.
  template <class Begin, class Arrive> void run(const Team& team, int n, const Begin& begin, const Arrive& arrive) {
    const auto step_into = [&](int list, Numbered pair, Mask is_busy) {
      const auto progress = pair.descent.try_step();
      lists_[list].append(pair, is_busy && !progress.is_done);
      arrive(pair.number, progress.approach, is_busy && progress.is_done);
    };
    lists_[0].clear(team);
    // Few are done at the start, so the first step is taken before any is listed.
    team.for_lanes(n, [&](Lanes at) {
      Numbered pair{at.index(), begin(at)};
      const auto progress = pair.descent.start();
      arrive(pair.number, progress.approach, at.active() && progress.is_done);
      step_into(0, pair, at.active() && !progress.is_done);
    });
    for (int current = 0; lists_[current].size(team) > 0; current = 1 - current) {
      lists_[1 - current].clear(team);
      team.for_lanes(lists_[current].size(team),
                     [&](Lanes at) { step_into(1 - current, lists_[current].load(at), at.active()); });
    }
  }

private:
  struct Numbered {
    Int number;
    Descent descent;
  };

  std::array<PairList<Numbered>, 2> lists_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
