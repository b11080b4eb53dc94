#pragma once

#include "threads/bare.hpp"

#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

struct Nvidia {
  static int warp_size() { return 32; }
  static int thread_in_block() { return __nvvm_read_ptx_sreg_tid_x(); }
  static int warp_in_block() { return thread_in_block() / warp_size(); }
  static int block_size() { return __nvvm_read_ptx_sreg_ntid_x(); }
  static int block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
  static int n_blocks() { return __nvvm_read_ptx_sreg_nctaid_x(); }

  static void wait_for_block() { __syncthreads(); }
  static void wait_for_warp() { __nvvm_bar_warp_sync(~0U); }

  static int value_in(int thread, int own) { return __nvvm_shfl_sync_idx_i32(~0U, own, thread, warp_size() - 1); }
  static std::uint64_t peers(int key, int /*bits*/) { return __nvvm_match_any_sync_i32(~0U, key); }
};

using Threads = BareThreads<Nvidia>;

} // namespace driftlane::DRIFTLANE_BACK_END
