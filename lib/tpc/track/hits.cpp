#include "tpc/track/hits.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr int n_lines = tpc::n_sectors * tpc::n_rows;

struct ClusterReader {
  View<const std::uint8_t> sector, row, flags;
  View<const float> pad, time;
  View<const std::uint16_t> q_tot;
  View<const std::array<float, 2>> pads_of_row; ///< The middle pad, and the pads' width.

  [[nodiscard]] Mask exists(Lanes at) const { return at.load(sector) < tpc::n_sectors && at.load(row) < tpc::n_rows; }

  [[nodiscard]] Mask is_usable(Lanes at) const {
    const Float middle = gather(pads_of_row, at.load(row))[0];
    return abs(at.load(pad) - middle) <= middle + 1.0F && at.load(time) >= -1.0F &&
           at.load(time) <= 2.0F * tpc::n_time_bins;
  }

  [[nodiscard]] Hit hit(Int cluster, float drift) const {
    const Int its_sector = gather(sector, cluster), its_row = gather(row, cluster), its_flags = gather(flags, cluster);
    const auto [middle, width] = gather(pads_of_row, its_row);
    const Float side = side_of(its_sector);
    // Few electrons make a poor centroid, and so does a cluster that is cut, shared or too narrow.
    Float factor = 0.6F + 30.0F / to_float(max(gather(q_tot, cluster), 10));
    factor =
        factor * select(has_bits(its_flags, tpc::Clusters::split_in_pad | tpc::Clusters::split_in_time), 3.0F, 1.0F);
    factor = factor * select(has_bits(its_flags, tpc::Clusters::at_edge), 2.0F, 1.0F);
    return {side * (gather(pad, cluster) - middle) * width, -side * gather(time, cluster) * drift,
            its_sector << 16 | its_row << 8 | min(truncate(factor * 16.0F), 255), Hit::unused};
  }
};

/// Chooses cells of a power of two time bins, at most eight for each hit.
HitIndex size_cells(Executor& executor, const ClusterReader& reader, int n, float drift) {
  const auto span = executor.upload(std::vector{std::numeric_limits<int>::max(), 0});
  executor.for_lanes(n, [reader, span = span.view()](Lanes at) {
    const Int bin = to_int(at.load(reader.time));
    const Mask counts = at.active() && reader.is_usable(at);
    Shared::lower_to(span, 0, bin, counts && bin < SharedCells::read(span[0]));
    Shared::raise_to(span, 1, bin, counts && bin > SharedCells::read(span[1]));
  });
  const auto bins = executor.download(span);
  const int first = min(bins[0], bins[1]), length = bins[1] - first;
  const int most_cells = std::clamp(n / (n_lines / 8), 1, 1 << 17);
  int shift = 0;
  while (length >> shift >= most_cells) ++shift;
  return {.n_cells = (length >> shift) + 1,
          .first_time = static_cast<float>(first),
          .cells_per_bin = 1.0F / static_cast<float>(1 << shift),
          .bins_per_cm = 1 / drift};
}

/// A pad or a time in the steps of a cluster's record, from 0 up if the cluster is usable.
Int fine_steps(Float value, int bits) { return min(max(to_int((value + 2.0F) * 64.0F), 0), (1 << bits) - 1); }

/// Orders the hits by cell, time and pad, so that no tie depends on the order in which the clusters came.
void sort_hits(Executor& executor, const ClusterReader& reader, Buffer<int>& cells, Buffer<int>& order, int cell_bits) {
  constexpr int pad_bits = 14, time_bits = 24;
  const auto falls = [pad = reader.pad, time = reader.time, cells = cells.view()](Lanes at) {
    const Mask falls_in_cell =
        at.load(time) > at.load(time + 1) || (at.load(time) == at.load(time + 1) && at.load(pad) > at.load(pad + 1));
    return at.load(cells) > at.load(cells + 1) || (at.load(cells) == at.load(cells + 1) && falls_in_cell);
  };
  if (!find_first(executor, max(order.size() - 1, 0), falls)) return; // As from the cluster finder.
  sort_by(executor, order, pad_bits, [pad = reader.pad](Int i) { return fine_steps(gather(pad, i), pad_bits); });
  sort_by(executor, order, time_bits, [time = reader.time](Int i) { return fine_steps(gather(time, i), time_bits); });
  cells = sort_by(executor, order, cell_bits, [cells = cells.view()](Int i) { return gather(cells, i); });
}

} // namespace

Layout::Layout(Executor& executor) {
  const auto record = [](auto... values) { return std::array{bits_of(static_cast<float>(values))...}; };
  std::vector<Record<Row>> rows;
  for (int number = 0; number < tpc::n_rows; ++number) {
    const tpc::PadRow& row = tpc::pad_rows[number];
    rows.push_back(record(row.x, row.pad_length, row.pad_width * static_cast<float>(row.n_pads) / 2,
                          number > 0 ? tpc::pad_rows[number - 1].x : row.x - row.pad_length,
                          number + 1 < tpc::n_rows ? tpc::pad_rows[number + 1].x : row.x + row.pad_length));
  }
  std::vector<std::uint8_t> row_at_mark;
  for (int mark = 0, row = 0; mark < Views::n_marks; ++mark) {
    const float x = (static_cast<float>(mark) + 0.5F) / Views::marks_per_cm;
    if (row + 1 < tpc::n_rows && 2 * x > tpc::pad_rows[row].x + tpc::pad_rows[row + 1].x) ++row;
    row_at_mark.push_back(static_cast<std::uint8_t>(row));
  }
  std::vector<float> azimuths(tpc::n_sectors);
  for (int sector = 0; sector < tpc::n_sectors; ++sector)
    azimuths[sector] = static_cast<float>(tpc::sector_azimuth(sector));

  rows_ = executor.upload(rows);
  row_at_mark_ = executor.upload(row_at_mark);
  frames_ = executor.allocate<Record<Vec2>>(tpc::n_sectors);
  const auto angles = executor.upload(azimuths);
  executor.for_lanes(tpc::n_sectors, [angles = angles.view(), frames = frames_.view()](Lanes at) {
    scatter_record(frames, at.index(), direction_of(at.load(angles)), at.active());
  });
}

Hits make_hits(Executor& executor, const tpc::Clusters& clusters, float drift_cm_per_bin) {
  const int n = static_cast<int>(clusters.size());
  std::vector<std::array<float, 2>> pads;
  pads.reserve(tpc::n_rows);
  for (const tpc::PadRow& row : tpc::pad_rows) pads.push_back({static_cast<float>(row.n_pads - 1) / 2, row.pad_width});
  const auto pads_of_row = executor.upload(pads);
  const ClusterReader reader{executor.input(clusters.sector),
                             executor.input(clusters.row),
                             executor.input(clusters.flags),
                             executor.input(clusters.pad),
                             executor.input(clusters.time),
                             executor.input(clusters.q_tot),
                             pads_of_row.view()};
  if (const auto row = find_first(executor, n, [reader](Lanes at) { return !reader.exists(at); })) {
    throw InputError("clusters row " + std::to_string(*row) + " is in sector " + std::to_string(clusters.sector[*row]) +
                     ", row " + std::to_string(clusters.row[*row]) + ", but there are 36 sectors of 152 rows");
  }

  Hits hits{.cluster = count_to(executor, n),
            .index = size_cells(executor, reader, n, drift_cm_per_bin),
            .q_tot = reader.q_tot,
            .flags = reader.flags};
  hits.skipped_clusters = compact(executor, n, [reader](Lanes at) { return !reader.is_usable(at); });
  const int n_keys = n_lines * hits.index.n_cells;
  auto keys = executor.allocate<int>(n);
  executor.for_lanes(n, [reader, n_keys, index = hits.index, keys = keys.view()](Lanes at) {
    at.store(keys, select(reader.is_usable(at),
                          index.cell(at.load(reader.sector), at.load(reader.row), at.load(reader.time)), n_keys));
  });
  sort_hits(executor, reader, keys, hits.cluster, bits_below(n_keys + 1));
  hits.cell_begin = offsets_of(executor, keys, n_keys);

  const int n_hits = n - hits.skipped_clusters.size();
  hits.records = executor.allocate<Record<Hit>>(n_hits);
  hits.row = executor.allocate<std::uint8_t>(n_hits);
  hits.index.hits = hits.records.view();
  hits.index.cell_begin = hits.cell_begin.view();
  executor.for_lanes(
      n_hits, [=, cluster = hits.cluster.view(), records = hits.records.view(), rows = hits.row.view()](Lanes at) {
        const Hit hit = reader.hit(select(at.active(), at.load(cluster), cluster[0]), drift_cm_per_bin);
        scatter_record(records, at.index(), hit, at.active());
        at.store(rows, hit.row());
      });
  return hits;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
