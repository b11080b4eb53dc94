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

/// Each lane's root, once all unions are done.
inline Int root_of(View<const int> parents, Int element) {
  for (Int parent = gather(parents, element); any(parent != element); parent = gather(parents, element)) {
    element = parent;
  }
  return element;
}

} // namespace driftlane::DRIFTLANE_BACK_END
