#pragma once

#include "tpc/track/index.hpp"

#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/points.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// The charges of the input's rows.
struct Charges {
  View<const std::uint16_t> q_tot;
  View<const std::uint8_t> flags;
  View<const float> of_points;
  enum class Kind : std::uint8_t { none, clusters, points } kind = Kind::none;

  /// It is 0 where it does not tell the ionisation: a cluster that is split or cut has only a part of it.
  [[nodiscard]] Float at(Int row) const {
    using Flag = tpc::Clusters;
    if (kind != Kind::clusters) return kind == Kind::points ? gather(of_points, row) : Float(0.0F);
    return select(has_bits(gather(flags, row), Flag::at_edge | Flag::split_in_pad | Flag::split_in_time), 0.0F,
                  to_float(gather(q_tot, row)));
  }
};

/// The usable clusters or points of a call.
struct Hits {
  Buffer<Record<Hit>> records;
  Buffer<int> mark_words;
  Buffer<int> source; ///< Each hit's row in the input.
  Buffer<int> cell_begin, cell_of_tick;
  HitIndex index{};
  Buffer<int> skipped; ///< The input's other rows.
  int n_input_rows = 0, n_volumes = 0;
  Charges charges;
  Buffer<int> volume_of_point, event_of_volume; ///< For points.

  [[nodiscard]] int size() const { return records.size(); }
  [[nodiscard]] int n_lines() const { return (cell_begin.size() - 1) / index.n_cells; }

  /// Gives each hit's volume.
  [[nodiscard]] auto volumes() const {
    return [are_sides = index.has_sides(), slabs = index.slabs, source = source.view(),
            volume = volume_of_point.view()](Int number, const Hit& hit) {
      return are_sides ? slabs.volume_at(hit.side(), hit.z) : gather(volume, gather(source, number));
    };
  }
};

/// The columns that the tracker reads.
struct ClusterViews {
  View<const std::uint8_t> sector, row, flags;
  View<const float> pad, time;
  View<const std::uint16_t> q_tot;
  int size;
  bool begin_early; ///< Some are of the frame before.

  /// Throws `InputError` for a cluster whose sector or row does not exist.
  static ClusterViews of(Executor& executor, const Model& model, const tpc::Clusters& clusters);
};

/// Runs of consecutive rows of a table.
struct SomeRows {
  View<const int> first_rows;
  View<const int> offsets; ///< Their sizes, summed from any start.
  int n_runs, size;
};

/// Of all the clusters or `some`, which must lie in these slabs.
Hits make_hits(Executor& executor, const ModelStorage& storage, const ClusterViews& clusters, const Slabs& slabs,
               const std::optional<SomeRows>& some = {});

/// An index of the hits that no segment has, small enough for the cache. Its `source` has their numbers in `hits`.
Hits unused_of(Executor& executor, const Model& model, const Hits& hits);

/// Throws `InputError` if most points fit no row.
Hits make_hits(Executor& executor, const ModelStorage& storage, const tpc::Points& points);

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
