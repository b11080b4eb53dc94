#pragma once

// The least-squares fit of a decay's vertex and momenta: Billoir, Fruehwirth and Regler, Nucl. Instrum. Meth. A 241
// (1985) 115. Its covariance is kept as a square root, a list of independent shifts, so that it stays positive in
// single precision, and every constraint is the same update: Potter and Stern, AIAA Guidance and Control Conference
// (1963).

#include "track/aligned_track.hpp"
#include "track/matter.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

/// A daughter near the vertex.
struct Prong {
  AlignedTrack track;
  Species species;

  [[nodiscard]] Float pt_at(Float q_pt) const { return max(species.charge, 1.0F) / abs(q_pt); }
  [[nodiscard]] Vec3 momentum() const { return track.helix().tangent() * pt_at(track.path.q_pt); }
};

/// What a prong says about a vertex that is level with it.
class Sighting {
public:
  Sighting() = default;
  Sighting(Prong prong, const Vec2& vertex) {
    prong.track.path.advance(prong.track.helix().arc_towards(vertex), prong.track.bending);
    helix_ = prong.track.helix();
    q_pt_ = prong.track.path.q_pt;
    const auto per_pivot = factorise(prong.track.path.cov);
    const Vec2 left = left_of(helix_.direction), back = helix_.direction * -helix_.tgl;
    axes_[0] = Vec3{left.x, left.y, 0.0F} * per_pivot[0];
    axes_[1] = moved({back.x, back.y, 1.0F}, axes_[0], -root_(1, 0)) * per_pivot[1];
  }

  [[nodiscard]] const Helix& helix() const { return helix_; }
  /// An offset from the track along each of these is independent, and in its errors.
  [[nodiscard]] const std::array<Vec3, 2>& axes() const { return axes_; }

  /// Of phi, tgl and q_pt, if the track is pulled to a vertex at this offset.
  [[nodiscard]] Vec3 change_by_vertex(const Vec3& offset) const {
    Vec3 change{helix_.curvature * dot(helix_.direction, offset.xy()), 0.0F, 0.0F};
    unroll<2>([&](auto i) { change = moved(change, column(i), dot(axes_[i], offset)); });
    return change;
  }
  /// The same for each of three errors that no vertex takes away.
  [[nodiscard]] Vec3 own_error(int i) const { return column(2 + i); }

  [[nodiscard]] Helix changed(const Vec3& change) const {
    Helix result = helix_;
    result.direction = turned(helix_.direction, direction_of(change.x));
    result.tgl = helix_.tgl + change.y;
    return result;
  }
  [[nodiscard]] Float q_pt() const { return q_pt_; }

private:
  [[nodiscard]] Vec3 column(int j) const {
    const auto at = [&](int i) { return i >= j ? root_(i, j) : Float(0.0F); };
    return {at(Parameter::phi), at(Parameter::tgl), at(Parameter::q_pt)};
  }

  /// Cholesky's, with a floor on the pivots: an AO2D's correlations have 8 bits, and need not be consistent.
  std::array<Float, Parameter::count> factorise(const Covariance& cov) {
    constexpr float least_share = 1e-4F;
    std::array<Float, Parameter::count> per_pivot;
    Covariance::for_elements([&](auto i, auto j) {
      Float rest = cov(i, j);
      unroll<j>([&](auto k) { rest = fma(-root_(i, k), root_(j, k), rest); });
      if constexpr (i == j) {
        root_(i, i) = sqrt(max(rest, fma(abs(cov(i, i)), least_share, 1e-20F)));
        per_pivot[i] = 1.0F / root_(i, i);
      } else {
        root_(i, j) = rest * per_pivot[j];
      }
    });
    return per_pivot;
  }

  Helix helix_;
  Float q_pt_;
  Covariance root_; // Lower triangular.
  std::array<Vec3, 2> axes_;
};

/// A decay's vertex and momenta, or a small shift of them.
template <int N> struct Kinematics {
  Vec3 vertex;
  std::array<Vec3, N> momenta;

  [[nodiscard]] Vec3 momentum() const {
    Vec3 sum = momenta[0];
    unroll<N - 1>([&](auto i) { sum = sum + momenta[i + 1]; });
    return sum;
  }

  void add(const Kinematics& shift, Float share) {
    vertex = moved(vertex, shift.vertex, share);
    unroll<N>([&](auto i) { momenta[i] = moved(momenta[i], shift.momenta[i], share); });
  }
};

/// A quantity of a decay is its `value`, and a function that gives its `change` under a shift.
template <class Change> struct Quantity {
  Float value;
  Change change;
};
template <class Change> Quantity(Float, Change) -> Quantity<Change>;

template <int N> class DecayFit {
public:
  static constexpr int n_errors = 3 + 3 * N;
  /// How much each independent error changes a quantity.
  using Spread = std::array<Float, n_errors>;

  DecayFit(const std::array<Prong, N>& prongs, Vec3 vertex) {
    constexpr int most_rounds = 6;
    std::array<Sighting, N> seen;
    for (int round = 1;; ++round) {
      for (int i = 0; i < N; ++i) seen[i] = Sighting(prongs[i], vertex.xy());
      const auto [cov, step] = solve(seen, vertex);
      // A lane that has settled keeps its place, and so repeats its last round.
      const Mask goes_on = Mask(round < most_rounds) && !is_linear_over(seen, step.xy());
      if (any(goes_on)) {
        vertex = select_record(goes_on, vertex + step, vertex);
        continue;
      }
      finish(prongs, seen, vertex + step, cov);
      return;
    }
  }

  [[nodiscard]] Mask exists() const { return exists_; }
  [[nodiscard]] const Kinematics<N>& decay() const { return decay_; }
  [[nodiscard]] const std::array<Kinematics<N>, n_errors>& errors() const { return errors_; }
  [[nodiscard]] Float chi2() const { return chi2_; }
  /// A prong at the vertex, before the fit.
  [[nodiscard]] const Helix& helix(int prong) const { return helices_[prong]; }

  template <class Change> [[nodiscard]] Spread spread(const Change& change) const {
    Spread result;
    for (int i = 0; i < n_errors; ++i) result[i] = change(errors_[i]);
    return result;
  }

  static Float covariance(const Spread& a, const Spread& b) {
    Float sum = a[0] * b[0];
    for (int i = 1; i < n_errors; ++i) sum = fma(a[i], b[i], sum);
    return sum;
  }

  template <class Change> [[nodiscard]] Float variance(const Quantity<Change>& quantity) const {
    const Spread its = spread(quantity.change);
    return covariance(its, its);
  }

  [[nodiscard]] Mat3 vertex_cov() const {
    Mat3 sum = Mat3::null();
    for (const Kinematics<N>& error : errors_) sum = sum.plus_outer(error.vertex, 1.0F);
    return sum;
  }

  /// Takes a measurement of `quantity_of(decay)`, which may be exact. Each further round linearises it anew.
  template <int Rounds = 1, class QuantityOf>
  void constrain(const QuantityOf& quantity_of, Float measured, Float own_variance = 0.0F) {
    Kinematics<N> fitted = decay_, gain;
    Spread its;
    Float total, pull = 0.0F;
    for (int round = 0; round < Rounds; ++round) {
      const auto quantity = quantity_of(fitted);
      its = spread(quantity.change);
      total = covariance(its, its) + max(own_variance, 1e-20F);
      pull = (measured - quantity.value + (round > 0 ? pull * quantity.change(gain) : Float(0.0F))) / total;
      gain = null_record<Kinematics<N>>();
      for (int i = 0; i < n_errors; ++i) gain.add(errors_[i], its[i]);
      fitted = decay_;
      fitted.add(gain, pull);
    }
    decay_ = fitted;
    chi2_ = fma(square(pull), total, chi2_);
    const Float shrinking = -1.0F / (total + sqrt(total * own_variance));
    for (int i = 0; i < n_errors; ++i) errors_[i].add(gain, shrinking * its[i]);
  }

private:
  struct Solution {
    Inverse cov;
    Vec3 step;
  };

  static Solution solve(const std::array<Sighting, N>& seen, const Vec3& vertex) {
    // Parallel tracks say nothing along their way. The second term keeps the matrix within single precision.
    constexpr float vaguest = 20, least_share = 1e-6F; // cm
    Mat3 weight = Mat3::null();
    Vec3 pull{0.0F, 0.0F, 0.0F};
    for (const Sighting& one : seen) {
      for (const Vec3& axis : one.axes()) {
        weight = weight.plus_outer(axis, 1.0F);
        pull = moved(pull, axis, dot(axis, one.helix().point() - vertex));
      }
    }
    const Float prior = fma(weight.xx + weight.yy + weight.zz, least_share, 1 / (vaguest * vaguest));
    const Inverse cov(weight + Mat3::diagonal({prior, prior, prior}));
    return {cov, cov * pull};
  }

  /// Whether the tracks' errors hardly change over a step, and their bend is lost in those. It holds for NaN.
  static Mask is_linear_over(const std::array<Sighting, N>& seen, const Vec2& step) {
    constexpr float longest = 1.5F, most_sag = 0.1F; // cm, errors
    const Float step2 = dot(step, step);
    Mask bends = step2 > longest * longest;
    for (const Sighting& one : seen)
      bends = bends || square(0.5F * one.helix().curvature * step2) * norm2(one.axes()[0]) > most_sag * most_sag;
    return !bends;
  }

  void finish(const std::array<Prong, N>& prongs, const std::array<Sighting, N>& seen, const Vec3& vertex,
              const Inverse& cov) {
    const auto vertex_errors = cov.errors();
    decay_.vertex = vertex;
    chi2_ = 0.0F;
    exists_ = cov.exists();
    for (int k = 0; k < n_errors; ++k) {
      errors_[k] = null_record<Kinematics<N>>();
      if (k < 3) errors_[k].vertex = vertex_errors[k];
    }
    for (int i = 0; i < N; ++i) {
      const Vec3 offset = vertex - seen[i].helix().point(), change = seen[i].change_by_vertex(offset);
      for (const Vec3& axis : seen[i].axes()) chi2_ = chi2_ + square(dot(axis, offset));
      helices_[i] = seen[i].helix();
      const Helix helix = seen[i].changed(change);
      const Float q_pt = seen[i].q_pt() + change.z, pt = prongs[i].pt_at(q_pt), per_q_pt = 1.0F / q_pt;
      const Vec3 momentum = decay_.momenta[i] = helix.tangent() * pt;
      const auto shift_by = [&](const Vec3& of) {
        return moved({-momentum.y * of.x, momentum.x * of.x, pt * of.y}, momentum, -of.z * per_q_pt);
      };
      unroll<3>([&](auto k) {
        errors_[k].momenta[i] = shift_by(seen[i].change_by_vertex(vertex_errors[k]));
        errors_[3 + 3 * i + k].momenta[i] = shift_by(seen[i].own_error(k));
      });
    }
  }

  Kinematics<N> decay_;
  std::array<Kinematics<N>, n_errors> errors_;
  std::array<Helix, N> helices_;
  Float chi2_;
  Mask exists_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
