#pragma once

#include "core/primitives.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

/// Where each event that has rows begins in a table, and then the end. Throws `InputError` unless they come in order.
inline Buffer<int> first_rows_of_events(Executor& executor, std::string_view table, View<const std::uint32_t> events,
                                        int n) {
  const auto falls = find_first(executor, max(n - 1, 0), [events](Lanes at) {
    constexpr int sign = std::numeric_limits<int>::min();
    return (at.load(events) ^ sign) > (at.load(events + 1) ^ sign);
  });
  auto first_rows = compact<true>(executor, n + 1, [events, n](Lanes at) {
    const Mask is_inner = at.index() > 0 && at.index() < n;
    if (at.first() > 0 && at.first() + Lane::width <= n) return at.whole().load(events + -1) != at.whole().load(events);
    return !is_inner || gather(events, at.index() - 1, is_inner) != gather(events, at.index(), is_inner);
  });
  if (falls)
    throw InputError(std::string(table) + " must come by event, but row " + std::to_string(*falls + 1) + " goes back");
  return first_rows;
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
