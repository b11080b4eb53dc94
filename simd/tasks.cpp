#include "tasks.hpp"

#include <malloc.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <vector>

namespace driftlane::simd {
namespace {

class HostMemory final : public lib::Memory {
public:
  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    // Columns are walked side by side. At equal offsets in their pages they would compete for one set of the cache.
    constexpr std::size_t five_lines = 320;
    const std::size_t offset = n_made_++ * five_lines % page;
    void* address = nullptr;
    if (posix_memalign(&address, bytes < huge_page ? page : huge_page, bytes + offset) != 0) throw std::bad_alloc();
    // Only advice: it spares page faults on the first call, and TLB misses on every one.
    if (bytes >= huge_page) madvise(address, bytes, MADV_HUGEPAGE);
    return static_cast<std::byte*>(address) + offset;
  }

  void release(void* address) const noexcept override {
    void* const block = static_cast<std::byte*>(address) - reinterpret_cast<std::uintptr_t>(address) % page;
    // The C library would keep the pages of a block of up to 32 MB.
    if (const std::size_t bytes = malloc_usable_size(block); bytes >= huge_page)
      madvise(block, bytes / huge_page * huge_page, MADV_DONTNEED);
    std::free(block);
  }

private:
  static constexpr std::size_t huge_page = 2U << 20U;
  static constexpr std::size_t page = 4096;

  mutable std::atomic<std::size_t> n_made_ = 0;
};

} // namespace

void run_tasks(int n, int n_threads, RangeFunction* function, const void* context) {
  if (n == 1 || n_threads == 1) {
    function(context, 0, 0, n);
    return;
  }
  // Isolated twice over: a waiting thread takes up none of the host's tasks, and cancelling those leaves these whole.
  using Group = tbb::task_group_context;
  Group group(Group::isolated, Group::default_traits | Group::fp_settings);
  std::vector<tbb::blocked_range<int>> left_over; // By a thread that has joined since they were counted.
  std::mutex mutex;
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(
        tbb::blocked_range(0, n),
        [&](const tbb::blocked_range<int>& range) {
          if (const int thread = tbb::this_task_arena::current_thread_index(); thread < n_threads) {
            function(context, thread, range.begin(), range.end());
          } else {
            const std::scoped_lock lock(mutex);
            left_over.push_back(range);
          }
        },
        group);
  });
  for (const auto& range : left_over) function(context, 0, range.begin(), range.end());
}

int n_threads() { return tbb::this_task_arena::max_concurrency(); }

std::unique_ptr<const lib::Memory> make_host_memory() { return std::make_unique<HostMemory>(); }

} // namespace driftlane::simd
