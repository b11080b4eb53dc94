#pragma once

#include "core/cells.hpp"
#include "threads/shape.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// A team in a bare kernel on either vendor's GPU: a block, or one of its warps. threads/standard.hpp says what each
/// member does.
template <class Gpu> class BareThreads : public Gpu {
public:
  /// With the device's own minimum and maximum, which need no retries however many threads contend.
  struct Cells : AtomicCells {
    using AtomicCells::lower_to;
    using AtomicCells::raise_to;
    static int lower_to(int& cell, int value) { return __atomic_fetch_min(&cell, value, __ATOMIC_RELAXED); }
    static void raise_to(int& cell, int value) { __atomic_fetch_max(&cell, value, __ATOMIC_RELAXED); }
  };

  explicit BareThreads(void* /*boards*/) {}

  bool split_into_warps(int n) {
    is_warp_ = true;
    n_warps_ = n;
    return team() < n;
  }

  [[nodiscard]] int thread() const {
    return is_warp_ ? Gpu::thread_in_block() & (Gpu::warp_size() - 1) : Gpu::thread_in_block();
  }
  [[nodiscard]] int n_threads() const { return is_warp_ ? Gpu::warp_size() : Gpu::block_size(); }
  [[nodiscard]] int team() const {
    return is_warp_ ? Gpu::block() * warps_in_block + Gpu::warp_in_block() : Gpu::block();
  }
  [[nodiscard]] int n_teams() const { return is_warp_ ? n_warps_ : Gpu::n_blocks(); }

  void barrier() const { is_warp_ ? Gpu::wait_for_warp() : Gpu::wait_for_block(); }

  template <class T, class Body> void with_shared(const Body& body) const {
    [[clang::loader_uninitialized]] static int
        [[clang::address_space(3)]] words[warps_in_block * sizeof(T) / sizeof(int)];
    body(((T*)words)[is_warp_ ? Gpu::warp_in_block() : 0]); // Only this cast changes the address space.
  }

private:
  bool is_warp_ = false;
  int n_warps_ = 0;
};

} // namespace driftlane::DRIFTLANE_BACK_END
