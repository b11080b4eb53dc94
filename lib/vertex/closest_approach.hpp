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

  /// Where the helices stand.
  struct Trial {
    Helix a, b;
  };

  Progress start() { return judge(a_, b_, true); }

  /// After the pending step.
  template <bool IsLine> [[nodiscard]] Trial trial() const {
    const Vec2 arcs = arcs_ + step_;
    const auto along_line = [&] {
      return Helix{a_.position + a_.direction * arcs.x, a_.direction, fma(arcs.x, a_.tgl, a_.z), a_.tgl, 0.0F};
    };
    return {IsLine ? along_line() : a_.after(a_.arc(arcs.x)), b_.after(b_.arc(arcs.y))};
  }

  /// If the distance has fallen, the step is taken and the next is found; else it is halved.
  Progress judge(const Trial& trial) { return judge(trial.a, trial.b, false); }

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

/// The descents of a tile, in its scratch memory. If the first of each pair `IsLine`, it costs no sines.
template <bool IsLine> class Descents {
public:
  struct Ended {
    Int number;
    Approach approach;
  };

  /// Runs `n` of them, each from `begin(Lanes)`, and lists them as they end.
  template <class Begin> PairList<Ended>& run(const Team& team, int n, const Begin& begin) {
    const auto try_step = [](Lanes /*at*/, Passing& its) { its.trial = its.pair.descent.template trial<IsLine>(); };
    const auto judge = [](Lanes /*at*/, Passing& its) { its.progress = its.pair.descent.judge(its.trial); };
    const auto list_into = [&](int list) {
      return [&, list](Lanes /*at*/, const Passing& its) {
        lists_[list].append(its.pair, its.is_busy && !its.progress.is_done);
        ended_.append({its.pair.number, its.progress.approach}, its.is_busy && its.progress.is_done);
      };
    };
    ended_.clear(team);
    lists_[0].clear(team);
    // Few are done at the start, so the first step is taken before any is listed.
    team.in_steps<Passing>(
        n, [&](Lanes at, Passing& its) { its.pair = {at.index(), begin(at)}; },
        [&](Lanes at, Passing& its) {
          const auto progress = its.pair.descent.start();
          if (any(progress.is_done))
            ended_.append({its.pair.number, progress.approach}, at.active() && progress.is_done);
          its.is_busy = at.active() && !progress.is_done;
        },
        try_step, judge, list_into(0));
    for (int current = 0; lists_[current].size(team) > 0; current = 1 - current) {
      lists_[1 - current].clear(team);
      const auto load = [&](Lanes at, Passing& its) {
        its.pair = lists_[current].load(at);
        its.is_busy = at.active();
        try_step(at, its);
      };
      team.in_steps<Passing>(lists_[current].size(team), load, judge, list_into(1 - current));
    }
    return ended_;
  }

private:
  struct Numbered {
    Int number;
    Descent descent;
  };
  struct Passing {
    Numbered pair;
    Mask is_busy;
    Descent::Trial trial;
    Descent::Progress progress;
  };

  std::array<PairList<Numbered>, 2> lists_;
  PairList<Ended> ended_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
