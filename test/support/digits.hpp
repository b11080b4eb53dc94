#pragma once

#include <driftlane/tpc/digits.hpp>
#include <driftlane/tpc/geometry.hpp>

#include <algorithm>
#include <compare>
#include <random>
#include <vector>

namespace driftlane::test {

struct Digit {
  int sector, row, pad, time;
  float adc;

  auto operator<=>(const Digit&) const = default;
};

inline tpc::Digits table_of(const std::vector<Digit>& digits) {
  const auto column = [&]<class T>(T /*type*/, auto member) {
    std::vector<T> values(digits.size());
    std::ranges::transform(digits, values.begin(), [&](const Digit& digit) { return static_cast<T>(digit.*member); });
    return values;
  };
  return {column(std::uint8_t{}, &Digit::sector), column(std::uint8_t{}, &Digit::row),
          column(std::uint8_t{}, &Digit::pad), column(std::uint32_t{}, &Digit::time), column(float{}, &Digit::adc)};
}

inline std::vector<Digit> sorted_rows(const tpc::Digits& table) {
  std::vector<Digit> digits(table.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    digits[i] = {table.sector[i], table.row[i], table.pad[i], static_cast<int>(table.time[i]), table.adc[i]};
  }
  std::ranges::sort(digits);
  return digits;
}

struct Patch {
  int sector, first_row, n_rows, first_time, n_bins;
  unsigned percent; ///< Of its cells that have a digit.
};

/// Whole charges from 2 up, mostly small so that ties are common; sorted.
inline std::vector<Digit> random_digits(const std::vector<Patch>& patches, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Digit> digits;
  for (const Patch& patch : patches) {
    for (int row = patch.first_row; row < patch.first_row + patch.n_rows; ++row) {
      for (int cell = 0; cell < tpc::pad_rows[row].n_pads * patch.n_bins; ++cell) {
        if (random() % 100 >= patch.percent) continue;
        const auto adc = 2 + random() % (random() % 4 == 0 ? 1022 : 24);
        digits.push_back(
            {patch.sector, row, cell / patch.n_bins, patch.first_time + cell % patch.n_bins, static_cast<float>(adc)});
      }
    }
  }
  std::ranges::sort(digits);
  return digits;
}

} // namespace driftlane::test
