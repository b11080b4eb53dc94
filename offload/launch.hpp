#pragma once

#include "device_team.hpp"

#include <cstring>
#include <tuple>

namespace driftlane::DRIFTLANE_BACK_END {

struct Grid {
  int device;
  int n_teams;
  int team_size; ///< A power of two.
};

/// A kernel, padded to whole words.
template <class Kernel> struct alignas(std::uint64_t) Packed {
  Kernel kernel;
};

// `ompx_bare` starts every thread of the grid in the kernel, with no OpenMP runtime on the device.
template <class Kernel, class... Words> void launch_words(int device, int n_teams, int team_size, Words... words) {
#pragma omp target teams ompx_bare device(device) num_teams(n_teams) thread_limit(team_size)
  {
    const auto packed = std::bit_cast<Packed<Kernel>>(std::array{words...});
    Threads::run(team_size, [&](const Threads& threads) { packed.kernel(DeviceTeam{threads}); });
  }
}

/// Calls `kernel(DeviceTeam)` on every thread of a grid, and waits for them.
/// The kernel goes as scalar arguments: as a struct it would cost an allocation and a transfer of its own.
template <class Kernel> void launch(const Grid& grid, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel>);
  std::array<std::uint64_t, sizeof(Packed<Kernel>) / sizeof(std::uint64_t)> words{};
  std::memcpy(words.data(), &kernel, sizeof kernel);
  std::apply([&](auto... word) { launch_words<Kernel>(grid.device, grid.n_teams, grid.team_size, word...); }, words);
}

} // namespace driftlane::DRIFTLANE_BACK_END
