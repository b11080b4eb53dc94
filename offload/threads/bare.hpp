#pragma once

#include "core/cells.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// What LLVM gives a bare kernel on either vendor's GPU. threads/standard.hpp says what each member does.
struct BareThreads {
  /// With the device's own minimum and maximum, which need no retries however many threads contend.
  struct Cells : AtomicCells {
    using AtomicCells::lower_to;
    using AtomicCells::raise_to;
    static int lower_to(int& cell, int value) { return __atomic_fetch_min(&cell, value, __ATOMIC_RELAXED); }
    static void raise_to(int& cell, int value) { __atomic_fetch_max(&cell, value, __ATOMIC_RELAXED); }
  };

  explicit BareThreads(void* /*boards*/) {}

  template <class T, class Body> static void with_shared(const Body& body) {
    [[clang::loader_uninitialized]] static int [[clang::address_space(3)]] words[sizeof(T) / sizeof(int)];
    body(*(T*)words); // Only this cast changes the address space.
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
