#pragma once

// What kernels are written in. Every source that includes this is compiled once for each back end, in
// that back end's namespace, with its "back_end.hpp" on the include path.

#include "back_end.hpp"
#include "core/cells.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"
#include "core/unroll.hpp"

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>

namespace driftlane::DRIFTLANE_BACK_END {

using namespace lib;

/// What a back end gives. core/one_lane.hpp defines the lane operations.
template <class B>
concept IsBackEnd = requires(const B back_end, B own, B::Team team, B::Lane::Float x, B::Lane::Int i,
                             B::Lane::Mask mask, float* floats) {
  // Lanes
  { B::Lane::width } -> std::convertible_to<int>;
  { select(x < x && mask, fma(x, x, sqrt(x)), to_float(i)) } -> std::same_as<typename B::Lane::Float>;
  { B::Lane::gather(floats, i) } -> std::same_as<typename B::Lane::Float>;
  B::Lane::store_compressed(floats, x, mask);
  // Loops
  own.begin_call();
  back_end.for_each(0, [](int) {});
  { B::elements_per_task(1) } -> std::same_as<int>;
  { B::portion_size + back_end.n_workers(1) } -> std::same_as<int>;
  { B::batches_under_way + B::batches_in_steps + back_end.jobs_per_queue(1) } -> std::same_as<int>;
  back_end.lane_counter()(mask);
  team.barrier();
  { team.thread() + team.n_threads() } -> std::same_as<int>;
  { team.tally(0) } -> std::same_as<std::array<int, 2>>;
  typename B::Team::Cells;
  typename B::SharedCells;
  // Primitives are built from loops, in shapes that the back end chooses.
  { B::chunk_size + B::radix_bits } -> std::same_as<int>;
  // Memory
  { B::keeps_counts } -> std::convertible_to<bool>;
  { back_end.make_pool() } -> std::same_as<std::shared_ptr<Pool>>;
};
static_assert(IsBackEnd<BackEnd>);

using SharedCells = BackEnd::SharedCells;
using Lane = BackEnd::Lane;
using Float = Lane::Float;
using Int = Lane::Int;
using Mask = Lane::Mask;
template <class T> using LanesOf = Lane::Of<std::remove_const_t<T>>;

/// Elements in the back end's memory, for kernels. A host pointer does not convert to one.
template <class T> class View {
public:
  View() = default;
  explicit View(T* data, Bounds<> bounds = {}) : data_(data), bounds_(bounds) {}
  /// Of an array in a tile's scratch memory.
  template <std::size_t N> View(std::array<T, N>& scratch) : data_(scratch.data()), bounds_(data_, sizeof scratch) {}
  operator View<const T>() const
    requires(!std::is_const_v<T>)
  {
    return View<const T>(data_, bounds_);
  }

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](std::int64_t index) const {
    bounds_.check(data_ + index, sizeof(T));
    return data_[index];
  }
  View operator+(std::int64_t offset) const { return View(data_ + offset, bounds_); }

  [[nodiscard]] View<std::uint8_t> bytes() const {
    return View<std::uint8_t>(reinterpret_cast<std::uint8_t*>(data_), bounds_);
  }

  /// The address of `n` elements, which may reach into the block's padding.
  [[nodiscard]] T* batch(std::int64_t first, int n) const {
    if (n > 0) bounds_.check(data_ + first, sizeof(T) * n, Block::padding);
    return data_ + first;
  }

  /// The address of element 0, for reading at these indices.
  [[nodiscard]] T* for_gather([[maybe_unused]] Int index) const {
    if constexpr (has_checks)
      Lane::each_lane(index != 0, [this](int i) { bounds_.check(data_ + i, sizeof(T)); }, index);
    return data_;
  }

private:
  T* data_ = nullptr;
  [[no_unique_address]] Bounds<> bounds_;
};

/// The consecutive elements that a loop's lanes stand on. In the last batch some lanes are idle.
class Lanes {
public:
  Lanes(int first, int n_active) : first_(first), n_active_(n_active) {}

  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] Int index() const { return Lane::iota() + first_; }
  [[nodiscard]] Mask active() const { return Lane::iota() < n_active_; }
  /// `index()`, but idle lanes repeat the first: safe to gather with, also while other threads write their elements.
  [[nodiscard]] Int safe_index() const { return select(active(), index(), first_); }

  [[nodiscard]] bool is_whole() const { return n_active_ == Lane::width; }
  /// The same batch with no lane idle, for memory that has a margin.
  [[nodiscard]] Lanes whole() const { return {first_, Lane::width}; }

  /// The same lanes, this many elements further on.
  [[nodiscard]] Lanes shifted(int offset) const { return {first_ + offset, n_active_}; }

  /// Idle lanes get 0.
  template <class T> [[nodiscard]] LanesOf<T> load(View<T> from) const {
    return Lane::load(from.batch(first_, n_active_), n_active_);
  }
  template <class T> void store(View<T> to, LanesOf<T> value) const {
    Lane::store(to.batch(first_, n_active_), value, n_active_);
  }

  /// A hint that the first `size` bytes will be read after this loop: each element asks for `step` of them.
  void prefetch(View<const std::uint8_t> bytes, int step, int size) const {
    if (first_ * step < size) Lane::prefetch(bytes.data() + first_ * step);
  }

private:
  int first_;
  int n_active_;
};

/// Calls `body(Lanes)` for each batch from `begin` to `end`, on the calling thread.
template <class Body> void sweep(int begin, int end, const Body& body) {
  for (int first = begin; first < end; first += Lane::width) body(Lanes(first, min(Lane::width, end - first)));
}

inline Float clamp(Float x, Float low, Float high) { return min(max(x, low), high); }
inline Int clamp(Int x, Int low, Int high) { return min(max(x, low), high); }
inline Float square(Float x) { return x * x; }
inline Mask is_finite(Float x) { return abs(x) <= 0x1.fffffeP127F; }
/// Whether an index is one of `n`. With the sign bits flipped, that is a single comparison.
inline Mask is_below(Int index, int n) {
  constexpr int sign = std::numeric_limits<int>::min();
  return (index ^ sign) < (n ^ sign);
}
inline Int ones_where(Mask mask) { return select(mask, 1, 0); }

/// Towards zero. It saturates, and NaN gives the lowest int.
inline Int to_int(Float x) { return truncate(clamp(x, -0x1P31F, 0x1.fffffeP30F)); }

/// floor(x + 1/2) for x >= 0, without the rounding of that sum.
inline Int rounded(Float x) { return (to_int(x * 2.0F) + 1) >> 1; }

/// `n / Divisor` for `n` from 0 to below 2^22.
template <int Divisor> Int quotient(Int n) { return truncate(to_float(n) / float{Divisor}); }

/// The unsigned number in `n` bits from bit `low` on.
template <class I> I field(I word, int low, int n) { return (word >> low) & ((1 << n) - 1); }
/// The number of the lowest set bit of a positive word, from the exponent of its value.
inline Int lowest_bit(Int word) { return (bits_of(to_float(word & -word)) >> 23) - 127; }
inline Mask has_bits(Int word, int bits) { return (word & bits) != 0; }

/// Every lane's index must be valid.
template <class T>
  requires std::is_arithmetic_v<T>
LanesOf<T> gather(View<T> from, Int index) {
  return Lane::gather(from.for_gather(index), index);
}

/// A whole array for each lane: one short load each, and a transpose.
template <class T>
  requires(sizeof(typename T::value_type) == 4)
auto gather(View<T> from, Int index) {
  constexpr int n = std::tuple_size_v<std::remove_const_t<T>>;
  return Lane::gather_row<n, n>(reinterpret_cast<const T::value_type*>(from.for_gather(index)), index);
}

/// For code that serves both consecutive elements and any others.
template <class T> LanesOf<T> read(View<T> from, Lanes at) { return at.load(from); }
template <class T> LanesOf<T> read(View<T> from, Int index) { return gather(from, index); }

/// Lanes that are not chosen read element 0.
template <class T> auto gather(View<T> from, Int index, Mask mask) { return gather(from, select(mask, index, 0)); }

/// Much faster, for indices that rise from `first` by at most one from lane to lane. It reads a whole batch there.
inline Int gather_near(View<int> from, int first, Int index) {
  return Lane::permute(Lanes(first, Lane::width).load(from), index - first);
}

/// The `N` elements from each lane's index on. It may read three bytes further.
template <int N, class T> std::array<LanesOf<T>, N> gather_row(View<T> from, Int index) {
  return Lane::gather_row<N, 1>(from.for_gather(index), index);
}

/// The four bytes from each lane's index on.
inline Int gather_word(View<std::uint8_t> from, Int index) { return Lane::gather_word(from.for_gather(index), index); }

/// A hint that these elements will be read soon.
template <class T> void prefetch(View<T> elements, Int index, Mask mask) {
  Lane::each_lane(mask, [elements](int i) { Lane::prefetch(elements.data() + i); }, index);
}

/// Chosen lanes that share an index must bring the same value. If other threads may share it, use `Shared::write`.
template <class T>
  requires std::is_arithmetic_v<T>
void scatter(View<T> to, Int index, LanesOf<T> value, Mask mask) {
  Lane::each_lane(mask, [to](int i, auto x) { to[i] = static_cast<T>(x); }, index, value);
}

template <class T, std::size_t N>
void scatter(View<std::array<T, N>> to, Int index, const std::array<LanesOf<T>, N>& values, Mask mask) {
  std::apply(
      [&](const auto&... value) { Lane::each_lane(mask, [to](int i, auto... x) { to[i] = {x...}; }, index, value...); },
      values);
}

inline constexpr int bytes_per_batch = sizeof(Int);
template <class Struct> constexpr int n_words = sizeof(Struct) / bytes_per_batch;

/// One lane's share of a struct that holds only `Float` and `Int`: how such a struct is kept in memory.
template <class Struct> using Record = std::array<int, n_words<Struct>>;

// Such structs are taken apart and put together member by member: cast as a whole, they would go through the stack.
template <class Struct> Int word_of(const Struct& value, int i) {
  Int word;
  __builtin_memcpy(&word, reinterpret_cast<const std::byte*>(&value) + i * sizeof word, sizeof word);
  return word;
}

template <class Struct, class Words> Struct from_words(const Words& word_at) {
  static_assert(std::is_trivially_copyable_v<Struct>);
  Struct value;
  unroll<n_words<Struct>>([&](auto i) {
    const Int word = word_at(i);
    __builtin_memcpy(reinterpret_cast<std::byte*>(&value) + i * sizeof word, &word, sizeof word);
  });
  return value;
}

template <class Struct> Struct gather_record(View<const Record<Struct>> from, Int index) {
  const auto words = gather(from, index);
  return from_words<Struct>([&](int i) { return words[i]; });
}

template <class Struct> void scatter_record(View<Record<Struct>> to, Int index, const Struct& value, Mask mask) {
  std::array<Int, n_words<Struct>> words;
  unroll<n_words<Struct>>([&](auto i) { words[i] = word_of(value, i); });
  scatter(to, index, words, mask);
}

template <class Struct> Struct null_record() {
  return from_words<Struct>([](int /*word*/) { return Int(0); });
}

/// For a struct that holds only `Float`.
template <class Struct> Mask is_finite_record(const Struct& value) {
  Float nothing = 0.0F;
  unroll<n_words<Struct>>([&](auto i) { nothing = fma(float_of(word_of(value, i)), 0.0F, nothing); });
  return nothing == 0.0F;
}

/// The same record in every lane.
template <class Struct> Struct broadcast_record(const Record<Struct>& record) {
  return from_words<Struct>([&](int i) { return Int(record[i]); });
}

/// Such structs with a column for each member, for lanes that stand on consecutive ones. Whole batches are read.
template <class Struct> struct Columns {
  View<int> words;
  std::int64_t stride;

  [[nodiscard]] Struct load(Lanes at) const {
    return from_words<Struct>([&](int i) { return at.whole().load(words + i * stride); });
  }
  void store(Lanes at, const Struct& value) const {
    unroll<n_words<Struct>>([&](auto i) { at.store(words + i * stride, word_of(value, i)); });
  }
};

/// `select` for every member of such a struct.
template <class Struct> Struct select_record(Mask mask, const Struct& a, const Struct& b) {
  return from_words<Struct>(
      [&](int i) { return bits_of(select(mask, float_of(word_of(a, i)), float_of(word_of(b, i)))); });
}

/// Scatters for lanes that may share an index. Kernels use `Shared` or `Team`, which say who else may write there.
template <class Cells> struct Scatters {
  /// The same value for all, so that it does not matter who is last.
  template <class T> static void write(View<T> to, Int index, int value, Mask mask) {
    Lane::each_lane(mask, [to, value](int i) { Cells::write(to[i], static_cast<T>(value)); }, index);
  }

  static void add(View<int> to, Int index, Int value, Mask mask) {
    Lane::each_lane(mask, [to](int i, int x) { Cells::add(to[i], x); }, index, value);
  }

  template <class T> static void lower_to(View<T> to, Int index, Int value, Mask mask) {
    Lane::each_lane(mask, [to](int i, int x) { Cells::lower_to(to[i], static_cast<T>(x)); }, index, value);
  }

  template <class T> static void raise_to(View<T> to, Int index, Int value, Mask mask) {
    Lane::each_lane(mask, [to](int i, int x) { Cells::raise_to(to[i], static_cast<T>(x)); }, index, value);
  }

  template <class T> static void set_bits(View<T> to, Int index, Int bits, Mask mask) {
    Lane::each_lane(mask, [to](int i, int x) { Cells::set_bits(to[i], static_cast<T>(x)); }, index, bits);
  }

  static void add_all(View<Quad> to, Int index, const std::array<Int, 4>& values, Mask mask) {
    Lane::each_quad(mask, [to](int i, const Quad& quad) { Cells::add_all(to[i], quad); }, index, values);
  }

  static void raise_all(View<Quad> to, Int index, const std::array<Int, 4>& values, Mask mask) {
    Lane::each_quad(mask, [to](int i, const Quad& quad) { Cells::raise_all(to[i], quad); }, index, values);
  }

  /// Sets `bit`. Of all the lanes that aim at an element that lacked it, exactly one is told so.
  template <class T> static Mask claim_bit(View<T> to, Int index, int bit, Mask mask) {
    std::array<int, Lane::width> old;
    old.fill(bit);
    Lane::each_lane(
        mask, [&](int lane, int i) { old[lane] = Cells::set_bits(to[i], static_cast<T>(bit)); }, Lane::iota(), index);
    return !has_bits(Lane::load(old.data(), Lane::width), bit);
  }

  /// Adds the bytes of `low`, then those of `high`, to the eight from each index on. None may overflow.
  static void add_bytes(View<std::uint8_t> to, Int index, Int low, Int high, Mask mask) {
    Lane::each_lane(
        mask,
        [to](int i, unsigned first, unsigned second) {
          Cells::add_bytes(&to[i], std::uint64_t{second} << 32U | first);
        },
        index, low, high);
  }
};

/// For memory that any lane of a launch may update.
using Shared = Scatters<SharedCells>;

} // namespace driftlane::DRIFTLANE_BACK_END
