#pragma once

// Updates of memory that several lanes may aim at. Their result does not depend on their order.

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace driftlane::DRIFTLANE_BACK_END {

using Quad = std::array<int, 4>;

/// For memory that only the calling thread uses. `add`, `set_bits` and `lower_to` give the old value.
struct PlainCells {
  template <class T> using Four [[gnu::vector_size(4 * sizeof(T))]] = T;

  template <class T> static T read(T& cell) { return cell; }
  template <class T> static void write(T& cell, T value) { cell = value; }

  template <class T> static T add(T& cell, T value) {
    const T old = cell;
    cell = static_cast<T>(static_cast<std::make_unsigned_t<T>>(old) + value); // It wraps, as an atomic does.
    return old;
  }

  template <class T> static T set_bits(T& cell, T bits) {
    const T old = cell;
    cell = old | bits;
    return old;
  }

  template <class T> static T lower_to(T& cell, T value) {
    const T old = cell;
    cell = value < old ? value : old;
    return old;
  }

  template <class T> static void raise_to(T& cell, T value) { cell = value > cell ? value : cell; }

  // The same for four cells, in one instruction.
  static void add_all(Quad& cells, const Quad& values) {
    cells = std::bit_cast<Quad>(std::bit_cast<Four<unsigned>>(cells) + std::bit_cast<Four<unsigned>>(values));
  }
  static void raise_all(Quad& cells, const Quad& values) {
    const auto a = std::bit_cast<Four<int>>(cells), b = std::bit_cast<Four<int>>(values);
    cells = std::bit_cast<Quad>(a > b ? a : b);
  }

  /// Adds eight bytes to eight bytes, none of which may overflow.
  static void add_bytes(std::uint8_t* cells, std::uint64_t bytes) {
    std::uint64_t sum = 0;
    __builtin_memcpy(&sum, cells, sizeof sum);
    sum += bytes;
    __builtin_memcpy(cells, &sum, sizeof sum);
  }
};

/// The same for memory that other threads update at the same time.
struct AtomicCells {
  static constexpr auto relaxed = std::memory_order_relaxed;

  template <class T> static T read(T& cell) { return std::atomic_ref(cell).load(relaxed); }
  template <class T> static void write(T& cell, T value) { std::atomic_ref(cell).store(value, relaxed); }
  template <class T> static T add(T& cell, T value) { return std::atomic_ref(cell).fetch_add(value, relaxed); }
  template <class T> static T set_bits(T& cell, T bits) { return std::atomic_ref(cell).fetch_or(bits, relaxed); }

  template <class T> static T lower_to(T& cell, T value) {
    T old = read(cell);
    while (value < old && !std::atomic_ref(cell).compare_exchange_weak(old, value, relaxed, relaxed)) {
    }
    return old;
  }

  template <class T> static void raise_to(T& cell, T value) {
    T old = read(cell);
    while (value > old && !std::atomic_ref(cell).compare_exchange_weak(old, value, relaxed, relaxed)) {
    }
  }

  static void add_all(Quad& cells, const Quad& values) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (values[i] != 0) add(cells[i], values[i]);
    }
  }
  static void raise_all(Quad& cells, const Quad& values) {
    for (std::size_t i = 0; i < cells.size(); ++i) raise_to(cells[i], values[i]);
  }

  /// It adds to the two aligned words that hold the eight bytes.
  static void add_bytes(std::uint8_t* cells, std::uint64_t bytes) {
    const auto skew = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(cells) % sizeof bytes);
    auto* const words = reinterpret_cast<std::uint64_t*>(cells - skew);
    add(words[0], bytes << 8 * skew);
    if (const std::uint64_t rest = bytes >> (56 - 8 * skew) >> 8U; rest != 0) add(words[1], rest);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
