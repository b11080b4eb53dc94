#pragma once

// A helix is the same for a particle and for its antiparticle flying the other way, so the direction must be inferred.

#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Below these odds, about 25 to 1, a track is `is_reversible`.
inline constexpr float sure_odds = 3.2F;

/// The share of such a track's `q_pt` that is added to its error, so that the other sign is not ruled out.
inline constexpr float reversible_error = 1.0F / 3;

/// The logarithm of the odds that a chain of `n_hits` was flown from end `a` to end `b`. Each weight is about the
/// logarithm of how much more often its clue is right than wrong, in simulated pp collisions with loopers.
inline Float odds_of_direction(const Context& context, const TrackState& a, const TrackState& b, Int n_hits) {
  constexpr float near_beam = 4, near_vertex = 30; // cm: of a primary's circle from the axis, and of most secondaries'.
  constexpr float clear_rise = 20, clear_way = 50; // cm: in z, and in radius.
  const Model& model = context.model;
  const Helix at_a = context.helix(a), at_b = context.helix(b);
  const Float miss_a = at_a.distance_from({0.0F, 0.0F}), miss_b = at_b.distance_from({0.0F, 0.0F});
  const Float outwards = length(b.path.position) - length(a.path.position);
  const Float sign_outwards = select(outwards < 0.0F, -1.0F, 1.0F);

  // A track that is too stiff to come back flies outwards.
  constexpr float hits_per_row = 1.05F, spare_hits = 15, stiff_outwards = 6;
  const Mask turns = to_float(n_hits) > fma(abs(outwards), hits_per_row / model.least_pitch, spare_hits);
  const Mask curls = model.turns_within_reach(at_a) && model.turns_within_reach(at_b);
  const Mask is_from_vertex = min(miss_a, miss_b) < near_vertex;

  // A softer one more likely does so too, the more if it starts at the beam.
  const Float by_radius = select(turns, 0.7F * clamp(outwards / clear_way, -1.0F, 1.0F),
                                 select(is_from_vertex, 2.0F, 0.6F) * sign_outwards);
  const Float by_beam = 1.2F * to_float(ones_where(miss_a < near_beam) - ones_where(miss_b < near_beam));

  // Collisions are near the central electrode, so most particles fly away from it.
  const auto depth = [&](const TrackState& end) {
    return model.is_continuous ? model.shift_sign(end.volume) * end.z() : abs(end.z());
  };
  const Float deeper = select(is_from_vertex, 3.0F, 1.5F) * clamp((depth(b) - depth(a)) / clear_rise, -1.0F, 1.0F);
  // Some collisions are far from it, so this may cast doubt on a single leg from the beam, but not turn it round.
  const Float by_depth = select(is_from_vertex && !turns, sign_outwards * max(sign_outwards * deeper, -1.5F), deeper);

  // A particle loses momentum.
  const auto per_momentum = [](const Trajectory& path) { return abs(path.q_pt) / sqrt(fma(path.tgl, path.tgl, 1.0F)); };
  const Float variance =
      abs(a.path.cov(Parameter::q_pt, Parameter::q_pt)) + abs(b.path.cov(Parameter::q_pt, Parameter::q_pt));
  const Float by_loss = 1.2F * (per_momentum(b.path) - per_momentum(a.path)) / sqrt(variance + 1e-12F);

  return select(turns || curls, by_radius + by_beam + by_depth + select(turns, by_loss, 0.0F),
                stiff_outwards * sign_outwards);
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
