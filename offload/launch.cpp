#include "launch.hpp"

#include "device_memory.hpp"
#include "threads/shape.hpp"

#include <driftlane/error.hpp>

namespace driftlane::DRIFTLANE_BACK_END {

#ifdef DRIFTLANE_STANDARD_OPENMP

// A runtime may grant fewer teams and threads than it is asked for, so kernels ask for no more than it gives unasked.
Launcher::Launcher(const lib::DeviceContext& device) : device_(device) {
  const int number = device.number;
  int n_teams = 1, n_threads = 1;
#pragma omp target teams device(number) map(tofrom : n_teams, n_threads)
#pragma omp parallel
  if (omp_get_team_num() == 0 && omp_get_thread_num() == 0) {
    n_teams = omp_get_num_teams();
    n_threads = omp_get_num_threads();
  }
  most_teams = n_teams;
  warp_size = loop_size = block_size = static_cast<int>(std::bit_floor(0U + std::min(n_threads, Threads::most)));
  boards_ = allocate_on(device, most_teams * sizeof(Threads::Board));
}

#else

Launcher::Launcher(const lib::DeviceContext& device) : device_(device) {
  const std::shared_ptr<void> word = allocate_on(device, sizeof warp_size);
  (*this)(1, 1, [to = static_cast<int*>(word.get())](const DeviceTeam& /*team*/) { *to = Threads::warp_size(); });
  make_device_memory(device, nullptr)->to_host(&warp_size, word.get(), sizeof warp_size);
  if (warp_size == 0) throw DeviceError("the OpenMP runtime runs kernels on the host; is OMP_TARGET_OFFLOAD disabled?");
  warps_together_ = warps_in_block;
  loop_size = 128;
  block_size = DRIFTLANE_LARGEST_TEAM;
  most_teams = 1 << 15;
}

#endif

} // namespace driftlane::DRIFTLANE_BACK_END
