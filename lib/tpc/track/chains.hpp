#pragma once

#include "tpc/track/segments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Merged segments as lists of hits, each in the order of flight. An *entry* is a place in those lists.
struct Chains {
  Buffer<int> begin; ///< For each chain, and then the end.
  Buffer<int> hits, chain_of_entry;
  Buffer<Record<TrackState>> first_ends, last_ends;
  /// A hit's true z is its `z` plus its side times this shift: the drift length, plus the drift in the time before the
  /// collision. It is known for a chain that crosses the central electrode. The others are taken to come from z = 0. In
  /// triggered data it is 0.
  Buffer<float> z_shifts;
  Buffer<std::uint8_t> crosses;

  [[nodiscard]] int size() const { return first_ends.size(); }
};

/// The chains that begin at these ends.
Chains chains_from(Executor& executor, const Context& context, const Segments& segments, const Buffer<int>& starts);

/// The end at which each particle enters its chain, for chains that have enough hits and are not left to a seam.
/// It opens rings.
Buffer<int> find_starts(Executor& executor, const Context& context, Segments& segments);

/// The z at which a track passes the beam.
inline Float z_at_beam(const Helix& helix) { return fma(helix.arc_towards({0.0F, 0.0F}), helix.tgl, helix.z); }

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
