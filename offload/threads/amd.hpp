#pragma once

#include "threads/bare.hpp"

#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

/// A team on an AMD GPU is a work-group. threads/standard.hpp says what each member does.
struct Threads : BareThreads {
  using BareThreads::BareThreads;

  static int warp_size() { return __builtin_amdgcn_wavefrontsize(); }
  static void assume_warp() {
    const bool is_whole = n_threads() == warp_size();
    __builtin_assume(is_whole);
  }

  static int thread() { return __builtin_amdgcn_workitem_id_x(); }
  static int n_threads() { return __builtin_amdgcn_workgroup_size_x(); }
  static int team() { return __builtin_amdgcn_workgroup_id_x(); }
  static int n_teams() { return __builtin_amdgcn_grid_size_x() / n_threads(); }

  static void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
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

} // namespace driftlane::DRIFTLANE_BACK_END
