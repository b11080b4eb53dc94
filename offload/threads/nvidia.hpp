#pragma once

#include "threads/bare.hpp"

#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

/// A team on an NVIDIA GPU is a thread block. threads/standard.hpp says what each member does.
struct Threads : BareThreads {
  using BareThreads::BareThreads;

  static int warp_size() { return 32; }
  static void assume_warp() {
    const bool is_whole = n_threads() == warp_size();
    __builtin_assume(is_whole);
  }

  static int thread() { return __nvvm_read_ptx_sreg_tid_x(); }
  static int n_threads() { return __nvvm_read_ptx_sreg_ntid_x(); }
  static int team() { return __nvvm_read_ptx_sreg_ctaid_x(); }
  static int n_teams() { return __nvvm_read_ptx_sreg_nctaid_x(); }
  static void barrier() { __syncthreads(); }

  static int value_in(int thread, int own) { return __nvvm_shfl_sync_idx_i32(~0U, own, thread, warp_size() - 1); }
  static std::uint64_t peers(int key, int /*bits*/) { return __nvvm_match_any_sync_i32(~0U, key); }
};

} // namespace driftlane::DRIFTLANE_BACK_END
