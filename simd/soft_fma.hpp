#pragma once

#include <bit>
#include <cstdint>

namespace driftlane::DRIFTLANE_BACK_END {

/// For processors that lack the instruction. The C library's changes the rounding mode twice for each call there.
[[gnu::noinline]] inline float fma(float a, float b, float c) {
  const double product = static_cast<double>(a) * b, sum = product + c; // The product is exact.
  auto bits = std::bit_cast<std::uint64_t>(sum);
  // Rounding twice can go wrong only half way between two floats. Then the sum's own error breaks the tie.
  if ((bits & 0xFFFFFFFU) == 0) [[unlikely]] {
    const double of_c = sum - product, error = (product - (sum - of_c)) + (c - of_c);
    if (error > 0) bits += sum > 0 ? 1 : -1;
    if (error < 0) bits += sum > 0 ? -1 : 1;
  }
  return static_cast<float>(std::bit_cast<double>(bits));
}

} // namespace driftlane::DRIFTLANE_BACK_END
