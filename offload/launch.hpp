#pragma once

#include "core/context.hpp"
#include "device_team.hpp"

#include <cstring>
#include <tuple>
#include <typeinfo>

namespace driftlane::DRIFTLANE_BACK_END {

/// A kernel, padded to whole words.
template <class Kernel> struct alignas(std::uint64_t) Packed {
  Kernel kernel;
  void* boards;
};

template <class Kernel, class... Words> void launch_words(int device, int n_teams, int team_size, Words... words) {
#ifdef DRIFTLANE_STANDARD_OPENMP
#pragma omp target teams device(device) num_teams(n_teams) thread_limit(team_size)
#pragma omp parallel num_threads(team_size)
#else
  // `ompx_bare` starts every thread of the grid in the kernel, with no OpenMP runtime on the device.
#pragma omp target teams ompx_bare device(device) num_teams(n_teams) thread_limit(team_size)
#endif
  {
    const auto packed = std::bit_cast<Packed<Kernel>>(std::array{words...});
    packed.kernel(DeviceTeam{Threads(packed.boards)});
  }
}

/// Starts kernels on one device, one at a time, and knows the sizes that its teams may have.
class Launcher {
public:
  explicit Launcher(const lib::DeviceContext& device);

  /// Calls `kernel(DeviceTeam)` on every thread of at most `n_teams` teams, and waits for them.
  /// The kernel goes as scalar arguments: as a struct it would cost an allocation and a transfer of its own.
  template <class Kernel> void operator()(int n_teams, int team_size, const Kernel& kernel) const {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    const lib::Traffic::Launch counted(*device_.traffic, typeid(Kernel).name());
    const Packed<Kernel> packed{kernel, boards_.get()};
    std::array<std::uint64_t, sizeof packed / sizeof(std::uint64_t)> words{};
    std::memcpy(words.data(), &packed, sizeof packed);
    std::apply(
        [&](auto... word) { launch_words<Kernel>(device_.number, std::min(n_teams, most_teams), team_size, word...); },
        words);
  }

  /// The same for teams of either size. Several of one warp share a block.
  template <class Kernel> void teams(int n, lib::TeamSize size, const Kernel& kernel) const {
    const bool are_warps = size == lib::TeamSize::warp;
    const int n_teams = std::min(n, most_teams), together = are_warps ? warps_together_ : 1;
    (*this)((n_teams - 1) / together + 1, are_warps ? together * warp_size : block_size, [=](DeviceTeam team) {
      if (!are_warps || team.split_into_warps(n_teams)) kernel(team);
    });
  }

  /// The same for warps alone, whose loops then unroll.
  template <class Kernel> void warps(int n, const Kernel& kernel) const {
    const int n_warps = std::min(n, most_teams);
    (*this)((n_warps - 1) / warps_together_ + 1, warps_together_ * warp_size, [=](DeviceTeam team) {
      if (team.split_into_warps(n_warps)) kernel(team);
    });
  }

  // Threads in a team, all powers of two.
  int warp_size = 1, loop_size = 1, block_size = 1;
  int most_teams = 1;

private:
  lib::DeviceContext device_;
  std::shared_ptr<void> boards_;
  int warps_together_ = 1;
};

} // namespace driftlane::DRIFTLANE_BACK_END
