#pragma once

#include "core/primitives.hpp"
#include "tpc/track/model.hpp"
#include "tpc/track/slabs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A cluster or a point as the tracker sees it.
struct Hit {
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

/// A byte for each hit, so that a search can sift 16 hits at once: roughly where it lies along its row, and whether a
/// segment has it. The place wraps round after 64 cm.
struct Mark {
  static constexpr int is_used = 0x80, places = 0x7F;
  static constexpr float places_per_cm = 2;

  static Int place(Float y) { return truncate(fma(clamp(y, -2000.0F, 2000.0F), places_per_cm, 4096.0F)); }
};

enum class Among : std::uint8_t { unused, all };

/// A value and how far from it to search, in cm.
struct Span {
  Float middle, reach;
};

/// Finds a line's hits by z. Each volume's z is cut into equal *ticks*, and runs of those into *cells* that hold about
/// as many hits each. So memory follows the hits, and a dense stretch has fine cells whatever lies elsewhere.
struct HitIndex {
  static constexpr int sifted_at_once = 16;

  View<Record<Hit>> hits; ///< By line and cell.
  View<std::uint8_t> marks;
  View<const int> mark_words; ///< The same memory, with room for a whole sifting at the last hit.
  View<const int> cell_begin, cell_of_tick;
  int n_rows, n_cells;
  int lines_per_side; ///< 0 for events, which have no sides. Slabs and events share their lines, and sides their ticks.
  int n_ticks;        ///< In one volume.
  Slabs slabs;        ///< For events, only the ticks' size and their origin count.
  bool has_flat_rows; ///< On round ones a search takes in the whole ring.

  /// Where to search, in any line of a volume.
  struct Box {
    Float low, high;           ///< In z.
    Int first_cell, last_cell; ///< Within a line.
    Int first_place, n_places; ///< Of the marks, in each byte. The latter leaves out the first, and has the top bit.
  };

  /// The hits of one line in a box are among those from `begin` to `end`.
  struct Window {
    Box box;
    Int begin, end;
    Int passed; ///< A bit for each hit that has passed the sifting, from the word of `begin` on.
  };

  [[nodiscard]] Hit hit(Int index) const { return gather_record<Hit>(hits, index); }
  [[nodiscard]] Mask is_used(Int index) const { return has_bits(gather(marks, index), Mark::is_used); }
  /// Threads that do this at once write the same.
  void use(int index) const {
    SharedCells::write<std::uint8_t>(marks[index], SharedCells::read(marks[index]) | Mark::is_used);
  }

  /// Within its volume.
  [[nodiscard]] Int tick(Int volume, Float z) const {
    const Float ticks = has_sides() ? slabs.ticks_within(volume >> 1, Slabs::depth(volume, z))
                                    : fma(z, slabs.ticks_per_cm, -slabs.origin);
    return truncate(clamp(ticks, 0.0F, static_cast<float>(n_ticks - 1)));
  }

  [[nodiscard]] bool has_sides() const { return lines_per_side > 0; }
  /// Among those of all volumes.
  [[nodiscard]] Int tick_number(Int volume, Float z) const {
    return (has_sides() ? volume >> 1 : volume) * n_ticks + tick(volume, z);
  }

  [[nodiscard]] Int first_cell(const Line& line) const {
    return ((line.volume & 1) * lines_per_side + line.sector * n_rows + line.row) * n_cells;
  }

  /// Within a line.
  [[nodiscard]] Int cell(Int volume, Float z) const { return gather(cell_of_tick, tick_number(volume, z)); }

  /// `y` runs along the rows, in their sector's frame.
  [[nodiscard]] Box box(Int volume, const Span& y, const Span& z) const {
    const Float low = z.middle - z.reach, high = z.middle + z.reach;
    const Int a = cell(volume, low), b = cell(volume, high), first = Mark::place(y.middle - y.reach);
    const Int more = has_flat_rows ? clamp(Mark::place(y.middle + y.reach) - first, 0, Mark::places) : Mark::places;
    return {low, high, min(a, b), max(a, b), (first & Mark::places) * each_byte, (more | 0x80) * each_byte};
  }

  /// It is empty in lanes that are not chosen, and still to be sifted.
  [[nodiscard]] Window window(const Line& line, const Box& box, Mask mask) const {
    const Int first = first_cell(line);
    return {box, gather(cell_begin, first + box.first_cell, mask), gather(cell_begin, first + box.last_cell + 1, mask),
            0};
  }

  /// A hint for a track that goes on by `rows` at each step. Each row lies elsewhere in memory, and a hit
  /// is found through its cell, so this asks for the next row's hits and for the cell after that.
  void prefetch_ahead(const Line& line, const Box& box, Int rows) const {
    const auto cell_after = [&](int n_steps) {
      return first_cell({line.volume, line.sector, clamp(line.row + rows * n_steps, 0, n_rows - 1)}) + box.first_cell;
    };
    prefetch(cell_begin, cell_after(2), true);
    const Int begin = gather(cell_begin, cell_after(1));
    Lane::each_lane(
        true, [this](int i) { Lane::prefetch(marks.data() + i), Lane::prefetch(hits.data() + i + 1); }, begin);
  }

  /// Compares the window's first marks with its box, four to a word.
  template <Among Which> void sift(Window& window) const {
    constexpr int top_bits = each_byte << 7, low_bits = ~top_bits;
    const auto words = gather_row<sifted_at_once / 4>(mark_words, window.begin >> 2);
    const auto passes = [&](Int word) {
      const Int is_inside = window.box.n_places - (((word | top_bits) - window.box.first_place) & low_bits);
      return (Which == Among::unused ? is_inside & (word ^ -1) : is_inside) >> 7 & each_byte;
    };
    // The product gathers a bit of each nibble in its top byte, in the hits' order.
    const auto eight = [&](int i) { return field((passes(words[i]) | passes(words[i + 1]) << 4) * 0x01020408, 24, 8); };
    const Int n_before = window.begin & 3, n_up_to = min(window.end - window.begin + n_before, sifted_at_once);
    window.passed = (eight(0) | eight(2) << 8) & ((Int(1) << n_up_to) - (Int(1) << n_before));
  }

  /// The first hit that has passed, or 0.
  [[nodiscard]] static Int first_passed(const Window& window) {
    return select(window.passed == 0, 0, (window.begin & ~3) + lowest_bit(window.passed));
  }

  /// Calls `body(index, hit, mask)` for the first hit that has passed, and takes that off the window. The mask keeps to
  /// the box's z, so that no result depends on the cells.
  template <class Body> void for_next(Window& window, const Body& body) const {
    const Int index = first_passed(window);
    const Hit found = hit(index);
    body(index, found, window.passed != 0 && found.z >= window.box.low && found.z <= window.box.high);
    window.passed = window.passed & (window.passed - 1);
  }

  /// The same until every lane is through its sifted window.
  template <Among Which, class Body> void for_rest(Window& window, const Body& body) const {
    while (true) {
      while (any(window.passed != 0)) for_next(window, body);
      window.begin = min((window.begin & ~3) + sifted_at_once, window.end);
      if (!any(window.begin < window.end)) return;
      sift<Which>(window);
    }
  }

  /// All of that, for the unused hits of a line.
  template <class Body> void search(const Line& line, const Box& box, Mask mask, const Body& body) const {
    Window found = window(line, box, mask);
    sift<Among::unused>(found);
    for_rest<Among::unused>(found, body);
  }

  /// Whether a line has no hit at all in a span of z. It is false in lanes that are not chosen.
  [[nodiscard]] Mask is_silent(const Line& line, const Span& z, Mask mask) const {
    const Window all = window(line, box(line.volume, {0.0F, 0.0F}, z), mask);
    for (Int index = all.begin; any(mask && index < all.end); index = index + 1) {
      const Float its_z = hit(select(index < all.end, index, 0)).z;
      mask = mask && !(index < all.end && its_z >= all.box.low && its_z <= all.box.high);
    }
    return mask;
  }

private:
  static constexpr int each_byte = 0x01010101;
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
