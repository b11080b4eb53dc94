#pragma once

#include <cstddef>
#include <future>
#include <optional>
#include <utility>

namespace driftlane::app {

/// Does `write(compute(read(k)))` for k from 0 to `n_frames` - 1, of which there is at least one.
///
/// While the caller's thread computes frame k, another writes frame k - 1 and then reads frame k + 1. So `read` and
/// `write` never run at the same time, as HDF5 demands, and at most two frames are in memory.
template <class Read, class Compute, class Write>
void run_pipeline(std::size_t n_frames, Read read, Compute compute, Write write) {
  using Input = decltype(read(0));
  Input input = read(0);
  std::optional<decltype(compute(read(0)))> output;
  for (std::size_t next = 1; next <= n_frames; ++next) {
    auto exchange = std::async(std::launch::async, [&, next, finished = std::exchange(output, {})]() mutable {
      if (finished) write(*std::exchange(finished, {}));
      return next < n_frames ? read(next) : Input{};
    });
    output = compute(std::exchange(input, {}));
    input = exchange.get();
  }
  if (output) write(std::move(*output));
}

} // namespace driftlane::app
