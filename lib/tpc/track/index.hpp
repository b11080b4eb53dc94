#pragma once

#include "core/primitives.hpp"
#include "tpc/track/model.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A cluster or a point as the tracker sees it.
struct Hit {
  static constexpr int tag_word = 3;       ///< In its record.
  static constexpr int used_bit = 1 << 30; ///< Of the tag: a segment has it.

  Vec2 position; ///< In the global frame.
  Float z; ///< For a cluster -side * time * drift velocity: the true z but for a constant, which its collision sets.
  Int tag;

  /// `factors` are those of `Variances`. They are kept as floats of 7 bits, from 2^-8 to 2^8.
  static Int tag_of(Mask is_on_c, Int sector, Int row, const Across& factors) {
    const auto packed = [](Float factor) {
      return (bits_of(clamp(factor, 0x1P-8F, 240.0F)) - factor_bias + (1 << 19)) >> 20;
    };
    return ones_where(is_on_c) << 29 | sector << 23 | row << 14 | packed(factors.y) << 7 | packed(factors.z);
  }

  [[nodiscard]] Mask is_used() const { return has_bits(tag, used_bit); }
  [[nodiscard]] Int side() const { return field(tag, 29, 1); } ///< 0 for A, 1 for C.
  [[nodiscard]] Int sector() const { return field(tag, 23, 6); }
  [[nodiscard]] Int row() const { return field(tag, 14, 9); }
  [[nodiscard]] Across factors() const {
    return {float_of((field(tag, 7, 7) << 20) + factor_bias), float_of((field(tag, 0, 7) << 20) + factor_bias)};
  }

private:
  static constexpr int factor_bias = (127 - 8) << 23;
};

/// One row of one sector in one volume.
struct Line {
  Int volume, sector, row;
};

/// Finds a line's hits by z. Each volume's z is cut into equal *ticks*, and runs of those into *cells* that hold about
/// as many hits each. So memory follows the hits, and a dense stretch has fine cells whatever lies elsewhere.
struct HitIndex {
  View<Record<Hit>> hits; ///< By line and cell.
  View<const int> cell_begin, cell_of_tick;
  int n_rows, n_cells;
  int lines_per_volume, ticks_per_volume; ///< One is 0: two sides share their ticks, and events their lines.
  int n_ticks;                            ///< In one volume.
  float ticks_per_cm, first_tick;
  bool follows_time; ///< Ticks rise with the drift time, and not with z.

  /// The hits of a line from `low` to `high` in z are among those from `begin` to `end`.
  struct Window {
    Int begin, end;
    Float low, high;
  };

  [[nodiscard]] Hit hit(Int index) const { return gather_record<Hit>(hits, index); }

  /// Within its volume.
  [[nodiscard]] Int tick(Int volume, Float z) const {
    const Float along = follows_time ? negated_if(volume == 0, z) : z;
    return truncate(clamp(fma(along, ticks_per_cm, -first_tick), 0.0F, static_cast<float>(n_ticks - 1)));
  }

  [[nodiscard]] Int first_cell(const Line& line) const {
    return (line.volume * lines_per_volume + line.sector * n_rows + line.row) * n_cells;
  }

  /// Within a line.
  [[nodiscard]] Int cell(Int volume, Float z) const {
    return gather(cell_of_tick, volume * ticks_per_volume + tick(volume, z));
  }

  /// It is empty in lanes that are not chosen.
  [[nodiscard]] Window near(const Line& line, Float z, Float reach, Mask mask) const {
    const Float low = z - reach, high = z + reach;
    const Int first = first_cell(line), a = cell(line.volume, low), b = cell(line.volume, high);
    return {gather(cell_begin, first + min(a, b), mask), gather(cell_begin, first + max(a, b) + 1, mask), low, high};
  }

  /// A hint for a track that goes on by `rows` and `rise` at each step. Each row lies elsewhere in memory, and a hit
  /// is found through its cell, so this asks for the next row's hits and for the cell after that.
  void prefetch_ahead(const Line& line, Int rows, Float z, Float rise, Mask mask) const {
    const Int in_line = cell(line.volume, z + rise);
    const auto cell_after = [&](int n_steps) {
      return select(
          mask, first_cell({line.volume, line.sector, clamp(line.row + rows * n_steps, 0, n_rows - 1)}) + in_line, 0);
    };
    prefetch(cell_begin, cell_after(2), true);
    prefetch(hits, gather(cell_begin, cell_after(1)), true);
  }

  /// Calls `body(index, hit, mask)` until every lane is through its window. The mask keeps to the window's z, so that
  /// no result depends on the cells.
  template <class Body> void for_each(const Window& window, const Body& body) const {
    for (Int index = window.begin; any(index < window.end); index = index + 1) {
      const Hit found = hit(select(index < window.end, index, 0));
      body(index, found, index < window.end && found.z >= window.low && found.z <= window.high);
    }
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
