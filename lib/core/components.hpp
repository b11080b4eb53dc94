#pragma once

// Connected components by union-find. Each element starts as its own parent. Whatever the order of the
// unions, a component's root ends up being its lowest element.

#include "core/team.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Joins the components of `a` and `b` in the chosen lanes.
inline void unite(View<int> parents, Int a, Int b, Mask mask) {
  using Cells = Team::Cells;
  const auto root_of = [parents](int element) {
    for (int parent = Cells::read(parents[element]); parent != element; parent = Cells::read(parents[element])) {
      const int grandparent = Cells::read(parents[parent]);
      Cells::lower_to(parents[element], grandparent); // Halving the path keeps long chains linear in time.
      element = grandparent;
    }
    return element;
  };
  Lane::each_lane(
      mask,
      [&](int one, int other) {
        while (true) {
          one = root_of(one);
          other = root_of(other);
          if (one == other) return;
          if (one < other) std::swap(one, other);
          // If another lane has given this root a parent meanwhile, that parent is still to be joined.
          const int old = Cells::lower_to(parents[one], other);
          if (old == one) return;
          one = old;
        }
      },
      a, b);
}

/// Elements need this a phase before their `link`.
inline void prepare_link(View<int> parents, Lanes at) {
  if constexpr (!std::same_as<Team::Cells, PlainCells>) at.store(parents, at.index());
}

/// `unite` for consecutive elements and a lower one each, or themselves. Elements are linked in rising order, and
/// until then only their own lanes unite them. `parents` has a margin.
inline void link(View<int> parents, Lanes at, Int lower) {
  if constexpr (std::same_as<Team::Cells, PlainCells>) {
    at.whole().store(parents, lower);
  } else {
    unite(parents, at.index(), lower, at.active());
  }
}

/// A phase that hands each root's label, which is negative and has replaced its parent, to its whole component.
inline void spread_labels(const Team& team, View<int> parents, int begin, int end) {
  team.for_many_lanes(begin, end, [&](Lanes at) {
    Int next = at.load(parents);
    // Each round halves the chains within the batch.
    const Int first = at.first();
    for (int span = 1; span < Lane::width; span *= 2)
      next = select(next < first, next, Lane::permute(next, next - first));
    // One thread has labelled all earlier batches, so it needs a single step.
    const auto step = [&] { next = select(next < 0 || !at.active(), next, gather(parents, max(next, begin))); };
    for (step(); any(at.active() && next >= 0);) step();
    at.store(parents, next);
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END
