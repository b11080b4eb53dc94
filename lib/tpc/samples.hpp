#pragma once

#include "core/primitives.hpp"
#include "tpc/pad_map.hpp"

#include <driftlane/tpc/digits.hpp>

namespace driftlane::DRIFTLANE_BACK_END {

/// Digits as the stages pass them on: two words each, in the order of the input.
struct Samples {
  static constexpr int time_bits = 17;
  static constexpr int cru_bits = 9;
  static constexpr int cell_bits = 11;
  static constexpr int charge_bits = 14;
  static constexpr int charge_per_adc = 16;
  /// The stamp of a place that a damaged page left unused. It sorts after all others.
  static constexpr int void_stamp = n_crus << time_bits;

  Buffer<int> stamp;  ///< CRU and time bin.
  Buffer<int> signal; ///< Charge, and cell in the CRU's region.

  struct Views {
    View<int> stamp, signal;
  };
  [[nodiscard]] int size() const { return stamp.size(); }
  [[nodiscard]] Views views() const { return {stamp.view(), signal.view()}; }

  template <class I> static I make_stamp(int cru, I time) { return time | (cru << time_bits); }
  static Int make_signal(Int cell, Int charge) { return charge << cell_bits | cell; }
  static Int cru(Int stamp) { return stamp >> time_bits; }
  static Int time(Int stamp) { return field(stamp, 0, time_bits); }
  static Int cell(Int signal) { return field(signal, 0, cell_bits); }
  static Int charge(Int signal) { return signal >> cell_bits; }
};

/// The pad map in a back end's memory.
class PadTables {
public:
  explicit PadTables(Executor& executor);

  /// Rows are numbered in the sector.
  template <class I> struct Row {
    I word;
    [[nodiscard]] I first_cell() const { return field(word, 0, 16); }
    [[nodiscard]] I n_pads() const { return field(word, 16, 8); }
    [[nodiscard]] I region() const { return word >> 24; }
  };

  struct Cell {
    Int word;
    [[nodiscard]] Int pad() const { return field(word, 0, 8); }
    [[nodiscard]] Int row() const { return field(word, 8, 8); }
    [[nodiscard]] Int pads_in_row() const { return field(word, 16, 8); }
    /// Whether O2's noisy-pad test looks at it.
    [[nodiscard]] Mask is_tested() const { return has_bits(word, 1 << 24); }
  };

  struct Views {
    View<const int> rows;
    View<const int> cells;                     ///< By region, then cell.
    View<const std::uint16_t> cell_of_channel; ///< By region, then channel.

    [[nodiscard]] Cell cell(Int region, Int cell) const { return {gather(cells, region * cells_per_region + cell)}; }
  };
  [[nodiscard]] Views views() const { return {rows_.view(), cells_.view(), cell_of_channel_.view()}; }

private:
  Buffer<int> rows_;
  Buffer<int> cells_;
  Buffer<std::uint16_t> cell_of_channel_;
};

/// Throws `InputError` for a digit outside the detector or the time frame, or whose charge is NaN.
Samples to_samples(Executor& executor, const PadTables& pads, const tpc::Digits& digits);

/// There must be no void samples.
tpc::Digits to_digits(Executor& executor, const PadTables& pads, const Samples& samples);

} // namespace driftlane::DRIFTLANE_BACK_END
