#pragma once

// DCAFitterN's fit of one vertex to N tracks. It stops early, and its answer depends on how, so that is kept.

#include "vertex/prong_rows.hpp"
#include "vertex/prong_seeds.hpp"
#include "vertex/weights.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// All tracks weigh the same, and so do all directions.
template <std::size_t N> struct EqualWeights {
  template <class Tracks> EqualWeights(const Tracks& /*tracks*/, const Vec2& /*seed*/) {}

  [[nodiscard]] static Mask exist() { return true; }
  [[nodiscard]] static Vec3 of(int /*track*/, const Vec3& v) { return v; }
  [[nodiscard]] static Vec3 over_total(const Vec3& v) { return v * (1.0F / N); }
};

/// Each track weighs by its errors where it is level with a point.
template <std::size_t N> class TrackWeights {
public:
  /// `tracks(i)` gives an `AlignedTrack`.
  template <class Tracks> TrackWeights(const Tracks& tracks, const Vec2& point) : total_(weigh(tracks, point)) {}

  [[nodiscard]] Mask exist() const { return are_positive_ && total_.exists(); }
  [[nodiscard]] Vec3 of(int track, const Vec3& v) const { return weights_[track] * v; }
  [[nodiscard]] Vec3 over_total(const Vec3& v) const { return total_ * v; }
  [[nodiscard]] Mat3 vertex_covariance() const { return total_.matrix(are_positive_); }

private:
  template <class Tracks> Mat3 weigh(const Tracks& tracks, const Vec2& point) {
    Mat3 total = Mat3::null();
    unroll<N>([&](auto i) {
      const AlignedTrack track = tracks(i);
      const auto weighted = WeightedPoint::in_frame(track.stepped(track.helix().step_to(point)).capped());
      are_positive_ = are_positive_ && weighted.is_positive();
      weights_[i] = weighted.weight();
      total = total + weights_[i];
    });
    return total;
  }

  Mask are_positive_ = true;
  std::array<Mat3, N> weights_;
  Inverse total_;
};

/// A point on each track, which slides along the parabola that the track has at the seed.
template <std::size_t N> class SlidingPoints {
public:
  SlidingPoints(const std::array<ProngOutline, N>& tracks, const Vec2& seed) {
    unroll<N>([&](auto i) {
      const Helix& stored = tracks[i].helix;
      const Float step = stored.step_to(seed);
      const Helix helix = stored.stepped(step);
      const Float per_cosine = 1.0F / dot(stored.direction, helix.direction);
      const Float bend = stored.curvature * per_cosine * square(per_cosine);
      if (i == 0) origin_ = {seed.x, seed.y, helix.z};
      points_[i] = helix.point() - origin_;
      slopes_[i] = helix.tangent() * per_cosine;
      bends_[i] = Vec3{-stored.direction.y, stored.direction.x, stored.tgl * stored.curvature * step} * bend;
    });
  }

  struct Balance {
    Vec3 vertex;
    std::array<Vec3, N> pulls; ///< Each residual times its weight.
    Float chi2;                ///< Their sum, not their mean.
  };

  template <class Weights> [[nodiscard]] Balance balance(const Weights& weights) const {
    Vec3 sum = weights.of(0, points_[0]);
    unroll<N - 1>([&](auto i) { sum = sum + weights.of(i + 1, points_[i + 1]); });
    const Vec3 mean = weights.over_total(sum);
    Balance result{origin_ + mean, {}, 0.0F};
    unroll<N>([&](auto i) {
      result.pulls[i] = weights.of(i, points_[i] - mean);
      result.chi2 = result.chi2 + dot(result.pulls[i], points_[i] - mean);
    });
    return result;
  }

  /// Newton's step in each track's x; not finite if the Hessian is singular. Parallel tracks would make it so, and
  /// for those it `is_damped`.
  template <class Weights>
  [[nodiscard]] std::array<Float, N> newton_step(const Weights& weights, const Balance& now, bool is_damped) const {
    std::array<std::array<Float, N>, N> hessian; // Its lower triangle.
    std::array<Float, N> step;
    unroll<N>([&](auto i) {
      const Vec3 weighted = weights.of(i, slopes_[i]), vertex_slope = weights.over_total(weighted);
      // These terms would cancel in the true Hessian. DCAFitterN's has them, and its early stop lets them show.
      const auto following = [&](auto j) { return dot(now.pulls[i], weights.over_total(weights.of(j, bends_[j]))); };
      unroll<i>([&](auto j) {
        hessian[i][j] = -dot(vertex_slope, weights.of(j, slopes_[j])) - (is_damped ? 0.0F : following(j));
      });
      const Float straight = dot(weighted, slopes_[i] - vertex_slope), curved = dot(now.pulls[i], bends_[i]);
      hessian[i][i] = is_damped ? fma(straight, 1 + damping, abs(curved)) : straight + curved - following(i);
      step[i] = -dot(now.pulls[i], slopes_[i]);
    });
    unroll<N>([&](auto pivot) {
      hessian[pivot][pivot] = 1.0F / hessian[pivot][pivot];
      unroll<N - 1 - pivot>([&](auto below) {
        constexpr int i = pivot + 1 + below;
        const Float share = hessian[i][pivot] * hessian[pivot][pivot];
        unroll<below + 1>([&](auto k) {
          hessian[i][pivot + 1 + k] = fma(-share, hessian[pivot + 1 + k][pivot], hessian[i][pivot + 1 + k]);
        });
        step[i] = fma(-share, step[pivot], step[i]);
      });
    });
    unroll<N>([&](auto from_last) {
      constexpr int i = N - 1 - from_last;
      unroll<from_last>([&](auto k) { step[i] = fma(-hessian[i + 1 + k][i], step[i + 1 + k], step[i]); });
      step[i] = step[i] * hessian[i][i];
    });
    return step;
  }

  /// Each step starts with the seed's slope again.
  void slide(const std::array<Float, N>& steps, Mask mask) {
    unroll<N>([&](auto i) {
      const Float step = select(mask, steps[i], 0.0F);
      points_[i] = moved(points_[i], moved(slopes_[i], bends_[i], 0.5F * step), step);
    });
  }

private:
  static constexpr float damping = 1e-5F; // A hundred times the Hessian's rounding.

  Vec3 origin_; // Near the points, to keep the numbers small.
  std::array<Vec3, N> points_, slopes_, bends_;
};

struct ProngFit {
  Int status; ///< A `FitStatus`.
  Vec3 vertex;
  Float chi2;

  [[nodiscard]] Mask is_ok() const { return status == code_of(FitStatus::ok); }
};

/// `Weights` are those of the distance that is minimised. `tracks(i)` gives an `AlignedTrack`.
template <class Weights, std::size_t N, class Tracks>
ProngFit fit_prongs(const std::array<ProngOutline, N>& outlines, const Tracks& tracks, const ProngSeeds& seeds,
                    const ProngSettings& settings) {
  ProngFit best{code_of(FitStatus::no_seed), {0.0F, 0.0F, 0.0F}, 0.0F};
  Vec2 seed = seeds.first, other = seeds.second;
  Mask takes_part = seeds.first_passes, shuns_other = seeds.are_two;
  for (int turn = 0; turn < 2 && any(takes_part); ++turn) {
    const Weights weights(tracks, seed);
    SlidingPoints<N> points(outlines, seed);
    auto now = points.balance(weights);
    Mask has_weights = weights.exist(), is_running = takes_part && has_weights, has_drifted = false;
    for (int round = 0; round < settings.rounds && any(is_running); ++round) {
      const auto steps = points.newton_step(weights, now, settings.collinear);
      const Float last_chi2 = now.chi2;
      points.slide(steps, is_running);
      now = points.balance(weights);
      const Vec2 from_seed = now.vertex.xy() - seed, from_other = now.vertex.xy() - other;
      has_drifted =
          has_drifted || (is_running && shuns_other && dot(from_seed, from_seed) > dot(from_other, from_other));
      Mask has_moved = false;
      unroll<N>([&](auto i) { has_moved = has_moved || abs(steps[i]) >= settings.step_min; });
      is_running = is_running && !has_drifted && has_moved && now.chi2 <= last_chi2 * settings.chi2_ratio;
    }

    ProngFit fit{code_of(FitStatus::ok), now.vertex, abs(now.chi2) * (1.0F / N)};
    if (settings.distance == ProngDistance::mixed) {
      const TrackWeights<N> final_weights(tracks, seed);
      fit.vertex = points.balance(final_weights).vertex;
      has_weights = final_weights.exist();
    }
    const auto fails_if = [&](Mask mask, FitStatus status) { fit.status = select(mask, code_of(status), fit.status); };
    for (const ProngOutline& track : outlines)
      fails_if(!track.helix.can_step(track.helix.step_to(fit.vertex.xy())), FitStatus::unreachable);
    fails_if(!(fit.chi2 < settings.chi2_max), FitStatus::large_chi2);
    fails_if(has_drifted || !is_finite(fit.chi2 + fit.vertex.z), FitStatus::no_minimum);
    fails_if(!has_weights, FitStatus::bad_covariance);
    best = select_record(takes_part && (fit.status < best.status || (fit.is_ok() && fit.chi2 < best.chi2)), fit, best);

    std::swap(seed, other);
    takes_part = seeds.second_passes;
    shuns_other = !has_drifted;
  }
  return best;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
