#pragma once

#include "core/context.hpp"
#include "core/memory.hpp"
#include "core/one_lane.hpp"
#include "launch.hpp"

#include <algorithm>
#include <cstddef>

namespace driftlane::DRIFTLANE_BACK_END {

/// An OpenMP target device: a lane is a thread, and a tile is a team.
class BackEnd {
public:
  using Lane = OneLane;
  using Team = DeviceTeam;
  using SharedCells = Team::Cells;

  static constexpr int chunk_size = 256;
  static constexpr int radix_bits = Team::counter_bits;
  static constexpr int portion_size = 1 << 28;
  static constexpr int batches_under_way = 1, batches_in_steps = 1;
  static constexpr bool keeps_counts = true; ///< On the device; see core/count.hpp.

  explicit BackEnd(const lib::DeviceContext& device);

  static int n_devices();
  /// Throws `DeviceError` unless the device gets some known answers right.
  static void check(const lib::DeviceContext& device);
  static void begin_call() {}
  static constexpr int elements_per_task(int /*worthwhile*/) { return 1; }
  [[nodiscard]] int n_teams(int n_tiles, lib::TeamSize size, std::size_t scratch_bytes) const;
  [[nodiscard]] std::shared_ptr<lib::Pool> make_pool() const;

  static int jobs_per_queue(int /*n*/) { return 1; }
  template <class Body> static void with_cells(const Body& body) { body(SharedCells{}); }
  static auto lane_counter() {
    return [](bool /*is_busy*/) {};
  }

  template <class Kernel> void for_each(int n, const Kernel& kernel) const {
    launch_((n - 1) / launch_.loop_size + 1, launch_.loop_size, [n, kernel](const Team& team) {
      const std::int64_t step = team.n_teams() * team.n_threads();
      for (std::int64_t i = team.team() * team.n_threads() + team.thread(); i < n; i += step)
        kernel(static_cast<int>(i));
    });
  }

  template <class Kernel> void for_warps(int n, const Kernel& kernel) const {
    launch_.warps(n, [n, kernel](const Team& team) {
      for (std::int64_t tile = team.team(); tile < n; tile += team.n_teams()) kernel(team, static_cast<int>(tile));
    });
  }

  /// Calls `prepare` before a team's first tile. Tiles differ much in size, so teams draw them as they go.
  template <class Prepare, class Kernel>
  void for_tiles(int n, int n_teams, lib::TeamSize size, const Prepare& prepare, const Kernel& kernel) const {
    const int tiles_per_lot = n / n_teams / 32 + 1;
    const int n_lots = (n - 1) / tiles_per_lot + 1;
    launch_.teams(n_teams, size, [=, next_lot = next_lot_.get()](const Team& team) {
      int lot = draw(team, *next_lot, n_lots);
      if (lot < n_lots) prepare(team, team.team());
      for (; lot < n_lots; lot = draw(team, *next_lot, n_lots)) {
        for (int i = 0, first = lot * tiles_per_lot; i < min(tiles_per_lot, n - first); ++i) {
          kernel(team, team.team(), first + i);
          team.barrier();
        }
      }
    });
  }

  // A portion fills the device, so they run one after another.
  static int n_workers(int /*n_portions*/) { return 0; }
  template <class Body> static void for_workers(int n, const Body& body) {
    for (int portion = 0; portion < n; ++portion) body(0, portion);
  }
  [[nodiscard]] BackEnd for_one_worker() const { return *this; }

private:
  [[nodiscard]] int size_of(lib::TeamSize size) const {
    return size == lib::TeamSize::warp ? launch_.warp_size : launch_.block_size;
  }

  /// Each team draws one lot too many, and the last of those resets the counter for the next launch.
  static int draw(const Team& team, int& next_lot, int n_lots) {
    int lot = 0;
    team.with_shared<int>([&](int& drawn) {
      if (team.thread() == 0) {
        drawn = SharedCells::add(next_lot, 1);
        if (drawn == n_lots + team.n_teams() - 1) next_lot = 0;
      }
      team.barrier();
      lot = drawn;
      team.barrier();
    });
    return lot;
  }

  lib::DeviceContext device_;
  Launcher launch_;
  std::shared_ptr<int> next_lot_; // On the device.
};

} // namespace driftlane::DRIFTLANE_BACK_END
