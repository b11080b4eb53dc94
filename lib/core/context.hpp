#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

namespace driftlane::lib {

using RangeFunction = void(const void* context, int thread, int begin, int end);

/// The caller's threads, for a back end that is built without TBB. See simd/tasks.hpp.
struct HostThreads {
  void (*run)(int n, int n_threads, RangeFunction* function, const void* context);
  int (*count)();
};

/// How many threads a tile can keep busy on a GPU: a few dozen, or a few hundred.
enum class TeamSize : std::uint8_t { warp, block };

/// What has passed between the host and an offload device.
struct Traffic {
  std::atomic<std::int64_t> launches;
  std::atomic<std::int64_t> reads; ///< That the host has waited for.
  std::atomic<std::int64_t> bytes_to_device;
  std::atomic<std::int64_t> bytes_to_host;
  std::atomic<std::int64_t> transfer_nanoseconds;

  struct KernelCost {
    std::int64_t launches = 0;
    std::chrono::nanoseconds time{};
  };

  /// For benchmarks: while `times_kernels`, each launch adds to the cost under its kernel's mangled type.
  std::atomic<bool> times_kernels;
  std::map<std::string_view, KernelCost> kernels;
  std::mutex kernels_mutex;

  /// Spans one launch.
  class Launch {
  public:
    Launch(Traffic& traffic, const char* kernel) : traffic_(&traffic), kernel_(kernel) { ++traffic.launches; }
    Launch(const Launch&) = delete;
    Launch& operator=(const Launch&) = delete;
    ~Launch() {
      if (!traffic_->times_kernels) return;
      const std::scoped_lock lock(traffic_->kernels_mutex);
      KernelCost& cost = traffic_->kernels[kernel_];
      ++cost.launches;
      cost.time += std::chrono::steady_clock::now() - start_;
    }

  private:
    Traffic* traffic_;
    const char* kernel_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  };
};

/// For benchmarks: while it `is_on`, a CPU back end counts the lanes of the tracker's follower steps.
struct LaneCounts {
  std::atomic<bool> is_on;
  std::atomic<std::int64_t> all, busy;
};

/// What the stages of one `Device` share.
struct DeviceContext {
  int number;
  HostThreads host_threads;
  std::shared_ptr<Traffic> traffic = std::make_shared<Traffic>();
  std::shared_ptr<LaneCounts> lane_counts = std::make_shared<LaneCounts>();
};

} // namespace driftlane::lib
