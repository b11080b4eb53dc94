#pragma once

#include <cstddef>
#include <deque>
#include <future>
#include <optional>
#include <utility>

namespace driftlane::app {

/// Does `write(compute(worker, part))` for each part that `read` gives, until it gives none. The workers take turns,
/// each on a thread of its own and with one part at a time.
///
/// The caller's thread does all reading and writing, in order, as HDF5 demands. At most one part more than there
/// are workers is in memory.
template <class Read, class Compute, class Write>
void run_pipeline(std::size_t n_workers, const Read& read, Compute compute, Write write) {
  using Output = decltype(compute(0, *read()));
  std::deque<std::future<Output>> running;
  const auto oldest = [&] {
    auto future = std::move(running.front());
    running.pop_front();
    return future.get();
  };
  for (std::size_t count = 0; auto input = read(); ++count) {
    auto finished = running.size() == n_workers ? std::optional(oldest()) : std::nullopt;
    running.push_back(std::async(std::launch::async, compute, count % n_workers, std::move(*input)));
    if (finished) write(std::move(*finished));
  }
  while (!running.empty()) write(oldest());
}

} // namespace driftlane::app
