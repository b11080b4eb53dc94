#pragma once

// What a fitted decay says about its mother, and the constraints on that.

#include "vertex/circles.hpp"
#include "vertex/decay_fit.hpp"
#include "vertex/kinematics.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// Where to begin a fit: the crossing of two tracks in xy at which they are nearer in z. Of two that are about as good,
/// it is the one nearer to the collision.
inline Vec3 first_guess(const Helix& first, const Helix& second, const Vec3& collision) {
  constexpr float gap_per_distance = 0.005F;
  const Circle a = Circle::of(first), b = Circle::of(second);
  const CirclePair circles(a, b);
  const auto turns = circles.turns(a, b);
  std::array<Vec3, 2> points;
  std::array<Float, 2> gaps;
  unroll<2>([&](auto i) {
    const Vec2 point = circles.global(
        {0.5F * (circles.on_first() + circles.on_second()), i == 0 ? circles.half_chord() : -circles.half_chord()});
    const Float z_a = a.rough_z_after(turns[i].first), z_b = b.rough_z_after(turns[i].second);
    points[i] = {point.x, point.y, 0.5F * (z_a + z_b)};
    gaps[i] = fma(length(point - collision.xy()), gap_per_distance, abs(z_a - z_b));
  });
  return select_record(gaps[1] < gaps[0], points[1], points[0]);
}

/// The same for tracks that begin parallel: where their circles touch.
inline Vec3 touching_point(const Helix& first, const Helix& second) {
  const CirclePair circles(Circle::of(first), Circle::of(second));
  const Vec2 point = circles.global({circles.in_proportion(), 0.0F});
  return {point.x, point.y, fma(first.arc_towards(point), first.tgl, first.z)};
}

/// Between two tracks, where each passes a point in xy that is near to both.
inline Float distance_at(const Helix& first, const Helix& second, const Vec2& point) {
  return sqrt(norm2(first.stepped(first.step_to(point)).point() - second.stepped(second.step_to(point)).point()));
}

/// The mother's, given the daughters'.
template <int N> auto mass_of(const Kinematics<N>& decay, const std::array<Float, std::size_t{N}>& masses) {
  std::array<Float, N> energies;
  Float energy = 0.0F, mass2 = 0.0F;
  unroll<N>([&](auto i) {
    energies[i] = sqrt(fma(masses[i], masses[i], norm2(decay.momenta[i])));
    energy = energy + energies[i];
    mass2 = fma(masses[i], masses[i], mass2);
    unroll<i>([&](auto j) {
      mass2 = fma(2.0F, TwoBody(decay.momenta[i], decay.momenta[j]).product(masses[i], masses[j]), mass2);
    });
  });
  const Float mass = sqrt(mass2), per_mass = 1.0F / mass;
  std::array<Vec3, N> gradient;
  unroll<N>([&](auto i) { gradient[i] = (decay.momenta[i] * (energy / energies[i]) - decay.momentum()) * per_mass; });
  return Quantity{mass, [gradient](const Kinematics<N>& shift) {
                    Float sum = dot(gradient[0], shift.momenta[0]);
                    unroll<N - 1>([&](auto i) { sum = sum + dot(gradient[i + 1], shift.momenta[i + 1]); });
                    return sum;
                  }};
}

template <int N>
void constrain_mass(DecayFit<N>& fit, const std::array<Float, std::size_t{N}>& of_daughters, Float mass) {
  fit.template constrain<2>([&](const Kinematics<N>& decay) { return mass_of(decay, of_daughters); }, mass);
}

/// The helix of a mother, and how a shift of its decay changes that.
class MotherHelix {
public:
  /// `bending` is `curvature_per_q_pt` of the field.
  MotherHelix(const Vec3& vertex, const Vec3& momentum, Float charge, Float bending)
      : per_pt_(1.0F / length(momentum.xy())) {
    helix_ = {vertex.xy(), momentum.xy() * per_pt_, vertex.z, momentum.z * per_pt_, bending * charge * per_pt_};
  }

  [[nodiscard]] const Helix& helix() const { return helix_; }
  [[nodiscard]] Float per_pt() const { return per_pt_; }

  struct Change {
    Float phi, tgl, log_pt;
  };
  [[nodiscard]] Change change(const Vec3& of_momentum) const {
    const Vec2 local = in_frame(of_momentum.xy(), helix_.direction) * per_pt_;
    return {local.y, fma(-helix_.tgl, local.x, of_momentum.z * per_pt_), local.x};
  }

private:
  Float per_pt_;
  Helix helix_;
};

/// The mother as a track at its decay. A neutral one has `q_pt` = 1 / pT, and no bending.
template <int N> AlignedTrack mother_of(const DecayFit<N>& fit, Float charge, Float bending) {
  const MotherHelix mother(fit.decay().vertex, fit.decay().momentum(), charge, bending);
  const Helix& helix = mother.helix();
  const Float q_pt = select(charge == 0.0F, 1.0F, charge) * mother.per_pt();
  Covariance cov = Covariance::diagonal({0.0F, 0.0F, 0.0F, 0.0F, 0.0F});
  for (const Kinematics<N>& shift : fit.errors()) {
    const Vec2 local = in_frame(shift.vertex.xy(), helix.direction);
    const auto [phi, tgl, log_pt] = mother.change(shift.momentum());
    const std::array change{local.y, fma(-helix.tgl, local.x, shift.vertex.z), fma(-helix.curvature, local.x, phi), tgl,
                            -q_pt * log_pt};
    Covariance::for_elements([&](auto i, auto j) { cov(i, j) = fma(change[i], change[j], cov(i, j)); });
  }
  return {{helix.position, helix.direction, helix.z, helix.tgl, q_pt, cov}, select(charge == 0.0F, 0.0F, bending)};
}

/// Where a mother passes a collision.
template <int N> class Origin {
public:
  Origin(const Kinematics<N>& decay, Float charge, Float bending, const Vec3& collision)
      : mother_(decay.vertex, decay.momentum(), charge, bending), arc_(mother_.helix().arc_towards(collision.xy())),
        there_(mother_.helix().after(mother_.helix().arc(arc_))), miss_(there_.point() - collision) {}

  /// To the left of the flight.
  [[nodiscard]] auto impact_xy() const {
    return Quantity{cross(there_.direction, miss_.xy()),
                    [its = *this](const Kinematics<N>& shift) { return its.moved_by(shift).y; }};
  }
  [[nodiscard]] auto impact_z() const {
    return Quantity{miss_.z, [its = *this](const Kinematics<N>& shift) {
                      return fma(its.arc_, its.mother_.change(shift.momentum()).tgl,
                                 fma(-its.there_.tgl, its.moved_by(shift).x, shift.vertex.z));
                    }};
  }
  [[nodiscard]] auto decay_length() const {
    const Float secant = sqrt(fma(there_.tgl, there_.tgl, 1.0F)), by_tgl = -arc_ * there_.tgl / secant;
    return Quantity{-arc_ * secant, [its = *this, secant, by_tgl](const Kinematics<N>& shift) {
                      return fma(secant, its.moved_by(shift).x, by_tgl * its.mother_.change(shift.momentum()).tgl);
                    }};
  }

  /// What the collision's own errors add to the variance of each of those.
  template <class Change> static Float variance_from(const Quantity<Change>& quantity, const Mat3& cov) {
    const auto along = [&](const Vec3& axis) {
      auto shift = null_record<Kinematics<N>>();
      shift.vertex = axis;
      return quantity.change(shift);
    };
    const Vec3 gradient{along({1.0F, 0.0F, 0.0F}), along({0.0F, 1.0F, 0.0F}), along({0.0F, 0.0F, 1.0F})};
    return max(dot(gradient, cov * gradient), 0.0F);
  }

private:
  /// The point at the same arc from the decay: along the flight there, and to its left.
  [[nodiscard]] Vec2 moved_by(const Kinematics<N>& shift) const {
    const Vec2 chord = there_.position - mother_.helix().position;
    const auto change = mother_.change(shift.momentum());
    const Vec2 local = in_frame(moved(shift.vertex.xy(), left_of(chord), change.phi), there_.direction);
    return {local.x, fma(-0.5F * there_.curvature * dot(chord, chord), change.log_pt, local.y)};
  }

  MotherHelix mother_;
  Float arc_;
  Helix there_;
  Vec3 miss_;
};

template <int N>
void constrain_origin(DecayFit<N>& fit, Float charge, Float bending, const Vec3& collision, const Mat3& cov) {
  const auto take = [&](const auto& impact_of) {
    const auto impact = impact_of(Origin<N>(fit.decay(), charge, bending, collision));
    fit.constrain([&](const Kinematics<N>& /*decay*/) { return impact; }, 0.0F, Origin<N>::variance_from(impact, cov));
  };
  take([](const Origin<N>& origin) { return origin.impact_xy(); });
  take([](const Origin<N>& origin) { return origin.impact_z(); });
}

/// The first two prongs begin parallel.
template <int N> void constrain_opening(DecayFit<N>& fit) {
  for (const bool is_in_xy : {false, true}) {
    const auto opening = [is_in_xy](const Kinematics<N>& decay) {
      const MotherHelix a(decay.vertex, decay.momenta[0], 0.0F, 0.0F), b(decay.vertex, decay.momenta[1], 0.0F, 0.0F);
      return Quantity{is_in_xy ? angle_of(in_frame(b.helix().direction, a.helix().direction))
                               : b.helix().tgl - a.helix().tgl,
                      [=](const Kinematics<N>& shift) {
                        const auto of_a = a.change(shift.momenta[0]), of_b = b.change(shift.momenta[1]);
                        return is_in_xy ? of_b.phi - of_a.phi : of_b.tgl - of_a.tgl;
                      }};
    };
    fit.constrain(opening, 0.0F);
  }
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
