#pragma once

// Bounds checks and invariants. They run where DRIFTLANE_CHECKS is set, as in the sanitizer build, and cost nothing
// elsewhere. AddressSanitizer alone misses a gather instruction, and an index that lands in another buffer.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace driftlane::lib {

#ifdef DRIFTLANE_CHECKS
inline constexpr bool has_checks = true;
#else
inline constexpr bool has_checks = false;
#endif

/// States what the code around it guarantees for any input.
inline void expect([[maybe_unused]] bool holds, [[maybe_unused]] const char* invariant) {
  if constexpr (has_checks) {
    if (holds) return;
    std::fprintf(stderr, "driftlane: it does not hold that %s\n", invariant);
    std::abort();
  }
}

/// The bytes that a view may touch. Without checks it is empty.
template <bool IsChecked = has_checks> class Bounds {
public:
  Bounds() = default;
  Bounds(const void* /*first*/, std::size_t /*size*/) {}
  void check(const void* /*first*/, std::size_t /*size*/, std::size_t /*margin*/ = 0) const {}
};

template <> class Bounds<true> {
public:
  /// Any bytes.
  Bounds() = default;
  Bounds(const void* first, std::size_t size) : first_(reinterpret_cast<std::uintptr_t>(first)), size_(size) {}

  /// `margin` more bytes may be touched.
  void check(const void* first, std::size_t size, std::size_t margin = 0) const {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(first) - first_;
    expect(offset <= size_ + margin && size <= size_ + margin - offset, "a kernel keeps within its buffers");
  }

private:
  std::uintptr_t first_ = 0;
  std::size_t size_ = ~std::size_t{0} / 2;
};

} // namespace driftlane::lib
