#pragma once

// Builds the index of any input. A `Reader` has, for the input's rows:
// - `is_usable(Lanes)`, `line(Lanes)` and `z(Lanes)`;
// - `along(Int)` and `across(Int)`, keys that order a line's hits as its ticks do, and then along the row;
// - `falls(Lanes)`, whether the next row comes before this one by those;
// - `hit(Lanes or Int)`, a `PlacedHit`.

#include "tpc/track/hits.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

inline constexpr int along_bits = 24, across_bits = 19;

struct PlacedHit {
  Hit hit;
  Float y; ///< Along its row, if that is flat.
};

/// Gives each tick its cell, and returns their number. A sample of the hits is enough to size them.
template <class Reader> int size_cells(Executor& executor, const Reader& reader, int n_lines, Hits& hits) {
  constexpr int cells_per_hit = 2, run = 16, one_in = 16; // The sample has one of each 16 runs of 16 rows.
  const HitIndex index = hits.index;
  const int n_ticks = checked_count(
      std::int64_t{index.n_ticks} * max(index.has_sides() ? index.slabs.count : hits.n_volumes, 1), "cells");
  const int n_sectors = n_lines / index.n_rows;
  const auto before = executor.filled(n_ticks + 1, 0), has_hits = executor.filled(n_sectors + 1, 0);
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_lanes(hits.n_input_rows, [=, counts = before.view(), has_hits = has_hits.view()](Lanes at) {
      if ((at.first() & run * (one_in - 1)) != 0) return;
      const Mask is_usable = at.active() && reader.is_usable(at);
      const Line line = reader.line(at);
      Scatters<Cells>::add(counts, index.tick_number(line.volume, reader.z(at)), 1, is_usable);
      Scatters<Cells>::write(has_hits, (line.volume & 1) * (index.lines_per_side / index.n_rows) + line.sector, 1,
                             is_usable);
    });
  });
  scan(executor, before.view(), n_ticks);

  const KernelCount n_full_sectors = scan_few(executor, has_hits.view(), n_sectors, n_sectors).for_kernel();
  hits.cell_of_tick = executor.allocate<int>(n_ticks + 1);
  executor.for_each(n_ticks, [=, before = before.view(), ends_cell = hits.cell_of_tick.view()](int tick) {
    // Empty sectors have cells too, which bounds how fine those of the others can be.
    const int per_cell = max(max(n_full_sectors.value() * index.n_rows, n_lines / 4) / (cells_per_hit * one_in), 1);
    const bool ends_volume = (tick + 1) % index.n_ticks == 0;
    ends_cell[tick] = ends_volume || before[tick + 1] / per_cell != before[tick] / per_cell ? 1 : 0;
  });
  return scan(executor, hits.cell_of_tick.view(), n_ticks).value();
}

/// Orders the hits so that no tie depends on the order in which they came. Tells whether any moved.
template <class Reader>
bool sort_hits(Executor& executor, const Reader& reader, Buffer<int>& cells, Buffer<int>& order, int cell_bits) {
  const auto falls = [reader, cells = cells.view()](Lanes at) {
    return at.load(cells) > at.load(cells + 1) || (at.load(cells) == at.load(cells + 1) && reader.falls(at));
  };
  if (!find_first(executor, max(order.size() - 1, 0), falls)) return false; // As from the cluster finder.
  sort_by(executor, order, across_bits, [reader](Int i) { return clamp(reader.across(i), 0, (1 << across_bits) - 1); });
  sort_by(executor, order, along_bits, [reader](Int i) { return clamp(reader.along(i), 0, (1 << along_bits) - 1); });
  cells = sort_by(executor, order, cell_bits, [cells = cells.view()](Int i) { return gather(cells, i); });
  return true;
}

/// Every search goes through all the hits in its window, so input that no row of pads can give would take for ever.
inline void refuse_heaps(Executor& executor, const Hits& hits) {
  constexpr int most_hits = 1024, step = 64;
  constexpr float within = 4; // cm
  const auto is_heap = [index = hits.index, volume_of = hits.volumes()](Lanes at) {
    const Int first = at.safe_index() * step, last = first + most_hits;
    const Hit a = index.hit(first), b = index.hit(last);
    return a.sector() == b.sector() && a.row() == b.row() && volume_of(first, a) == volume_of(last, b) &&
           abs(a.z - b.z) < within;
  };
  if (const auto heap = find_first(executor, max(hits.size() - most_hits + step - 1, 0) / step, is_heap)) {
    throw InputError(
        "row " + std::to_string(executor.read(hits.source.view() + *heap * step)) +
        " of the input is one of over 1024 within 4 cm of z in one pad row; are rows repeated, or events mixed?");
  }
}

/// Completes `hits`, which has its `n_input_rows`, its volumes, and its index's ticks and lines.
template <class Reader>
void index_hits(Executor& executor, const Model& model, const Reader& reader, int n_lines, Hits& hits) {
  const int n = hits.n_input_rows;
  hits.index.n_cells = size_cells(executor, reader, n_lines, hits);
  hits.index.cell_of_tick = hits.cell_of_tick.view();
  const int n_keys = checked_count(std::int64_t{n_lines} * hits.index.n_cells, "cells");
  auto keys = executor.allocate<int>(n);
  executor.for_lanes(n, [reader, n_keys, index = hits.index, keys = keys.view()](Lanes at) {
    const Line line = reader.line(at);
    at.store(keys,
             select(reader.is_usable(at), index.first_cell(line) + index.cell(line.volume, reader.z(at)), n_keys));
  });
  hits.skipped = compact<true>(executor, n, [n_keys, keys = keys.view()](Lanes at) { return at.load(keys) == n_keys; });
  hits.source = count_to(executor, n);
  const bool keep_their_rows = !sort_hits(executor, reader, keys, hits.source, bits_below(n_keys + 1));
  hits.cell_begin = offsets_of(executor, keys, n_keys);

  const int n_hits = n - hits.skipped.size();
  hits.records = executor.allocate<Record<Hit>>(n_hits);
  hits.mark_words = executor.filled((n_hits + HitIndex::sifted_at_once) / 4, 0);
  hits.index.mark_words = hits.mark_words.view();
  hits.index.marks = hits.mark_words.view().bytes();
  hits.index.has_flat_rows = !model.is_round;
  hits.index.hits = hits.records.view();
  hits.index.cell_begin = hits.cell_begin.view();
  executor.for_lanes(n_hits, [reader, keep_their_rows, source = hits.source.view(), index = hits.index](Lanes at) {
    const auto [hit, y] =
        keep_their_rows ? reader.hit(at) : reader.hit(select(at.active(), at.load(source), source[0]));
    scatter_record(index.hits, at.index(), hit, at.active());
    at.store(index.marks, Mark::place(y) & Mark::places);
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
