#pragma once

#include "vertex/apparatus.hpp"
#include "vertex/decay_fit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// A track of unit charge, carried to a vertex as a particle of one mass. It also tells its momentum with any other.
class CarriedProng {
public:
  CarriedProng() = default;
  CarriedProng(const Carrier& carrier, const AlignedTrack& stored, Float mass, const Vec2& vertex)
      : prong_{stored, {mass}}, per_p_(abs(stored.path.q_pt) / sqrt(square(stored.path.tgl) + 1.0F)),
        voyage_(carrier.carry(prong_.track, prong_.species, stored.helix().arc_towards(vertex))),
        own_factor_(factor_for(mass)) {}

  [[nodiscard]] const Prong& prong() const { return prong_; }
  [[nodiscard]] Mask has_arrived() const { return voyage_.has_arrived; }

  /// Its fitted momentum, had it lost the energy of this mass.
  [[nodiscard]] Vec3 momentum_as(float mass, const Vec3& fitted) const {
    return fitted * (own_factor_ / factor_for(mass));
  }

private:
  [[nodiscard]] Float factor_for(Float mass) const { return Slowing(per_p_, {mass}, voyage_.least_loss).factor(); }

  Prong prong_;
  Float per_p_; // Where it is stored.
  Voyage voyage_;
  Float own_factor_;
};

/// A track's momentum where it passes a point, with no matter on the way.
inline Vec3 momentum_near(const AlignedTrack& track, const Vec2& point) {
  const Helix helix = track.helix();
  return helix.after(helix.arc(helix.arc_towards(point))).tangent() * track.pt();
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
