#pragma once

#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

/// A team on an NVIDIA GPU is a thread block. threads/virtual.hpp says what each member does.
struct Threads {
  static int warp_size() { return 32; }
  template <class Body> static void run(int /*n_threads*/, const Body& body) { body(Threads{}); }

  static int thread() { return __nvvm_read_ptx_sreg_tid_x(); }
  static int n_threads() { return __nvvm_read_ptx_sreg_ntid_x(); }
  static int team() { return __nvvm_read_ptx_sreg_ctaid_x(); }
  static int n_teams() { return __nvvm_read_ptx_sreg_nctaid_x(); }
  static void barrier() { __syncthreads(); }

  static int value_in(int thread, int own) { return __nvvm_shfl_sync_idx_i32(~0U, own, thread, warp_size() - 1); }
  static std::uint64_t peers(int key, int /*bits*/) { return __nvvm_match_any_sync_i32(~0U, key); }

  template <class T, class Body> static void with_shared(const Body& body) {
    [[clang::loader_uninitialized]] static int [[clang::address_space(3)]] words[sizeof(T) / sizeof(int)];
    body(*(T*)words); // Only this cast changes the address space.
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
