#pragma once

#include "core/cells.hpp"
#include "core/one_lane.hpp"
#include "tasks.hpp"

#ifndef DRIFTLANE_ONE_LANE
#include "batch_lanes.hpp"
#elif !defined(__FP_FAST_FMAF) && !defined(__aarch64__)
#include "soft_fma.hpp"
#endif

#include <cstdint>
#include <memory_resource>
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

    template <class T> static std::array<T, 2> tally(T value) { return {0, value}; }
    static int highest(int value) { return value; }
    static int take_turn(int* counters, int index, bool takes_part) { return takes_part ? counters[index]++ : 0; }
    template <class T, class Body> static void with_shared(const Body& body) {
      T value;
      body(value);
    }
  };
  using SharedCells = AtomicCells;

  static constexpr int chunk_size = 16384;
  static constexpr int radix_bits = 11;
  /// Elements whose working memory about fits a core's cache.
  static constexpr int portion_size = 150000;

  static constexpr int batches_under_way = 4, batches_in_steps = 8;
  static constexpr bool keeps_counts = false;

  explicit BackEnd(const lib::DeviceContext& device) : lane_counts_(device.lane_counts) {}

  void begin_call() { n_threads_ = simd::n_threads(); }

  /// One queue for each thread would leave some idle at the end, and many would each end in idle lanes.
  [[nodiscard]] int jobs_per_queue(int n) const {
    constexpr int queues_per_thread = 4, fewest_jobs = 64;
    return max(is_serial() ? n : n / (queues_per_thread * n_threads_) + 1, fewest_jobs);
  }

  template <class Body> void with_cells(const Body& body) const {
    is_serial() ? body(PlainCells{}) : body(SharedCells{});
  }

  [[nodiscard]] auto lane_counter() const {
    return [counts = lane_counts_->is_on ? lane_counts_.get() : nullptr](Lane::Mask is_busy) {
      if (counts == nullptr) return;
      counts->all += Lane::width;
      counts->busy += count(is_busy);
    };
  }

  static int n_devices() { return 1; }
  static void check(const lib::DeviceContext& /*device*/) {}
  static constexpr int elements_per_task(int worthwhile) { return worthwhile; }
  [[nodiscard]] int n_teams(int /*n_tiles*/, lib::TeamSize /*size*/, std::size_t /*scratch_bytes*/) const {
    return n_threads_;
  }
  static std::shared_ptr<lib::Pool> make_pool() { return std::make_shared<lib::Pool>(simd::make_host_memory()); }

  template <class Kernel> void for_each(int n, const Kernel& kernel) const {
    run(n, [kernel](int /*thread*/, int begin, int end) {
      for (int i = begin; i < end; ++i) kernel(i);
    });
  }

  template <class Kernel> void for_warps(int n, const Kernel& kernel) const {
    for_each(n, [kernel](int tile) { kernel(Team{}, tile); });
  }

  /// Calls `prepare` before a team's first tile.
  template <class Prepare, class Kernel>
  void for_tiles(int n, int n_teams, lib::TeamSize /*size*/, const Prepare& prepare, const Kernel& kernel) const {
    std::array<std::byte, 512> on_stack;
    std::pmr::monotonic_buffer_resource memory(on_stack.data(), on_stack.size());
    std::pmr::vector<std::uint8_t> is_prepared(n_teams, &memory);
    run(n, [prepare, kernel, is_prepared = is_prepared.data()](int thread, int begin, int end) {
      if (is_prepared[thread] == 0) prepare(Team{}, thread);
      is_prepared[thread] = 1;
      for (int tile = begin; tile < end; ++tile) kernel(Team{}, thread, tile);
    });
  }

  /// 0 if these are too few portions to keep the threads busy. The more threads, the less they gain by sharing one.
  [[nodiscard]] int n_workers(int n_portions) const {
    return n_portions >= n_threads_ + min(3 * n_threads_, 16) ? n_threads_ : 0;
  }

  template <class Body> void for_workers(int n, const Body& body) const {
    const auto each = [](const void* context, int thread, int begin, int end) {
      for (int portion = begin; portion < end; ++portion) (*static_cast<const Body*>(context))(thread, portion);
    };
    simd::run_tasks(n, n_threads_, each, &body);
  }

  /// A back end whose loops stay on the calling thread.
  [[nodiscard]] BackEnd for_one_worker() const {
    BackEnd serial = *this;
    serial.n_threads_ = 1;
    return serial;
  }

private:
  [[nodiscard]] bool is_serial() const { return n_threads_ == 1; }

  template <class Body> void run(int n, const Body& body) const {
    simd::run_tasks(n, n_threads_, run_range<Body>, &body);
  }

  // The whole kernel is inlined and works on a copy, so that its views and settings can stay in registers.
  template <class Body>
  [[gnu::flatten, gnu::noinline]] static void run_range(const void* context, int thread, int begin, int end) {
    const Body body = *static_cast<const Body*>(context);
    body(thread, begin, end);
  }

  std::shared_ptr<lib::LaneCounts> lane_counts_;
  int n_threads_ = simd::n_threads(); ///< For the whole of a call.
};

} // namespace driftlane::DRIFTLANE_BACK_END
