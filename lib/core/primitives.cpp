#include "core/primitives.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

int scan(Executor& executor, View<int> counts, int n) {
  const Chunks chunks(n);
  const auto buffer = executor.allocate<std::int64_t>(chunks.count() + 1);
  const auto sums = buffer.view();
  executor.for_each(chunks.count(), [=](int chunk) {
    std::int64_t sum = 0;
    for (int i = chunks.begin(chunk); i < chunks.end(chunk); ++i) sum += counts[i];
    sums[chunk] = sum;
  });
  executor.for_each(1, [=](int) {
    std::int64_t total = 0;
    for (int chunk = 0; chunk < chunks.count(); ++chunk) total += std::exchange(sums[chunk], total);
    sums[chunks.count()] = total;
    counts[n] = static_cast<int>(total);
  });
  const int total = checked_count(executor.read(sums + chunks.count()), "rows");
  executor.for_each(chunks.count(), [=](int chunk) {
    auto offset = static_cast<int>(sums[chunk]);
    for (int i = chunks.begin(chunk), end = chunks.end(chunk); i < end; ++i) offset += std::exchange(counts[i], offset);
  });
  return total;
}

// A radix sort from the lowest digit up. Each chunk counts its digits, and one scan places them all.
void sort_by_key(Executor& executor, Buffer<int>& keys, Buffer<int>& values, int bits) {
  const int n = keys.size();
  if (n < 2 || bits == 0) return;
  const int widest = min(BackEnd::radix_bits, max(bits_below(n), 4));
  const int n_passes = (bits + widest - 1) / widest;
  const int digit_bits = (bits + n_passes - 1) / n_passes;
  const int n_digits = 1 << digit_bits;
  const Chunks chunks(n, 16 << BackEnd::radix_bits);
  const int n_chunks = chunks.count();
  const auto offset_buffer = executor.allocate<int>(n_chunks * n_digits + 1);
  const auto offsets = offset_buffer.view();
  auto sorted_keys = executor.allocate<int>(n);
  auto sorted_values = executor.allocate<int>(n);
  using Histogram = std::array<int, 1U << BackEnd::radix_bits>;

  for (int shift = 0; shift < bits; shift += digit_bits) {
    const auto key = keys.view();
    executor.for_each(n_chunks, [=](int chunk) {
      Histogram counts;
      for (int digit = 0; digit < n_digits; ++digit) counts[digit] = 0;
      for (int i = chunks.begin(chunk), end = chunks.end(chunk); i < end; ++i)
        ++counts[field(key[i], shift, digit_bits)];
      for (int digit = 0; digit < n_digits; ++digit) offsets[digit * n_chunks + chunk] = counts[digit];
    });
    scan(executor, offsets, n_chunks * n_digits);
    executor.for_each(
        n_chunks, [=, value = values.view(), to_key = sorted_keys.view(), to_value = sorted_values.view()](int chunk) {
          Histogram next;
          for (int digit = 0; digit < n_digits; ++digit) next[digit] = offsets[digit * n_chunks + chunk];
          // Several at a time, with the loads before the stores whose places they decide.
          const auto move = [&](int first, auto n_keys) {
            std::array<int, n_keys> own_keys, own_values, to;
            unroll<n_keys>([&](auto i) { own_keys[i] = key[first + i], own_values[i] = value[first + i]; });
            unroll<n_keys>([&](auto i) { to[i] = next[field(own_keys[i], shift, digit_bits)]++; });
            unroll<n_keys>([&](auto i) { to_key[to[i]] = own_keys[i], to_value[to[i]] = own_values[i]; });
          };
          int i = chunks.begin(chunk);
          for (; i <= chunks.end(chunk) - 4; i += 4) move(i, std::integral_constant<int, 4>{});
          for (; i < chunks.end(chunk); ++i) move(i, std::integral_constant<int, 1>{});
        });
    std::swap(keys, sorted_keys);
    std::swap(values, sorted_values);
  }
}

Buffer<int> count_to(Executor& executor, int n) {
  auto numbers = executor.allocate<int>(n);
  executor.for_lanes(n, [to = numbers.view()](Lanes at) { at.store(to, at.index()); });
  return numbers;
}

Buffer<int> offsets_of(Executor& executor, const Buffer<int>& keys, int n_keys) {
  auto offsets = executor.filled(n_keys + 1, 0);
  const auto stretches = stretches_of(executor, keys);
  executor.for_lanes(stretches.size() - 1,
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

void output_rows(Executor& executor, Column<std::uint32_t>& column, const Buffer<int>& rows) {
  executor.for_lanes(rows.size(), [from = rows.view(), to = executor.output(column, rows.size())](Lanes at) {
    at.store(to, at.load(from));
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END
