#pragma once

#include "core/lanes.hpp"

#include <utility>

namespace driftlane::DRIFTLANE_BACK_END {

/// Where the chosen lanes of a batch go in a list.
class Slots {
public:
  Slots(int first, Mask mask) : first_(first), mask_(mask) {}

  /// The list needs room for `list_margin` elements more than it will hold.
  template <class T> void store(View<T> list, LanesOf<T> value) const {
    Lane::store_compressed(list.data() + first_, value, mask_);
  }

  /// Calls `visit(slot, value)` for each chosen lane, for a list that has no margin.
  template <class Visitor> void for_each(const Visitor& visit, Int values) const {
    int slot = first_;
    Lane::each_lane(mask_, [&](int value) { visit(slot++, value); }, values);
  }

private:
  int first_;
  Mask mask_;
};

inline constexpr int list_margin = 16;

/// A phase over one or more ranges of elements. The threads take turns from one range to the next, so that short
/// ones keep them busy too. It ends in a barrier.
class Phase {
public:
  explicit Phase(const BackEnd::Team& threads) : threads_(threads), turn_(threads.thread()) {}
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase() { threads_.barrier(); }

  /// Calls `body(Lanes)` for the elements from `begin` to `end`.
  template <class Body> void for_lanes(int begin, int end, const Body& body) {
    for (int first = first_of(begin, end); first < end; first += threads_.n_threads() * Lane::width) {
      body(Lanes(first, min(Lane::width, end - first)));
    }
  }

  /// The same for a body so short that checking each batch for idle lanes would show. It is compiled twice.
  template <class Body> void for_many_lanes(int begin, int end, const Body& body) {
    int first = first_of(begin, end);
    for (; first <= end - Lane::width; first += threads_.n_threads() * Lane::width) body(Lanes(first, Lane::width));
    if (Lane::width > 1 && first < end) body(Lanes(first, end - first));
  }

  /// The same for a long chain of arithmetic, cut into steps. Each `step(Lanes, Passing&)` runs on a few batches before
  /// the next does, so that a CPU works on one while it waits for the others.
  template <class Passing, class... Steps> void in_steps(int begin, int end, const Steps&... steps) {
    const int stride = threads_.n_threads() * Lane::width;
    for (int first = first_of(begin, end); first < end; first += BackEnd::batches_in_steps * stride) {
      std::array<Passing, BackEnd::batches_in_steps> passing;
      const auto run = [&](const auto& step) {
        for (int i = 0, own = first; i < BackEnd::batches_in_steps && own < end; ++i, own += stride)
          step(Lanes(own, min(Lane::width, end - own)), passing[i]);
      };
      (run(steps), ...);
    }
  }

private:
  /// A team's size is a power of two.
  int first_of(int begin, int end) {
    return begin + (std::exchange(turn_, turn_ - (end - begin)) & (threads_.n_threads() - 1)) * Lane::width;
  }

  BackEnd::Team threads_;
  int turn_;
};

/// The threads that work on one tile: a single one on a CPU, many on a GPU. All of them run the tile's
/// code alike, and share out the lanes of each phase. A phase ends in a barrier.
/// Its scatters are for memory that no other tile updates.
class Team : public Scatters<BackEnd::Team::Cells> {
public:
  using Cells = BackEnd::Team::Cells;

  explicit Team(const BackEnd::Team& threads) : threads_(threads) {}

  [[nodiscard]] Phase phase() const { return Phase(threads_); }

  // Phases over a single range.
  template <class Body> void for_lanes(int begin, int end, const Body& body) const {
    phase().for_lanes(begin, end, body);
  }
  template <class Body> void for_lanes(int n, const Body& body) const { for_lanes(0, n, body); }
  template <class Body> void for_many_lanes(int begin, int end, const Body& body) const {
    phase().for_many_lanes(begin, end, body);
  }

  template <class Passing, class... Steps> void in_steps(int n, const Steps&... steps) const {
    phase().in_steps<Passing>(0, n, steps...);
  }

  /// A phase that calls `body(i)` for each i below `n`, on plain values.
  template <class Body> void for_each(int n, const Body& body) const {
    for (int i = threads_.thread(); i < n; i += threads_.n_threads()) body(i);
    threads_.barrier();
  }

  /// Phases that copy `n` bytes. A thread takes many at once, so that it waits for them only once.
  void copy(View<std::uint8_t> to, View<const std::uint8_t> from, int n) const {
    constexpr int piece = 32;
    for_each(n / piece, [&](int i) {
      std::array<std::uint8_t, piece> bytes;
      __builtin_memcpy(bytes.data(), &from[i * piece], piece);
      __builtin_memcpy(&to[i * piece], bytes.data(), piece);
    });
    for_each(n % piece, [&](int i) { to[n - 1 - i] = from[n - 1 - i]; });
  }

  /// A phase that makes all bytes of `value` zero.
  template <class T> void clear(T& value) const {
    static_assert(sizeof(T) % sizeof(int) == 0);
    auto* const bytes = std::assume_aligned<sizeof(int)>(reinterpret_cast<std::byte*>(&value));
    for_each(sizeof(T) / sizeof(int),
             [bytes](int word) { __builtin_memset(bytes + word * sizeof(int), 0, sizeof(int)); });
  }

  /// A phase for one thread. It leaves its results in scratch memory.
  template <class Body> void once(const Body& body) const {
    threads_.barrier();
    if (threads_.thread() == 0) body();
    threads_.barrier();
  }

  /// Reads a number that a later phase may change.
  [[nodiscard]] int read(const int& number) const {
    const int value = number;
    threads_.barrier();
    return value;
  }

  /// Takes `n` rows of an output that all tiles share, and gives the first, or -1 if they do not fit.
  /// `mailbox` is in scratch memory.
  [[nodiscard]] int reserve(View<std::int64_t> total, int capacity, int n, int& mailbox) const {
    once([&] {
      const std::int64_t first = SharedCells::add(total[0], std::int64_t{n});
      mailbox = first + n <= capacity ? static_cast<int>(first) : -1;
    });
    return read(mailbox);
  }

  /// Appends to the list whose length is `size`. Its order is not defined.
  [[nodiscard]] static Slots append(int& size, Mask mask) {
    if (Lane::width == 1 && !any(mask)) return {0, mask};
    return {Cells::add(size, count(mask)), mask};
  }

protected:
  [[nodiscard]] const BackEnd::Team& threads() const { return threads_; }

private:
  BackEnd::Team threads_;
};

/// A list in scratch memory of structs that hold only `Float` and `Int`, with a column for each member.
template <class Struct, int Capacity> class List {
public:
  void clear(const Team& team) {
    team.once([&] { size_ = 0; });
  }

  [[nodiscard]] int size(const Team& team) const { return team.read(size_); }

  void append(const Struct& value, Mask mask) {
    const Slots slots = Team::append(size_, mask);
    unroll<n_columns>([&](auto i) { slots.store(View(columns_[i]), word_of(value, i)); });
  }

  /// Idle lanes get zeros.
  [[nodiscard]] Struct load(const Lanes& at) {
    // Columns have a margin, so whole batches can be read.
    if (at.is_whole()) return from_words<Struct>([&](int i) { return at.whole().load(View(columns_[i])); });
    return from_words<Struct>([&](int i) { return select(at.active(), at.whole().load(View(columns_[i])), 0); });
  }

  [[nodiscard]] Record<Struct> record(int index) const {
    Record<Struct> words;
    unroll<n_columns>([&](auto i) { words[i] = columns_[i][index]; });
    return words;
  }

  [[nodiscard]] Struct gather(Int index) const {
    return from_words<Struct>([&](int i) { return Lane::gather(columns_[i].data(), index); });
  }

private:
  static constexpr int n_columns = n_words<Struct>;

  std::array<std::array<int, Capacity + list_margin>, n_columns> columns_;
  int size_;
};

} // namespace driftlane::DRIFTLANE_BACK_END
