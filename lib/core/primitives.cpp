#include "core/primitives.hpp"

#include <numeric>

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

/// Turns the counts from `begin` to `end` into offsets from `offset` on, and gives the next.
template <class T> std::int64_t scan_range(const Warp& warp, View<T> counts, int begin, int end, std::int64_t offset) {
  constexpr int n = 8; // For each thread at a time, so that it waits for them only once.
  for (int step = begin; step < end; step += n * warp.n_threads()) {
    const int first = step + n * warp.thread();
    std::array<T, n> own;
    unroll<n>([&](auto i) { own[i] = first + i < end ? counts[first + i] : 0; });
    const auto [before, total] = warp.tally(std::accumulate(own.begin(), own.end(), std::int64_t{0}));
    std::int64_t next = offset + before;
    unroll<n>([&](auto i) {
      if (first + i < end) counts[first + i] = static_cast<T>(next);
      next += own[i];
    });
    offset += total;
  }
  return offset;
}

/// One pass of a radix sort. Each chunk counts its digits, one scan places them all, and each chunk moves its own.
struct RadixPass {
  using Histogram = std::array<int, 1U << BackEnd::radix_bits>;

  Chunks chunks;
  int shift, digit_bits;
  View<int> offsets; ///< By digit, then chunk.
  View<const int> keys, values;
  View<int> sorted_keys, sorted_values;

  [[nodiscard]] int digit_of(int key) const { return field(key, shift, digit_bits); }

  void count(const Warp& warp, Histogram& counts, int chunk) const {
    const int begin = chunks.begin(chunk), n_chunks = chunks.count();
    warp.for_each(1 << digit_bits, [&](int digit) { counts[digit] = 0; });
    warp.for_each(chunks.end(chunk) - begin, [&](int i) { Warp::Cells::add(counts[digit_of(keys[begin + i])], 1); });
    warp.for_each(1 << digit_bits, [&](int digit) { offsets[digit * n_chunks + chunk] = counts[digit]; });
  }

  void move(const Warp& warp, Histogram& next, int chunk) const {
    const int end = chunks.end(chunk), n_chunks = chunks.count();
    warp.for_each(1 << digit_bits, [&](int digit) { next[digit] = offsets[digit * n_chunks + chunk]; });
    int step = chunks.begin(chunk);
    for (; step <= end - 4 * warp.n_threads(); step += 4 * warp.n_threads()) move_some<4>(warp, next, step, true);
    for (; step < end; step += warp.n_threads()) move_some<1>(warp, next, step, step + warp.thread() < end);
  }

  /// `N` for each thread, with the loads before the stores whose places they decide.
  template <int N> void move_some(const Warp& warp, Histogram& next, int step, bool takes_part) const {
    std::array<int, N> key, value, to;
    unroll<N>([&](auto i) {
      const int from = step + (takes_part ? i * warp.n_threads() + warp.thread() : 0);
      key[i] = keys[from], value[i] = values[from];
    });
    unroll<N>([&](auto i) { to[i] = warp.take_turn(next, digit_of(key[i]), takes_part); });
    if (takes_part) unroll<N>([&](auto i) { sorted_keys[to[i]] = key[i], sorted_values[to[i]] = value[i]; });
  }
};

} // namespace

Count scan(Executor& executor, View<int> counts, const Count& n, int most_total) {
  const Chunks chunks(n);
  const auto buffer = executor.allocate<std::int64_t>(chunks.count());
  const auto sums = buffer.view();
  executor.for_warps(chunks.count(), [=](const Warp& warp, int chunk) {
    std::int64_t own = 0;
    warp.for_each(chunks.end(chunk) - chunks.begin(chunk), [&](int i) { own += counts[chunks.begin(chunk) + i]; });
    const std::int64_t sum = warp.tally(own)[1];
    warp.once([&] { sums[chunk] = sum; });
  });
  return executor.counted(most_total, [&](View<int> result) {
    executor.for_warps(1, [=, n = n.for_kernel()](const Warp& warp, int) {
      const std::int64_t total = scan_range(warp, sums, 0, chunks.count(), 0);
      warp.once([&] {
        result[0] = counts[n.value()] = total <= std::int64_t{max_rows} ? static_cast<int>(total) : Ledger::overflow;
      });
    });
    executor.for_warps(chunks.count(), [=](const Warp& warp, int chunk) {
      scan_range(warp, counts, chunks.begin(chunk), chunks.end(chunk), sums[chunk]);
    });
  });
}

Count scan_few(Executor& executor, View<int> counts, int n, int most_total) {
  return executor.counted(most_total, [&](View<int> result) {
    executor.for_warps(1, [=](const Warp& warp, int) {
      const std::int64_t total = scan_range(warp, counts, 0, n, 0);
      warp.once([&] { result[0] = counts[n] = static_cast<int>(total); });
    });
  });
}

// A radix sort from the lowest digit up.
void sort_by_key(Executor& executor, Buffer<int>& keys, Buffer<int>& values, int bits) {
  const Count n = keys.count();
  if (n.most() < 2 || bits == 0) return;
  const int widest = min(BackEnd::radix_bits, max(bits_below(n.most()), 4));
  const int n_passes = (bits + widest - 1) / widest;
  const int digit_bits = (bits + n_passes - 1) / n_passes;
  const Chunks chunks(n, max(2 * BackEnd::chunk_size, 4 << BackEnd::radix_bits));
  const int n_offsets = chunks.count() << digit_bits;
  const auto offsets = executor.allocate<int>(n_offsets + 1);
  auto sorted_keys = executor.allocate<int>(n);
  auto sorted_values = executor.allocate<int>(n);

  for (int shift = 0; shift < bits; shift += digit_bits) {
    const RadixPass pass{chunks,      shift,         digit_bits,         offsets.view(),
                         keys.view(), values.view(), sorted_keys.view(), sorted_values.view()};
    executor.for_warps(chunks.count(), [pass](const Warp& warp, int chunk) {
      warp.with_shared<RadixPass::Histogram>([&](auto& counts) { pass.count(warp, counts, chunk); });
    });
    scan(executor, offsets.view(), n_offsets);
    executor.for_warps(chunks.count(), [pass](const Warp& warp, int chunk) {
      warp.with_shared<RadixPass::Histogram>([&](auto& next) { pass.move(warp, next, chunk); });
    });
    std::swap(keys, sorted_keys);
    std::swap(values, sorted_values);
  }
}

Buffer<int> count_to(Executor& executor, const Count& n) {
  auto numbers = executor.allocate<int>(n);
  executor.for_lanes(n, [to = numbers.view()](Lanes at) { at.store(to, at.index()); });
  return numbers;
}

Buffer<int> offsets_of(Executor& executor, const Buffer<int>& keys, int n_keys) {
  auto offsets = executor.filled(n_keys + 1, 0);
  const auto stretches = stretches_of(executor, keys);
  executor.for_lanes(stretches.count() - 1,
                     [=, keys = keys.view(), begins = stretches.view(), counts = offsets.view()](Lanes at) {
                       const Int key = gather(keys, at.load(begins));
                       scatter(counts, key, at.load(begins + 1) - at.load(begins), at.active() && key < n_keys);
                     });
  scan(executor, offsets.view(), n_keys);
  return offsets;
}

Buffer<int> stretches_of(Executor& executor, const Buffer<int>& keys) {
  return compact(executor, keys.size() + 1, [n = keys.size(), keys = keys.view()](Lanes at) {
    const Mask is_inner = at.index() > 0 && at.index() < n;
    return !is_inner || gather(keys, at.index() - 1, is_inner) != at.load(keys);
  });
}

RowsByNumber group_by_number(Executor& executor, View<const std::uint32_t> numbers, int n) {
  auto rows = count_to(executor, n);
  const auto half = [](Int number, int which) { return field(number, 16 * which, 16); };
  const auto falls = [=](Lanes at) {
    constexpr int sign = std::numeric_limits<int>::min();
    return (at.load(numbers) ^ sign) > (at.load(numbers + 1) ^ sign);
  };
  if (find_first(executor, max(n - 1, 0), falls)) {
    for (int which = 0; which < 2; ++which)
      sort_by(executor, rows, 16, [=](Int row) { return half(gather(numbers, row), which); });
  }
  const auto sorted = executor.allocate<int>(n);
  executor.for_lanes(
      n, [numbers, rows = rows.view(), to = sorted.view()](Lanes at) { at.store(to, gather(numbers, at.load(rows))); });
  return {std::move(rows), stretches_of(executor, sorted)};
}

} // namespace driftlane::DRIFTLANE_BACK_END
