#pragma once

// The host's threads and memory. Compiled once, for the baseline processor.

#include "core/context.hpp"
#include "core/memory.hpp"

#include <memory>

namespace driftlane::simd {

using lib::RangeFunction;

/// Covers 0 to `n` with calls of `function`, in the caller's TBB arena and floating-point modes.
/// `thread` is below `n_threads`, and calls with the same `thread` never overlap.
void run_tasks(int n, int n_threads, RangeFunction* function, const void* context);

/// Those of the caller's arena. The number can change at any time: TBB lends a thread to an arena that has no worker
/// while a task is enqueued in it. So read it once, for both the threads' memory and their tasks.
[[nodiscard]] int n_threads();

inline constexpr lib::HostThreads host_threads{run_tasks, n_threads};

[[nodiscard]] std::unique_ptr<const lib::Memory> make_host_memory();

} // namespace driftlane::simd
