#pragma once

#include <utility>

namespace driftlane::lib {

/// Calls `body(i)` for i from 0 to N - 1, as constants. Small arrays of lanes then stay in registers.
template <int N, class Body> constexpr void unroll(const Body& body) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (body(std::integral_constant<int, I>{}), ...);
  }(std::make_integer_sequence<int, N>{});
}

} // namespace driftlane::lib
