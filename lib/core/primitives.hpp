#pragma once

// Scan, compact, sort and group. Each works on chunks, whose size the back end chooses and the result does not show.

#include "core/executor.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Splits `n` elements into chunks. Their size grows with the root of `n`, and so does their number.
class Chunks {
public:
  explicit Chunks(const Count& n, int least_size = BackEnd::chunk_size)
      : n_(n.for_kernel()), size_(max(least_size, 1 << (std::bit_width(static_cast<unsigned>(n.most())) / 2) >> 2)),
        count_(n.most() / size_ + (n.most() % size_ != 0 ? 1 : 0)) {}

  /// The last ones may be empty.
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int begin(int chunk) const { return chunk * size_; }
  [[nodiscard]] int end(int chunk) const { return begin(chunk) + min(size_, max(n_.value() - begin(chunk), 0)); }

private:
  KernelCount n_;
  int size_, count_;
};

/// Turns `n` counts into offsets, in place, and gives their total, which also goes to `counts[n]`.
Count scan(Executor& executor, View<int> counts, const Count& n, int most_total = max_rows);

/// The same in one warp, for the counts of chunks.
Count scan_few(Executor& executor, View<int> counts, int n, int most_total);

/// Sorts keys below 2^`bits`, and their values with them. Equal keys keep their order.
void sort_by_key(Executor& executor, Buffer<int>& keys, Buffer<int>& values, int bits);

/// The bits that the numbers below `n` need.
inline int bits_below(int n) { return std::bit_width(static_cast<unsigned>(max(n, 1) - 1)); }

/// The numbers from 0 to below `n`.
Buffer<int> count_to(Executor& executor, const Count& n);

struct OwnIndex {
  Int operator()(Lanes at) const { return at.index(); }
};

/// The indices below `n` that `chosen(Lanes)` picks, rising, or the `value(Lanes)` of each. If they `AreRare`, batches
/// without any are passed over.
template <bool AreRare = false, class Predicate, class Value = OwnIndex>
Buffer<int> compact(Executor& executor, const Count& n, const Predicate& chosen, const Value& value = {}) {
  const auto loose = executor.allocate<int>(n);
  const Chunks chunks(n);
  const auto offsets = executor.allocate<int>(chunks.count() + 1);
  executor.for_warps(chunks.count(), [=, loose = loose.view(), counts = offsets.view()](const Warp& warp, int chunk) {
    const int size = warp.list<AreRare>(chunks.begin(chunk), chunks.end(chunk), chunks.begin(chunk), chosen,
                                        [&](const Slots& slots, Lanes at) { slots.store(loose, value(at)); });
    warp.once([&] { counts[chunk] = size - chunks.begin(chunk); });
  });
  auto indices = executor.allocate<int>(scan_few(executor, offsets.view(), chunks.count(), n.most()));
  executor.for_warps(chunks.count(), [=, loose = loose.view(), offsets = offsets.view(),
                                      to = indices.view()](const Warp& warp, int chunk) {
    warp.for_lanes(offsets[chunk + 1] - offsets[chunk],
                   [&](Lanes at) { at.store(to + offsets[chunk], at.load(loose + chunks.begin(chunk))); });
  });
  return indices;
}

/// An index or none, like a `std::optional` that waits for the device only when it is looked at.
struct Finding {
  Count index;
  int none;

  explicit operator bool() const { return index.value() != none; }
  int operator*() const { return index.value(); }
};

/// The first index below `n` that `chosen(Lanes)` picks.
template <class Predicate> Finding find_first(Executor& executor, int n, const Predicate& chosen) {
  const auto search = [&](View<int> first) {
    executor.for_each(1, [first, n](int) { first[0] = n; });
    executor.for_lanes(
        n, [chosen, first](Lanes at) { Shared::lower_to(first, 0, at.index(), at.active() && chosen(at)); });
  };
  return {executor.counted(n, search), n};
}

/// The elements at these indices.
template <class T>
Buffer<std::remove_const_t<T>> take(Executor& executor, View<T> elements, const Buffer<int>& indices) {
  auto taken = executor.allocate<std::remove_const_t<T>>(indices.count());
  executor.for_each(indices.count(),
                    [elements, indices = indices.view(), to = taken.view()](int i) { to[i] = elements[indices[i]]; });
  return taken;
}

template <class T> Buffer<T> take(Executor& executor, const Buffer<T>& elements, const Buffer<int>& indices) {
  return take(executor, elements.view(), indices);
}

/// If a buffer has fewer than `needed` elements, it moves its first `n_kept` into one with `room`.
template <class T> View<T> grown(Executor& executor, Buffer<T>& buffer, int n_kept, int needed, double room) {
  if (needed > buffer.size()) {
    auto larger = executor.allocate<T>(static_cast<int>(std::min(room, double{max_rows})));
    executor.for_each(n_kept, [from = buffer.view(), to = larger.view()](int i) { to[i] = from[i]; });
    buffer = std::move(larger);
  }
  return buffer.view();
}

/// Reorders `order` by `key(Int element)`, below 2^`bits`, and gives the sorted keys. Ties keep their
/// order, so several keys are applied from the least significant on.
template <class Key> Buffer<int> sort_by(Executor& executor, Buffer<int>& order, int bits, const Key& key) {
  auto keys = executor.allocate<int>(order.count());
  executor.for_lanes(order.count(), [key, order = order.view(), keys = keys.view()](Lanes at) {
    at.store(keys, key(at.load(order)));
  });
  sort_by_key(executor, keys, order, bits);
  return keys;
}

/// For each lane, or for one plain value: the first of `n` sorted keys that is not below it.
template <class T, class I> I lower_bound(View<T> keys, int n, I value) {
  I first = 0;
  for (int step = static_cast<int>(std::bit_floor(static_cast<unsigned>(n))); step > 0; step /= 2) {
    const I last = min(first, n - step) + (step - 1);
    I key;
    if constexpr (std::same_as<I, int>) {
      key = keys[last];
    } else {
      key = gather(keys, last);
    }
    first = select(key < value, last + 1, first);
  }
  return first;
}

/// For each lane, which of `n` ranges holds its element, given the `offsets` at which they begin.
inline Int owner_of(View<const int> offsets, int n, Int element) { return lower_bound(offsets, n, element + 1) - 1; }

/// Where the elements with each key below `n_keys` begin in sorted `keys`, and then where the last end.
Buffer<int> offsets_of(Executor& executor, const Buffer<int>& keys, int n_keys);

/// Where each stretch of equal keys begins, and then `keys.size()`.
Buffer<int> stretches_of(Executor& executor, const Buffer<int>& keys);

/// The rows of a table, grouped by a number that each has.
struct RowsByNumber {
  Buffer<int> rows;  ///< By rising number, then row.
  Buffer<int> begin; ///< For each number that occurs, and then the end.

  [[nodiscard]] int size() const { return begin.size() - 1; }
};

RowsByNumber group_by_number(Executor& executor, View<const std::uint32_t> numbers, int n);

/// Stretches of consecutive elements with the same key, sorted by key. Where input comes in long
/// stretches, this groups it without moving it.
struct Runs {
  Buffer<int> key;
  Buffer<int> begin;
  Buffer<int> end;

  struct Views {
    View<const int> key, begin, end;

    /// A phase that calls `body(Lanes)` on the elements of the runs from `first` to `last`.
    template <class Body> void for_lanes(const Team& team, int first, int last, const Body& body) const {
      Phase phase = team.phase();
      for (int run = first; run < last; ++run) phase.for_many_lanes(begin[run], end[run], body);
    }
  };
  [[nodiscard]] int size() const { return key.size(); }
  [[nodiscard]] Views views() const { return {key.view(), begin.view(), end.view()}; }
};

/// The runs of `key(value)`, below 2^`bits`, over the `n` values of a buffer.
template <bool AreLong = true, class Key>
Runs find_runs(Executor& executor, View<const int> values, int n, int bits, const Key& key) {
  const auto lasts = compact<AreLong>(executor, max(n - 1, 0), [=](Lanes at) {
    return key(at.whole().load(values)) != key(at.whole().load(values + 1));
  });
  const int n_runs = n > 0 ? lasts.size() + 1 : 0;
  const auto begin_of = [=, lasts = lasts.view()](Int run) {
    const Mask is_inner = run > 0 && run < n_runs;
    return select(is_inner, gather(lasts, run - 1, is_inner) + 1, select(run == 0, 0, n));
  };
  auto order = count_to(executor, n_runs);
  Runs runs{sort_by(executor, order, bits, [=](Int run) { return key(gather(values, begin_of(run))); }),
            executor.allocate<int>(n_runs), executor.allocate<int>(n_runs)};
  executor.for_lanes(n_runs, [=, order = order.view(), begin = runs.begin.view(), end = runs.end.view()](Lanes at) {
    at.store(begin, begin_of(at.load(order)));
    at.store(end, begin_of(at.load(order) + 1));
  });
  return runs;
}

/// For `N` outputs of unknown size. `launch(capacities, totals)` makes room for so many rows of each, and its tiles
/// `reserve` theirs from `totals` and write those that fit. If some did not, it runs again with room for all.
template <std::size_t N, class Launch>
std::array<int, N> fill_unknown_sizes(Executor& executor, std::array<int, N> capacities, const Launch& launch) {
  while (true) {
    const auto totals = executor.allocate<std::int64_t>(N);
    executor.for_each(N, [totals = totals.view()](int i) { totals[i] = 0; });
    launch(capacities, totals.view());
    std::array<int, N> sizes{};
    std::ranges::transform(executor.download(totals), sizes.begin(), [](auto n) { return checked_count(n, "rows"); });
    if (std::ranges::equal(sizes, capacities, std::less_equal{})) return sizes;
    std::ranges::transform(sizes, capacities, capacities.begin(), [](int a, int b) { return max(a, b); });
  }
}

/// The same for one output.
template <class Launch> int fill_unknown_size(Executor& executor, int guess, const Launch& launch) {
  return fill_unknown_sizes<1>(executor, {guess},
                               [&](auto capacities, auto totals) { launch(capacities[0], totals); })[0];
}

/// Makes a result's column of a copy of `n` values.
template <class T, class From> void output_copy(Executor& executor, Column<T>& column, View<From> from, int n) {
  executor.for_lanes(n, [from, to = executor.output(column, n)](Lanes at) { at.store(to, at.load(from)); });
}

inline void output_rows(Executor& executor, Column<std::uint32_t>& column, const Buffer<int>& rows) {
  output_copy(executor, column, rows.view(), rows.size());
}

} // namespace driftlane::DRIFTLANE_BACK_END
