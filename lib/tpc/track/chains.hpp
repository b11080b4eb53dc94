#pragma once

#include "tpc/track/segments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// Merged segments as lists of hits, each in the order of flight. An *entry* is a place in those lists.
struct Chains {
  Buffer<int> begin; ///< For each chain, and then the end.
  Buffer<int> hits, chain_of_entry;
  Buffer<Record<TrackState>> first_ends, last_ends; ///< As measured.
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

/// Whether a track may go on from this end to a `depth`, as in `Slabs`: within `arc`, or a turn if it loops.
inline Mask may_reach(const Context& context, const TrackState& end, Float depth, Float arc) {
  const Helix helix = context.helix(end);
  arc = select(context.model.may_loop(helix), min(context.settings.merge_arc_cm, 2 * pi / abs(helix.curvature)), arc);
  const Float own = Slabs::depth(end.volume, end.z()), further = own + Slabs::depth(end.volume, helix.tgl * arc);
  return depth > min(own, further) - context.settings.window_cm &&
         depth < max(own, further) + context.settings.window_cm;
}

/// In cm. So much of a track may be left behind its end, as too short for a seed.
inline constexpr float unseeded_arc = 12;

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
