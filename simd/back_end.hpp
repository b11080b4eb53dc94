#pragma once

#include "core/cells.hpp"
#include "core/one_lane.hpp"
#include "tasks.hpp"

#ifndef DRIFTLANE_ONE_LANE
#include "batch_lanes.hpp"
#endif

#include <cstdint>
#include <vector>

namespace driftlane::DRIFTLANE_BACK_END {

/// The CPU: lanes are an xsimd batch, and TBB shares out the batches and tiles.
class BackEnd {
public:
#ifdef DRIFTLANE_ONE_LANE
  using Lane = OneLane;
#else
  using Lane = BatchLanes;
#endif

  /// A tile is one task, working in its cache.
  struct Team {
    using Cells = PlainCells;
    static constexpr int thread() { return 0; }
    static constexpr int n_threads() { return 1; }
    static void barrier() {}
  };

  static constexpr int chunk_size = 16384;
  static constexpr int radix_bits = 11;

  explicit BackEnd(int /*device*/) {}

  static int n_devices() { return 1; }
  static constexpr int elements_per_task(int worthwhile) { return worthwhile; }
  static int n_teams(int /*n_tiles*/, std::size_t /*scratch_bytes*/) { return simd::n_threads(); }
  static std::unique_ptr<const lib::Memory> make_memory() { return simd::make_host_memory(); }

  template <class Kernel> static void for_each(int n, const Kernel& kernel) {
    run(n, [kernel](int /*thread*/, int begin, int end) {
      for (int i = begin; i < end; ++i) kernel(i);
    });
  }

  /// Calls `prepare` before a team's first tile.
  template <class Prepare, class Kernel>
  static void for_tiles(int n, int n_teams, const Prepare& prepare, const Kernel& kernel) {
    std::vector<std::uint8_t> is_prepared(n_teams);
    run(n, [prepare, kernel, is_prepared = is_prepared.data()](int thread, int begin, int end) {
      if (is_prepared[thread] == 0) prepare(Team{}, thread);
      is_prepared[thread] = 1;
      for (int tile = begin; tile < end; ++tile) kernel(Team{}, thread, tile);
    });
  }

private:
  template <class Body> static void run(int n, const Body& body) { simd::run_tasks(n, run_range<Body>, &body); }

  // The whole kernel is inlined and works on a copy, so that its views and settings can stay in registers.
  template <class Body> [[gnu::flatten]] static void run_range(const void* context, int thread, int begin, int end) {
    const Body body = *static_cast<const Body*>(context);
    body(thread, begin, end);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
