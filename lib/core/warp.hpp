#pragma once

#include "core/team.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// A small team whose threads take each step together, and tell each other what they found. That keeps an order
/// among them, which the primitives need. On a CPU it is a single thread.
///
/// Every thread must make each call of `tally` and `take_turn`.
class Warp : public Team {
public:
  using Team::Team;

  [[nodiscard]] int thread() const { return threads().thread(); }
  [[nodiscard]] int n_threads() const { return threads().n_threads(); }

  /// The sum of the earlier threads' values, and that of all.
  template <class T> [[nodiscard]] std::array<T, 2> tally(T value) const { return threads().tally(value); }

  /// `counters[index]++` for one thread after the other.
  [[nodiscard]] int take_turn(View<int> counters, int index, bool takes_part) const {
    return threads().take_turn(counters.data(), index, takes_part);
  }

  /// Calls `body(T&)` with a few kilobytes of the fastest memory that the threads share.
  template <class T, class Body> void with_shared(const Body& body) const { threads().template with_shared<T>(body); }
};

} // namespace driftlane::DRIFTLANE_BACK_END
