#pragma once

#include "core/team.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// A small team whose threads take each step together, and tell each other what they found. That keeps an order
/// among them, which the primitives need. On a CPU it is a single thread.
///
/// Every thread must make each call of `tally`, `highest`, `list` and `take_turn`.
class Warp : public Team {
public:
  using Team::Team;

  [[nodiscard]] int thread() const { return threads().thread(); }
  [[nodiscard]] int n_threads() const { return threads().n_threads(); }

  /// The sum of the earlier threads' values, and that of all.
  template <class T> [[nodiscard]] std::array<T, 2> tally(T value) const { return threads().tally(value); }

  /// The highest of all lanes' values, none of which is negative.
  [[nodiscard]] int highest(Int values) const {
    int own = 0;
    Lane::each_lane(true, [&](int value) { own = max(own, value); }, values);
    return threads().highest(own);
  }

  /// Lists the elements from `begin` to `end` that `chosen(Lanes)` picks, rising: `keep(Slots, Lanes)` stores them.
  /// It gives the slot after the last. If they `AreRare`, batches without any are passed over.
  template <bool AreRare = false, class Predicate, class Keep>
  [[nodiscard]] int list(int begin, int end, int slot, const Predicate& chosen, const Keep& keep) const {
    for (int step = begin; step < end; step += n_threads() * Lane::width) {
      const int first = step + thread() * Lane::width;
      const Lanes at(first, min(Lane::width, end - first));
      const Mask mask = first < end ? at.active() && chosen(at) : Mask(false);
      const auto [before, total] = tally(count(mask));
      if (AreRare && total == 0) continue;
      if (first < end) keep(Slots(slot + before, mask), at);
      slot += total;
    }
    threads().barrier();
    return slot;
  }

  /// `counters[index]++` for one thread after the other.
  [[nodiscard]] int take_turn(View<int> counters, int index, bool takes_part) const {
    return threads().take_turn(counters.data(), index, takes_part);
  }

  /// Calls `body(T&)` with a few kilobytes of the fastest memory that the threads share.
  template <class T, class Body> void with_shared(const Body& body) const { threads().template with_shared<T>(body); }
};

} // namespace driftlane::DRIFTLANE_BACK_END
