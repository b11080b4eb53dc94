#pragma once

#include "core/math.hpp"
#include "core/primitives.hpp"

#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/geometry.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A cluster as the tracker sees it.
struct Hit {
  static constexpr int unused = -1;

  Float y;  ///< In its sector's frame.
  Float z;  ///< -side * time * drift velocity: the true z but for a constant, which the collision's time sets.
  Int tag;  ///< Sector, row, and the factor on its variances in 1/16: 8 bits each.
  Int seat; ///< Its place in the list of the legs' hits, or `unused`.

  static constexpr int seat_word = 3; ///< In its record.
  [[nodiscard]] Int sector() const { return tag >> 16; }
  [[nodiscard]] Int row() const { return field(tag, 8, 8); }
  [[nodiscard]] Float variance_factor() const { return to_float(field(tag, 0, 8)) * (1.0F / 16); }
};

struct IsUnused {
  Mask operator()(const Hit& hit) const { return hit.seat == Hit::unused; }
};

struct Row {
  Float x, pad_length, half_width;
  Float inner_x, outer_x; ///< Of its neighbours.
};

inline Float side_of(Int sector) { return select(sector < tpc::sectors_per_side, 1.0F, -1.0F); }

/// Where a track is, in its sector's frame.
struct Place {
  Int sector;
  Vec2 position, direction;
  Int row_number; ///< The nearest.
  Row row;
};

/// The pad plane in a back end's memory.
class Layout {
public:
  explicit Layout(Executor& executor);

  struct Views {
    static constexpr float marks_per_cm = 8;
    static constexpr int n_marks = 2048;

    View<const Record<Row>> rows;
    View<const Record<Vec2>> frames;
    View<const std::uint8_t> row_at_mark;

    [[nodiscard]] Row row(Int number) const { return gather_record<Row>(rows, number); }
    /// A sector's x axis.
    [[nodiscard]] Vec2 frame(Int sector) const { return gather_record<Vec2>(frames, sector); }
    [[nodiscard]] Int nearest_row(Float x) const {
      return gather(row_at_mark, truncate(clamp(x * marks_per_cm, 0.0F, float{n_marks - 1})));
    }

    /// The search starts in `sector`, and stays on its side.
    [[nodiscard]] Place locate(const Vec2& position, const Vec2& direction, Int sector) const {
      constexpr float tan_10_degrees = 0.17632698F;
      Vec2 axis = frame(sector), local = in_frame(position, axis);
      for (int i = 0; i < tpc::sectors_per_side / 2; ++i) {
        const Mask is_outside = abs(local.y) > fma(local.x, tan_10_degrees, 0.01F);
        if (!any(is_outside)) break;
        const Int first = select(sector < tpc::sectors_per_side, 0, tpc::sectors_per_side);
        const Int number = sector - first + select(is_outside, select(local.y > 0.0F, 1, tpc::sectors_per_side - 1), 0);
        sector = first + number - select(number >= tpc::sectors_per_side, tpc::sectors_per_side, 0);
        axis = frame(sector);
        local = in_frame(position, axis);
      }
      const Int number = nearest_row(local.x);
      return {sector, local, in_frame(direction, axis), number, row(number)};
    }
  };
  [[nodiscard]] Views views() const { return {rows_.view(), frames_.view(), row_at_mark_.view()}; }

private:
  Buffer<Record<Row>> rows_;
  Buffer<Record<Vec2>> frames_;
  Buffer<std::uint8_t> row_at_mark_;
};

/// Finds the hits of a row by z. Each row is cut into equal cells of time, so many that memory follows the hits.
struct HitIndex {
  View<Record<Hit>> hits; ///< By sector, row and cell.
  View<const int> cell_begin;
  int n_cells;
  float first_time, cells_per_bin, bins_per_cm;

  struct Range {
    Int begin, end;
  };

  [[nodiscard]] Hit hit(Int index) const { return gather_record<Hit>(hits, index); }

  [[nodiscard]] Int cell(Int sector, Int row, Float time) const {
    const Float number = clamp((time - first_time) * cells_per_bin, 0.0F, static_cast<float>(n_cells - 1));
    return (sector * tpc::n_rows + row) * n_cells + truncate(number);
  }

  [[nodiscard]] Float time_at(Int sector, Float z) const { return -side_of(sector) * z * bins_per_cm; }

  /// It holds the row's hits within `reach` of `z`, and is empty in lanes that are not chosen. It is cut off
  /// above what a row of pads can give, so that repeated clusters cannot make a search endless.
  [[nodiscard]] Range near(Int sector, Int row, Float z, Float reach, Mask mask) const {
    const Float time = time_at(sector, z);
    constexpr int most_hits = 512;
    const Int begin = gather(cell_begin, cell(sector, row, time - reach * bins_per_cm), mask);
    return {begin, min(gather(cell_begin, cell(sector, row, time + reach * bins_per_cm) + 1, mask), begin + most_hits)};
  }

  /// A hint for a track that goes on by `rows` and `rise` at each step. Each row lies elsewhere in memory, and a hit
  /// is found through its cell, so this asks for the next row's hits and for the cell after that.
  void expect(Int sector, Int row, Int rows, Float z, Float rise, Mask mask) const {
    const auto cell_after = [&](int n_steps) {
      const Float time = time_at(sector, fma(rise, static_cast<float>(n_steps), z));
      return select(mask, cell(sector, clamp(row + rows * n_steps, 0, tpc::n_rows - 1), time), 0);
    };
    prefetch(cell_begin, cell_after(2), true);
    prefetch(hits, gather(cell_begin, cell_after(1)), true);
  }

  /// Calls `body(index, hit, mask)` until every lane is through its range.
  template <class Body> void for_each(const Range& range, const Body& body) const {
    for (Int index = range.begin; any(index < range.end); index = index + 1) {
      body(index, hit(select(index < range.end, index, 0)), index < range.end);
    }
  }
};

struct Hits {
  Buffer<Record<Hit>> records;
  Buffer<std::uint8_t> row;
  Buffer<int> cluster; ///< Each hit's row in the clusters.
  Buffer<int> cell_begin;
  HitIndex index;
  Buffer<int> skipped_clusters;
  View<const std::uint16_t> q_tot; ///< By cluster.
  View<const std::uint8_t> flags;  ///< Likewise.

  [[nodiscard]] int size() const { return row.size(); }
};

/// Throws `InputError` for a cluster whose sector or row does not exist.
Hits make_hits(Executor& executor, const tpc::Clusters& clusters, float drift_cm_per_bin);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
