#pragma once

// Data movements that xsimd lacks, or does slowly. They use the compilers' vector extension, and
// intrinsics where that gives poor code.

#include "batch_types.hpp"

#include <array>
#include <cstring>
#include <utility>

namespace driftlane::DRIFTLANE_BACK_END::shuffles {

inline constexpr int width = RawInts::size;

template <class T, int N> using Vector [[gnu::vector_size(sizeof(T) * N)]] = T;
using Words = Vector<std::int32_t, width>;

template <class T> T read(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// For each byte, the numbers of its set bits, rising.
alignas(64) inline constexpr auto set_bits_of = [] {
  std::array<std::array<int, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (unsigned rest = byte, i = 0; rest != 0; rest &= rest - 1) table[byte][i++] = std::countr_zero(rest);
  }
  return table;
}();

#if XSIMD_WITH_AVX512F
/// The first `n` lanes, widened; the others are 0, and their memory is not touched.
template <class T> RawInts load_first(const T* from, int n) {
  const auto mask = static_cast<__mmask16>((1U << n) - 1);
  if constexpr (sizeof(T) == 1) {
    const __m128i bytes = _mm_maskz_loadu_epi8(mask, from);
    return std::is_signed_v<T> ? _mm512_cvtepi8_epi32(bytes) : _mm512_cvtepu8_epi32(bytes);
  } else if constexpr (sizeof(T) == 2) {
    const __m256i halves = _mm256_maskz_loadu_epi16(mask, from);
    return std::is_signed_v<T> ? _mm512_cvtepi16_epi32(halves) : _mm512_cvtepu16_epi32(halves);
  } else {
    return _mm512_maskz_loadu_epi32(mask, from);
  }
}

template <class T> void store_first(T* to, RawInts values, int n) {
  const auto mask = static_cast<__mmask16>((1U << n) - 1);
  if constexpr (sizeof(T) == 1) _mm512_mask_cvtepi32_storeu_epi8(to, mask, values);
  if constexpr (sizeof(T) == 2) _mm512_mask_cvtepi32_storeu_epi16(to, mask, values);
  if constexpr (sizeof(T) == 4) _mm512_mask_storeu_epi32(to, mask, values);
}
#endif

template <class T> RawInts load_widened(const T* from) {
#if XSIMD_WITH_AVX512F
  return load_first(from, width);
#elif XSIMD_WITH_AVX2
  if constexpr (std::same_as<T, std::uint8_t>) return _mm256_cvtepu8_epi32(_mm_loadu_si64(from));
  if constexpr (std::same_as<T, std::uint16_t>) return _mm256_cvtepu16_epi32(read<__m128i>(from));
#endif
  return std::bit_cast<RawInts>(__builtin_convertvector(read<Vector<T, width>>(from), Words));
}

template <class T> void store_narrowed(T* to, RawInts values) {
#if XSIMD_WITH_AVX512F
  const auto narrow = [&] {
    if constexpr (sizeof(T) == 1) return _mm512_cvtepi32_epi8(values);
    if constexpr (sizeof(T) == 2) return _mm512_cvtepi32_epi16(values);
  }();
#elif XSIMD_WITH_AVX2
  const __m256i low = _mm256_and_si256(values, _mm256_set1_epi32((1 << (8 * sizeof(T))) - 1));
  __m128i narrow = _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
  if constexpr (sizeof(T) == 1) narrow = _mm_packus_epi16(narrow, narrow);
#else
  const auto narrow = __builtin_convertvector(std::bit_cast<Words>(values), Vector<T, width>);
#endif
  std::memcpy(to, &narrow, sizeof(T) * width);
}

inline RawInts permute(RawInts values, RawInts lanes) {
#if XSIMD_WITH_AVX2 && !XSIMD_WITH_AVX512F
  return _mm256_permutevar8x32_epi32(values, lanes);
#else
  return xsimd::swizzle(values, xsimd::bitwise_cast<std::uint32_t>(lanes & (width - 1)));
#endif
}

/// Moves the chosen lanes to the front.
inline RawInts compress(RawInts values, BatchMask mask) {
#if XSIMD_WITH_AVX512F
  return xsimd::compress(values, xsimd::batch_bool_cast<std::int32_t>(mask.raw));
#else
  return permute(values, RawInts::load_aligned(set_bits_of[mask.bits()].data()));
#endif
}

template <class Half, int... I> auto joined(Half low, Half high, std::integer_sequence<int, I...> /*all*/) {
  return __builtin_shufflevector(low, high, I...);
}

/// `quad(lane)` for every fourth lane from `first` on, side by side.
template <int N = width, class Source> Vector<std::int32_t, N> every_fourth(const Source& quad, int first) {
  if constexpr (N == 4) {
    return quad(first);
#if XSIMD_WITH_AVX2
  } else if constexpr (N == 8) {
    return std::bit_cast<Vector<std::int32_t, N>>(
        _mm256_set_m128i(std::bit_cast<__m128i>(quad(first + 4)), std::bit_cast<__m128i>(quad(first))));
#endif
  } else {
    return joined(every_fourth<N / 2>(quad, first), every_fourth<N / 2>(quad, first + N / 2),
                  std::make_integer_sequence<int, N>{});
  }
}

template <std::array Pattern, int Lane>
constexpr int source_lane = Lane / 4 * 4 + Pattern[Lane % 4] % 4 + Pattern[Lane % 4] / 4 * width;

template <std::array Pattern, int... I> Words mixed_lanes(Words a, Words b, std::integer_sequence<int, I...> /*all*/) {
  // As floats, which have the better instructions for this.
  using Reals = Vector<float, width>;
  return std::bit_cast<Words>(
      __builtin_shufflevector(std::bit_cast<Reals>(a), std::bit_cast<Reals>(b), source_lane<Pattern, I>...));
}

/// The same shuffle in each group of four lanes: 0-3 pick from `a`, and 4-7 from `b`.
template <int... Pattern> Words mixed(Words a, Words b) {
  return mixed_lanes<std::array{Pattern...}>(a, b, std::make_integer_sequence<int, width>{});
}

using Quad = Vector<std::int32_t, 4>;

/// Loads two words from `address(lane)` for each lane, and gives them word by word.
template <class Address> std::array<RawInts, 2> load_pairs(const Address& address) {
  const auto two_pairs = [&](int lane) {
#if XSIMD_WITH_SSE2
    const __m128 low = _mm_castsi128_ps(_mm_loadu_si64(address(lane)));
    return std::bit_cast<Quad>(_mm_loadh_pi(low, reinterpret_cast<const __m64*>(address(lane + 1))));
#else
    return std::bit_cast<Quad>(
        Vector<std::int64_t, 2>{read<std::int64_t>(address(lane)), read<std::int64_t>(address(lane + 1))});
#endif
  };
  const Words a = every_fourth(two_pairs, 0), b = every_fourth(two_pairs, 2);
  return {std::bit_cast<RawInts>(mixed<0, 2, 4, 6>(a, b)), std::bit_cast<RawInts>(mixed<1, 3, 5, 7>(a, b))};
}

/// Turns each four lanes of four batches about their diagonal.
inline std::array<RawInts, 4> transposed(Words a, Words b, Words c, Words d) {
  const Words ab_low = mixed<0, 4, 1, 5>(a, b), ab_high = mixed<2, 6, 3, 7>(a, b);
  const Words cd_low = mixed<0, 4, 1, 5>(c, d), cd_high = mixed<2, 6, 3, 7>(c, d);
  return {std::bit_cast<RawInts>(mixed<0, 1, 4, 5>(ab_low, cd_low)),
          std::bit_cast<RawInts>(mixed<2, 3, 6, 7>(ab_low, cd_low)),
          std::bit_cast<RawInts>(mixed<0, 1, 4, 5>(ab_high, cd_high)),
          std::bit_cast<RawInts>(mixed<2, 3, 6, 7>(ab_high, cd_high))};
}

/// `load_pairs` for four words.
template <class Address> std::array<RawInts, 4> load_quads(const Address& address) {
  const auto quad = [&](int lane) { return read<Quad>(address(lane)); };
  return transposed(every_fourth(quad, 0), every_fourth(quad, 1), every_fourth(quad, 2), every_fourth(quad, 3));
}

} // namespace driftlane::DRIFTLANE_BACK_END::shuffles
