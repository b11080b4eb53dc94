#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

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
  std::atomic<std::int64_t> bytes_to_device;
  std::atomic<std::int64_t> bytes_to_host;
  std::atomic<std::int64_t> transfer_nanoseconds;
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
