#pragma once

#include "tpc/track/legs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Linked legs as lists of hits, each in the order of flight. An *entry* is a place in those lists.
struct Chains {
  Buffer<int> begin; ///< For each chain, and then the end.
  Buffer<int> hits, chain_of_entry;
  Buffer<Record<TrackState>> first_ends, last_ends;
  /// A hit's true z is its `z` plus its side times this shift: 250 cm, plus the drift in the time before the collision.
  /// It is known for a chain that crosses the central electrode. The others are taken to come from z = 0.
  Buffer<float> z_shifts;
  Buffer<std::uint8_t> crosses;

  [[nodiscard]] int size() const { return first_ends.size(); }
};

/// The chains that begin at these ends.
Chains chains_from(Executor& executor, const TrackingContext& context, const Legs& legs, const Buffer<int>& starts);

/// The end at which each particle enters its chain, for chains of at least `min_hits`. It opens rings.
Buffer<int> find_starts(Executor& executor, Legs& legs, int min_hits);

/// The z at which a track passes the beam.
inline Float z_at_beam(const Helix& helix) { return fma(helix.arc_towards({0.0F, 0.0F}), helix.tgl, helix.z); }

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
