#pragma once

#if defined(__NVPTX__) && !defined(DRIFTLANE_STANDARD_OPENMP)
#include "threads/nvidia.hpp"
#elif defined(__AMDGPU__) && !defined(DRIFTLANE_STANDARD_OPENMP)
#include "threads/amd.hpp"
#else
#include "threads/standard.hpp"
#endif

#include <algorithm>
#include <array>
#include <bit>

namespace driftlane::DRIFTLANE_BACK_END {

/// Kernels' names have this type in them, so it has one name on the host and the device.
struct DeviceCells : Threads::Cells {};

/// core/warp.hpp says what these do.
struct DeviceTeam : Threads {
  using Cells = DeviceCells;
  static constexpr int counter_bits = 8;

  template <class T> [[nodiscard]] std::array<T, 2> tally(T value) const {
    T sum = value;
    for (int step = 1; step < n_threads(); step *= 2) {
      const T earlier = number_in((thread() - step) & (n_threads() - 1), sum);
      if (thread() >= step) sum += earlier;
    }
    return {sum - value, number_in(n_threads() - 1, sum)};
  }

  [[nodiscard]] int highest(int value) const {
    for (int step = 1; step < n_threads(); step *= 2) value = std::max(value, value_in(thread() ^ step, value));
    return value;
  }

  int take_turn(int* counters, int index, bool takes_part) const {
    const std::uint64_t alike = peers(takes_part ? index : 1 << counter_bits, counter_bits + 1);
    const int n_earlier = std::popcount(alike & ((std::uint64_t{1} << thread()) - 1));
    const int first = counters[index];
    barrier();
    if (takes_part && n_earlier == 0) counters[index] = first + std::popcount(alike);
    barrier();
    return first + n_earlier;
  }

private:
  template <class T> [[nodiscard]] T number_in(int thread, T own) const {
    constexpr std::size_t word_size = sizeof(int);
    auto words = std::bit_cast<std::array<int, sizeof(T) / word_size>>(own);
    for (int& word : words) word = value_in(thread, word);
    return std::bit_cast<T>(words);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
