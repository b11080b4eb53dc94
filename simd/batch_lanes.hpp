#pragma once

#include "batch_types.hpp"
#include "core/unroll.hpp"
#include "shuffles.hpp"

#include <algorithm>
#include <array>

namespace driftlane::DRIFTLANE_BACK_END {

/// A batch's ways in and out of memory. `OneLane` says what each does.
struct BatchLanes {
  using Float = BatchFloat;
  using Int = BatchInt;
  using Mask = BatchMask;
  static constexpr int width = shuffles::width;

  template <class T> using Of = std::conditional_t<std::is_floating_point_v<T>, Float, Int>;

  static Int iota() {
    return from_lanes([](int lane) { return lane; });
  }

  template <class T> static Of<T> load(const T* from, int n) {
    if (n == width) [[likely]] {
      return load_all(from);
    }
    return typed<T>(load_some(from, n));
  }

  template <class T> static void store(T* to, Of<T> value, int n) {
    if (n == width) [[likely]] {
      store_all(to, words(value));
      return;
    }
    store_some(to, words(value), n);
  }

  template <class T> static void store_compressed(T* to, Of<T> value, Mask mask) {
    store_all(to, shuffles::compress(words(value), mask));
  }

  // One load for each lane is faster than the processor's gather.
  template <class T> static Of<T> gather(const T* from, Int index) {
    const auto indices = split(index);
    return typed<T>(from_lanes([&](int lane) { return word_of(from[indices[lane]]); }));
  }

  static Int gather_word(const std::uint8_t* from, Int index) {
    const auto indices = split(index);
    return from_lanes([&](int lane) { return shuffles::read<int>(from + indices[lane]); });
  }

  static Int permute(Int values, Int lanes) { return shuffles::permute(values.raw, lanes.raw); }

  template <int N, int Stride, class T> static std::array<Of<T>, N> gather_row(const T* from, Int index) {
    constexpr int per_word = 4 / sizeof(T);
    const auto indices = split(index);
    const auto loaded = gather_words<(N + per_word - 1) / per_word>(
        [&](int lane) { return reinterpret_cast<const std::byte*>(from + std::int64_t{indices[lane]} * Stride); });
    std::array<Of<T>, N> row;
    lib::unroll<N>([&](auto i) {
      if constexpr (per_word == 1) {
        row[i] = typed<T>(loaded[i]);
      } else {
        static_assert(std::is_unsigned_v<T>);
        constexpr int bits = 8 * sizeof(T);
        row[i] = (Int(loaded[i / per_word]) >> (i % per_word * bits)) & ((1 << bits) - 1);
      }
    });
    return row;
  }

  template <class Visitor, class... Values> static void each_lane(Mask mask, Visitor visit, Values... values) {
    const unsigned bits = mask.bits();
    if (bits == (1U << width) - 1) {
      [&](const auto&... lanes) { lib::unroll<width>([&](auto lane) { visit(lanes[lane]...); }); }(split(values)...);
    } else {
      [&](const auto&... lanes) {
        for (unsigned rest = bits; rest != 0; rest &= rest - 1) visit(lanes[std::countr_zero(rest)]...);
      }(spilled(values)...);
    }
  }

  template <class Visitor>
  static void each_quad(Mask mask, Visitor visit, Int index, const std::array<Int, 4>& values) {
    const auto word = [&](int i) { return std::bit_cast<shuffles::Words>(values[i].raw); };
    const auto rows = shuffles::transposed(word(0), word(1), word(2), word(3));
    const auto quad_of = [](const auto& batches, int lane) {
      return shuffles::read<std::array<int, 4>>(reinterpret_cast<const int*>(&batches[lane % 4]) + lane / 4 * 4);
    };
    if (mask.bits() == (1U << width) - 1) {
      const auto indices = split(index);
      lib::unroll<width>([&](auto lane) { visit(indices[lane], quad_of(rows, lane)); });
    } else {
      each_lane(mask, [&, rows](int lane, int i) { visit(i, quad_of(rows, lane)); }, iota(), index);
    }
  }

  static void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

  static void list_by_bits(int* to, const int* values, unsigned byte, int term) {
#if XSIMD_WITH_AVX2
    const auto eight = [](const int* from) { return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from)); };
    const __m256i chosen = _mm256_permutevar8x32_epi32(eight(values), eight(shuffles::set_bits_of[byte].data()));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_add_epi32(chosen, _mm256_set1_epi32(term)));
#else
    for (const unsigned half : {byte & 15U, byte >> 4U}) {
      store_all(to, (permute(load_all(values), load_all(shuffles::set_bits_of[half].data())) + term).raw);
      to += std::popcount(half);
      values += 4;
    }
#endif
  }

private:
  static RawInts words(Int value) { return value.raw; }
  static RawInts words(Float value) { return bits_of(value).raw; }

  template <class T> static int word_of(T value) {
    if constexpr (sizeof(T) == 4) {
      return std::bit_cast<int>(value);
    } else {
      return value;
    }
  }

  template <class T> static Of<T> typed(RawInts raw) {
    if constexpr (std::is_floating_point_v<T>) {
      return float_of(raw);
    } else {
      return raw;
    }
  }

  template <class Function> static RawInts from_lanes(const Function& value) {
    return [&]<int... I>(std::integer_sequence<int, I...>) {
      return RawInts(value(I)...);
    }(std::make_integer_sequence<int, width>{});
  }

  /// The lanes in general registers. Taking them out in pairs is faster than singly or through memory.
  template <class Batch> static std::array<typename decltype(Batch::raw)::value_type, width> split(Batch value) {
    using T = decltype(Batch::raw)::value_type;
    const auto pairs = std::bit_cast<shuffles::Vector<std::int64_t, width / 2>>(value.raw);
    std::array<T, width> lanes;
    lib::unroll<width / 2>([&](auto i) {
      std::int64_t pair = pairs[i.value];
      asm("" : "+r"(pair));
      lanes[2 * i] = std::bit_cast<T>(static_cast<int>(pair));
      lanes[2 * i + 1] = std::bit_cast<T>(static_cast<int>(pair >> 32));
    });
    return lanes;
  }

  /// The lanes in memory, for a loop to pick from.
  template <class Batch> static std::array<typename decltype(Batch::raw)::value_type, width> spilled(Batch value) {
    std::array<typename decltype(Batch::raw)::value_type, width> lanes;
    value.raw.store_unaligned(lanes.data());
    return lanes;
  }

  template <class T> static Of<T> load_all(const T* from) {
    if constexpr (sizeof(T) == 4) {
      return typed<T>(RawInts::load_unaligned(reinterpret_cast<const std::int32_t*>(from)));
    } else {
      return shuffles::load_widened(from);
    }
  }

  template <class T> static void store_all(T* to, RawInts raw) {
    if constexpr (std::is_floating_point_v<T>) {
      float_of(raw).raw.store_unaligned(to);
    } else if constexpr (sizeof(T) == 4) {
      raw.store_unaligned(reinterpret_cast<std::int32_t*>(to));
    } else {
      shuffles::store_narrowed(to, raw);
    }
  }

#if XSIMD_WITH_AVX512F
  template <class T> static RawInts load_some(const T* from, int n) { return shuffles::load_first(from, n); }
  template <class T> static void store_some(T* to, RawInts raw, int n) { shuffles::store_first(to, raw, n); }
#else
  template <class T> static RawInts load_some(const T* from, int n) {
    const Mask active = iota() < n;
#if XSIMD_WITH_AVX2
    if constexpr (sizeof(T) == 4) {
      return _mm256_maskload_epi32(reinterpret_cast<const int*>(from), _mm256_castps_si256(active.raw));
    }
#endif
    return select(active, gather_some(from, n), 0).raw;
  }

  template <class T> [[gnu::noinline]] static Int gather_some(const T* from, int n) {
    return words(gather(from, min(iota(), n - 1)));
  }

  template <class T> [[gnu::noinline]] static void store_some(T* to, RawInts raw, int n) {
    const auto lanes = spilled(typed<T>(raw));
    // Without a branch: lanes beyond the last write it again.
    for (int lane = 0; lane < width; ++lane) to[std::min(lane, n - 1)] = static_cast<T>(lanes[std::min(lane, n - 1)]);
  }
#endif

  /// `N` words from `address(lane)` for each lane, and not a byte more.
  template <int N, class Address> static std::array<RawInts, N> gather_words(const Address& address) {
    std::array<RawInts, N> result;
    if constexpr (N == 1) {
      result[0] = from_lanes([&](int lane) { return shuffles::read<int>(address(lane)); });
    } else {
      constexpr int step = N < 4 ? 2 : 4;
      lib::unroll<(N + step - 1) / step>([&](auto piece) {
        constexpr int first = std::min(piece * step, N - step); // The last piece may overlap the one before.
        const auto from = [&](int lane) { return address(lane) + 4 * first; };
        const auto keep = [&](const auto& loaded) {
          lib::unroll<step>([&](auto i) { result[first + i] = loaded[i]; });
        };
        if constexpr (step == 2) {
          keep(shuffles::load_pairs(from));
        } else {
          keep(shuffles::load_quads(from));
        }
      });
    }
    return result;
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END
