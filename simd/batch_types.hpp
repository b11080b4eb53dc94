#pragma once

// xsimd batches that behave, lane by lane, as the float, int and bool of core/one_lane.hpp.

#include <xsimd/xsimd.hpp>

#include <bit>
#include <concepts>
#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

using Arch = xsimd::DRIFTLANE_ARCH;
using RawFloats = xsimd::batch<float, Arch>;
using RawInts = xsimd::batch<std::int32_t, Arch>;

#if XSIMD_WITH_NEON64
// xsimd refines an estimate for these, which does not round as IEEE 754 says.
inline RawFloats exact_quotient(RawFloats a, RawFloats b) { return vdivq_f32(a, b); }
inline RawFloats exact_root(RawFloats x) { return vsqrtq_f32(x); }
#else
inline RawFloats exact_quotient(RawFloats a, RawFloats b) { return a / b; }
inline RawFloats exact_root(RawFloats x) { return xsimd::sqrt(x); }
#endif

struct BatchMask {
  RawFloats::batch_bool_type raw;

  BatchMask() = default;
  BatchMask(RawFloats::batch_bool_type mask) : raw(mask) {}
  BatchMask(RawInts::batch_bool_type mask) : raw(xsimd::batch_bool_cast<float>(mask)) {}
  BatchMask(std::same_as<bool> auto all) : raw(all) {}

  [[nodiscard]] unsigned bits() const { return static_cast<unsigned>(raw.mask()); }

  friend BatchMask operator&&(BatchMask a, BatchMask b) { return a.raw & b.raw; }
  friend BatchMask operator||(BatchMask a, BatchMask b) { return a.raw | b.raw; }
  friend BatchMask operator!=(BatchMask a, BatchMask b) { return a.raw ^ b.raw; }
  friend BatchMask operator!(BatchMask a) { return ~a.raw; }
  friend bool any(BatchMask a) { return xsimd::any(a.raw); }
  friend int count(BatchMask a) { return std::popcount(a.bits()); }
};

struct BatchFloat {
  RawFloats raw;

  BatchFloat() = default;
  BatchFloat(RawFloats values) : raw(values) {}
  BatchFloat(std::same_as<float> auto all) : raw(all) {}

  friend BatchFloat operator+(BatchFloat a, BatchFloat b) { return a.raw + b.raw; }
  friend BatchFloat operator-(BatchFloat a, BatchFloat b) { return a.raw - b.raw; }
  friend BatchFloat operator*(BatchFloat a, BatchFloat b) { return a.raw * b.raw; }
  friend BatchFloat operator/(BatchFloat a, BatchFloat b) { return exact_quotient(a.raw, b.raw); }
  friend BatchFloat operator-(BatchFloat a) { return a.raw ^ RawFloats(-0.0F); }
  friend BatchMask operator<(BatchFloat a, BatchFloat b) { return a.raw < b.raw; }
  friend BatchMask operator<=(BatchFloat a, BatchFloat b) { return a.raw <= b.raw; }
  friend BatchMask operator>(BatchFloat a, BatchFloat b) { return b < a; }
  friend BatchMask operator>=(BatchFloat a, BatchFloat b) { return b <= a; }
  friend BatchMask operator==(BatchFloat a, BatchFloat b) { return a.raw == b.raw; }
  friend BatchMask operator!=(BatchFloat a, BatchFloat b) { return !(a == b); }
};

struct BatchInt {
  RawInts raw;

  BatchInt() = default;
  BatchInt(RawInts values) : raw(values) {}
  BatchInt(std::same_as<int> auto all) : raw(all) {}

  friend BatchInt operator+(BatchInt a, BatchInt b) { return a.raw + b.raw; }
  friend BatchInt operator-(BatchInt a, BatchInt b) { return a.raw - b.raw; }
  friend BatchInt operator*(BatchInt a, BatchInt b) { return a.raw * b.raw; }
  friend BatchInt operator&(BatchInt a, BatchInt b) { return a.raw & b.raw; }
  friend BatchInt operator|(BatchInt a, BatchInt b) { return a.raw | b.raw; }
  friend BatchInt operator^(BatchInt a, BatchInt b) { return a.raw ^ b.raw; }
  friend BatchInt operator-(BatchInt a) { return -a.raw; }
  // Shifts are by 0 to 31 bits; those to the right keep the sign.
  friend BatchInt operator<<(BatchInt a, int n) { return a.raw << n; }
  friend BatchInt operator>>(BatchInt a, int n) { return a.raw >> n; }
  friend BatchInt operator<<(BatchInt a, BatchInt n) { return a.raw << n.raw; }
  friend BatchInt operator>>(BatchInt a, BatchInt n) { return a.raw >> n.raw; }
  friend BatchMask operator<(BatchInt a, BatchInt b) { return a.raw < b.raw; }
  friend BatchMask operator>(BatchInt a, BatchInt b) { return b < a; }
  friend BatchMask operator<=(BatchInt a, BatchInt b) { return !(b < a); }
  friend BatchMask operator>=(BatchInt a, BatchInt b) { return !(a < b); }
  friend BatchMask operator==(BatchInt a, BatchInt b) { return a.raw == b.raw; }
  friend BatchMask operator!=(BatchInt a, BatchInt b) { return !(a == b); }
};

inline BatchFloat select(BatchMask mask, BatchFloat a, BatchFloat b) { return xsimd::select(mask.raw, a.raw, b.raw); }
// As floats: for integers GCC first widens the mask again.
inline BatchInt select(BatchMask mask, BatchInt a, BatchInt b) {
  using xsimd::bitwise_cast;
  return bitwise_cast<std::int32_t>(xsimd::select(mask.raw, bitwise_cast<float>(a.raw), bitwise_cast<float>(b.raw)));
}

inline BatchFloat sqrt(BatchFloat x) { return exact_root(x.raw); }
inline BatchFloat fma(BatchFloat a, BatchFloat b, BatchFloat c) { return xsimd::fma(a.raw, b.raw, c.raw); }
inline BatchFloat abs(BatchFloat x) { return xsimd::abs(x.raw); }
inline BatchInt abs(BatchInt x) { return xsimd::abs(x.raw); }

// Not xsimd's, whose answer for NaN and for zeros of either sign depends on the processor. On x86 these are one
// instruction.
inline BatchFloat min(BatchFloat a, BatchFloat b) {
  return RawFloats(a.raw.data < b.raw.data ? a.raw.data : b.raw.data);
}
inline BatchFloat max(BatchFloat a, BatchFloat b) {
  return RawFloats(a.raw.data > b.raw.data ? a.raw.data : b.raw.data);
}
inline BatchInt min(BatchInt a, BatchInt b) { return xsimd::min(a.raw, b.raw); }
inline BatchInt max(BatchInt a, BatchInt b) { return xsimd::max(a.raw, b.raw); }

inline BatchFloat to_float(BatchInt x) { return xsimd::batch_cast<float>(x.raw); }
inline BatchInt truncate(BatchFloat x) { return xsimd::batch_cast<std::int32_t>(x.raw); }
inline BatchInt bits_of(BatchFloat x) { return xsimd::bitwise_cast<std::int32_t>(x.raw); }
inline BatchFloat float_of(BatchInt bits) { return xsimd::bitwise_cast<float>(bits.raw); }

} // namespace driftlane::DRIFTLANE_BACK_END
