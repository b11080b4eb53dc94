#pragma once

#include "core/primitives.hpp"
#include "tpc/readout/pad_map.hpp"

#include <driftlane/tpc/digits.hpp>

namespace driftlane::DRIFTLANE_BACK_END::readout {

/// Digits as the stages pass them on: two words each, in the order of the input.
struct Samples {
  static constexpr int time_bits = 17;
  static constexpr int cru_bits = 9;
  static constexpr int cell_bits = 11;
  static constexpr int charge_bits = 14;
  static constexpr int charge_per_adc = 16;
  /// The stamp of a sample that is left out. It sorts after all others.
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
  static Float adc(Int signal) { return to_float(charge(signal)) * (1.0F / charge_per_adc); }
};

/// The columns of `tpc::Digits`.
template <template <class> class Qualified = std::type_identity_t> struct DigitViews {
  View<Qualified<std::uint8_t>> sector, row, pad;
  View<Qualified<std::uint32_t>> time;
  View<Qualified<float>> adc;

  DigitViews operator+(int rows) const { return {sector + rows, row + rows, pad + rows, time + rows, adc + rows}; }
};

/// Consecutive CRUs, with their range of the input's elements. No cluster reaches from one into another.
struct Portion {
  int first_cru, end_cru;
  int begin, end;
  std::int64_t n_samples;
};

/// Joins consecutive pieces into portions of the size that the back end likes.
class PortionCutter {
public:
  void add(const Portion& piece) {
    if (piece.begin == piece.end) return;
    if (portions_.empty() ||
        (piece.first_cru >= portions_.back().end_cru && portions_.back().n_samples >= BackEnd::portion_size)) {
      portions_.push_back(piece);
      return;
    }
    portions_.back().end_cru = piece.end_cru;
    portions_.back().end = piece.end;
    portions_.back().n_samples += piece.n_samples;
  }

  [[nodiscard]] std::vector<Portion> portions() && { return std::move(portions_); }

private:
  std::vector<Portion> portions_;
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
    View<const int> cells;  ///< By region, then cell.
    View<const int> places; ///< Only their row and pad.
    /// By region, then channel. Each is less the first channel of its group of eight, which the decoder adds again.
    View<const int> cell_of_channel, place_of_channel;
    View<const int> numbers;      ///< From 0 to the cells of a region.
    View<const int> group_starts; ///< Their multiples of eight.

    [[nodiscard]] Cell cell(Int region, Int cell) const { return {gather(cells, region * cells_per_region + cell)}; }
  };
  [[nodiscard]] Views views() const {
    return {rows_.view(),    cells_.view(),       places_.view(), cell_of_channel_.view(), place_of_channel_.view(),
            numbers_.view(), group_starts_.view()};
  }

private:
  Buffer<int> rows_, cells_, cell_of_channel_, places_, place_of_channel_, numbers_, group_starts_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::readout
