#pragma once

// The lane operations on plain float, int and bool. They are the lanes of the one-wide back ends, and
// define what every batch must give in each of its lanes.

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace driftlane::DRIFTLANE_BACK_END {

inline float select(bool mask, float a, float b) { return mask ? a : b; }
inline int select(bool mask, int a, int b) { return mask ? a : b; }

inline bool any(bool mask) { return mask; }
inline int count(bool mask) { return mask ? 1 : 0; }

// Builtins rather than <cmath>, which for NVIDIA links to approximations.
inline float sqrt(float x) { return __builtin_sqrtf(x); }
/// A template, so that a back end may bring its own.
template <class = void> float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float abs(float x) { return __builtin_fabsf(x); }
inline int abs(int x) { return x < 0 ? -x : x; }

/// If either is NaN, these give `b`.
inline float min(float a, float b) { return a < b ? a : b; }
inline float max(float a, float b) { return a > b ? a : b; }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }

inline float to_float(int x) { return static_cast<float>(x); }
/// Towards zero, for a value that an int can hold. `to_int` takes any.
inline int truncate(float x) { return static_cast<int>(x); }

inline int bits_of(float x) { return std::bit_cast<int>(x); }
inline float float_of(int bits) { return std::bit_cast<float>(bits); }

/// The ways in and out of memory. Narrow elements widen on load and narrow on store.
struct OneLane {
  using Float = float;
  using Int = int;
  using Mask = bool;
  static constexpr int width = 1;

  template <class T> using Of = std::conditional_t<std::is_floating_point_v<T>, Float, Int>;

  /// Each lane's number.
  static Int iota() { return 0; }

  /// The first `n` lanes come from memory, and the others are 0.
  template <class T> static Of<T> load(const T* from, int /*n*/) { return *from; }
  template <class T> static void store(T* to, Of<T> value, int /*n*/) { *to = static_cast<T>(value); }

  /// Stores the chosen lanes side by side. A batch may overwrite a whole width of elements.
  template <class T> static void store_compressed(T* to, Of<T> value, Mask mask) {
    if (mask) *to = static_cast<T>(value);
  }

  template <class T> static Of<T> gather(const T* from, Int index) { return from[index]; }

  /// The four bytes from `index` on.
  static Int gather_word(const std::uint8_t* from, Int index) {
    Int word = 0;
    __builtin_memcpy(&word, from + index, sizeof word);
    return word;
  }

  /// For each lane, the value in the lane that it names. Only the low bits of that number count.
  static Int permute(Int values, Int /*lanes*/) { return values; }

  /// For each lane, the `N` elements at `index * Stride`. Batches read whole 32-bit words.
  template <int N, int Stride, class T> static std::array<Of<T>, N> gather_row(const T* from, Int index) {
    std::array<Of<T>, N> row;
    for (int i = 0; i < N; ++i) row[i] = from[std::int64_t{index} * Stride + i];
    return row;
  }

  /// Calls `visit` with the plain values of each chosen lane in turn.
  template <class Visitor, class... Values> static void each_lane(Mask mask, Visitor visit, Values... values) {
    if (mask) visit(values...);
  }

  /// Calls `visit(index, quad)` with the four values of each chosen lane side by side.
  template <class Visitor>
  static void each_quad(Mask mask, Visitor visit, Int index, const std::array<Int, 4>& values) {
    if (mask) visit(index, values);
  }

  /// A hint, which may do nothing, and never faults.
  static void prefetch(const void* /*address*/) {}

  /// Of eight values, writes those whose bit is set in `byte`, each plus `term`. A batch may overwrite eight elements.
  static void list_by_bits(int* to, const int* values, unsigned byte, int term) {
    for (; byte != 0; byte &= byte - 1) *to++ = values[std::countr_zero(byte)] + term;
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
