#pragma once

#include "threads/bare.hpp"

#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

/// A block is a work-group, and a warp a wavefront.
struct Amd {
  static int warp_size() { return __builtin_amdgcn_wavefrontsize(); }
  static int thread_in_block() { return __builtin_amdgcn_workitem_id_x(); }
  /// In a scalar register, like all that follows from it.
  static int warp_in_block() { return __builtin_amdgcn_readfirstlane(thread_in_block() / warp_size()); }
  static int block_size() { return __builtin_amdgcn_workgroup_size_x(); }
  static int block() { return __builtin_amdgcn_workgroup_id_x(); }
  static int n_blocks() { return __builtin_amdgcn_grid_size_x() / block_size(); }

  static void wait_for_block() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  }

  static void wait_for_warp() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }

  static int value_in(int thread, int own) { return __builtin_amdgcn_ds_bpermute(thread * sizeof own, own); }

  static std::uint64_t peers(int key, int bits) {
    std::uint64_t alike = __builtin_amdgcn_ballot_w64(true);
    for (int bit = 0; bit < bits; ++bit) {
      const bool is_set = (key >> bit & 1) != 0;
      alike &= __builtin_amdgcn_ballot_w64(is_set) ^ (is_set ? 0 : ~std::uint64_t{0});
    }
    return alike;
  }
};

using Threads = BareThreads<Amd>;

} // namespace driftlane::DRIFTLANE_BACK_END
