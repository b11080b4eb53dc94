#pragma once

#include "core/cells.hpp"
#include "core/memory.hpp"
#include "core/one_lane.hpp"

#include <omp.h>

#include <algorithm>
#include <cstddef>

namespace driftlane::DRIFTLANE_BACK_END {

/// An OpenMP target device: a lane is a thread, and a tile is a team.
class BackEnd {
public:
  using Lane = OneLane;

  struct Team {
    using Cells = SharedCells;
    static int thread() { return omp_get_thread_num(); }
    static int n_threads() { return omp_get_num_threads(); }
    static void barrier() {
#pragma omp barrier
    }
  };

  static constexpr int chunk_size = 256;
  static constexpr int radix_bits = 6;
  static constexpr int portion_size = 1 << 28;

  explicit BackEnd(int device);

  static int n_devices() { return omp_get_num_devices(); }
  static constexpr int elements_per_task(int /*worthwhile*/) { return 1; }
  [[nodiscard]] int n_teams(int n_tiles, std::size_t scratch_bytes) const;
  [[nodiscard]] std::unique_ptr<const lib::Memory> make_memory() const;

  // Kernels go by value, inside a struct: OpenMP would look into a bare lambda and map what it captures.
  template <class Kernel> void for_each(int n, const Kernel& kernel) const {
    const ByValue<Kernel> launch{kernel};
    const int team_size = team_size_;
#pragma omp target teams distribute parallel for device(device_) thread_limit(team_size) map(to : launch)
    for (int i = 0; i < n; ++i) launch.kernel(i);
  }

  /// Calls `prepare` before a team's first tile.
  template <class Prepare, class Kernel>
  void for_tiles(int n, int n_teams, const Prepare& prepare, const Kernel& kernel) const {
    const ByValue<Prepare> first{prepare};
    const ByValue<Kernel> launch{kernel};
    const int team_size = team_size_;
#pragma omp target teams device(device_) num_teams(n_teams) thread_limit(team_size) map(to : first, launch)
#pragma omp parallel
    {
      const int team = omp_get_team_num();
      first.kernel(Team{}, team);
      for (int tile = team; tile < n; tile += omp_get_num_teams()) {
        Team::barrier();
        launch.kernel(Team{}, team, tile);
      }
    }
  }

  // A portion fills the device, so they run one after another.
  static int n_workers(int /*n_portions*/) { return 0; }
  template <class Body> static void for_workers(int n, const Body& body) {
    for (int portion = 0; portion < n; ++portion) body(0, portion);
  }
  [[nodiscard]] BackEnd for_one_worker() const { return *this; }

private:
  template <class Kernel> struct ByValue {
    Kernel kernel;
  };

  int device_;
  int max_teams_ = 1;
  int team_size_;
};

} // namespace driftlane::DRIFTLANE_BACK_END
