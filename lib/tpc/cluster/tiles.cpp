#include "tpc/cluster/tiles.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

constexpr int grid_bins = tile_bins + 2 * halo_bins;
constexpr int grid_size = grid_bins * cells_per_region + 16; // Rows are read and written in whole words.

/// A place in a tile's grid. Lists of them drive every phase, so the time follows the samples, not the area.
struct Spot {
  Int word;

  static Spot at(Int bin, Int cell) { return {bin << Samples::cell_bits | cell}; }
  [[nodiscard]] Int bin() const { return word >> Samples::cell_bits; }
  [[nodiscard]] Int cell() const { return field(word, 0, Samples::cell_bits); }
  [[nodiscard]] Int index(int dp = 0, int dt = 0) const {
    return bin() * cells_per_region + cell() + (dt * cells_per_region + dp);
  }
  /// Whether it is no further than `reach` from the bins that the tile owns.
  [[nodiscard]] Mask is_within(int reach) const {
    return bin() >= halo_bins - reach && bin() < halo_bins + tile_bins + reach;
  }
  /// Lanes that are not chosen get a place around which any window can be read.
  [[nodiscard]] Spot or_safe(Mask mask) const { return {select(mask, word, at(halo_bins, row_gap).word)}; }
};

template <int Pads, int Bins, class T> Window<Pads, Bins> window_at(View<T> grid, const Spot& centre) {
  constexpr int n = 2 * Pads + 1;
  const Int corner = centre.index(-Pads, -Bins);
  Window<Pads, Bins> window;
  unroll<2 * Bins + 1>([&](auto t) {
    const auto row = gather_row<std::bit_ceil(unsigned{n})>(grid + t * cells_per_region, corner);
    unroll<n>([&](auto p) { window.values[t][p] = row[p]; });
  });
  return window;
}

struct TileList {
  Buffer<int> number, first_slice, last_slice;
  int n_time_bins;
};

/// The tiles that own samples, each with its range of slices, halos included.
TileList list_tiles(Executor& executor, const Runs& slices) {
  const auto keys = slices.key.view();
  const auto starts = compact(executor, slices.size(), [keys](Lanes at) {
    const Int tile = Slices::tile(at.load(keys));
    const Mask has_previous = at.active() && at.index() > 0;
    return tile < Samples::void_stamp >> tile_bits &&
           (!has_previous || tile != Slices::tile(gather(keys, at.index() - 1, has_previous)));
  });
  const int n = starts.size();
  TileList tiles{executor.allocate<int>(n), executor.allocate<int>(n), executor.allocate<int>(n)};
  const auto latest = executor.filled(1, 0);
  executor.for_lanes(
      n,
      [keys, n_slices = slices.size(), starts = starts.view(), number = tiles.number.view(),
       first = tiles.first_slice.view(), last = tiles.last_slice.view(), latest = latest.view()](Lanes at) {
        const Int tile = Slices::tile(gather(keys, at.load(starts)));
        at.store(number, tile);
        at.store(first, lower_bound(keys, n_slices, Slices::make(tile - 1, Slices::tail)));
        at.store(last, lower_bound(keys, n_slices, Slices::make(tile + 1, Slices::core)));
        Shared::raise_to(latest, 0, Samples::time(tile << tile_bits), at.active());
      },
      Work::medium);
  tiles.n_time_bins = executor.read(latest.view()) + tile_bins;
  return tiles;
}

struct ClusterTile {
  /// No two candidates touch, so each 2 x 2 cells hold at most one.
  using SpotList = List<Spot, grid_bins * cells_per_region / 4>;
  /// Repeated samples make any number of maxima, so those are taken up in portions.
  static constexpr int portion = 4096;

  struct Scratch {
    struct {
      std::array<std::uint16_t, grid_size> cells;
      std::array<std::uint8_t, grid_size> claims;
    } blank;
    List<Spot, 2 * portion> maxima;
    SpotList candidates, peaks, own_peaks;
    int mailbox;
  };

  struct Tile {
    int cru;
    int first_bin; ///< The time of the grid's first bin.
    int first_slice, last_slice;
    View<const std::uint8_t> is_noisy;
  };

  Samples::Views samples;
  Runs::Views slices;
  View<const int> numbers, first_slice, last_slice;
  PadTables::Views pads;
  View<const std::uint8_t> is_noisy;
  ClusterRules rules;

  View<std::int64_t> total;
  int capacity;
  View<Record<PackedCluster>> packed;
  View<int> lines, times;

  void operator()(const Team& team, Scratch& scratch, int index) const {
    const int stamp = numbers[index] << tile_bits;
    const int cru = stamp >> Samples::time_bits;
    const Tile tile{cru, field(stamp, 0, Samples::time_bits) - halo_bins, first_slice[index], last_slice[index],
                    is_noisy + cru * cells_per_region};
    fill(team, scratch, tile);
    find_candidates(team, scratch, tile);
    find_peaks(team, scratch);
    claim_cells(team, scratch, tile);
    measure(team, scratch, tile);
    clear(team, scratch, tile);
  }

  [[nodiscard]] Spot spot_of_sample(const Tile& tile, Lanes at) const {
    return Spot::at(Samples::time(at.load(samples.stamp)) - tile.first_bin, Samples::cell(at.load(samples.signal)));
  }

  void fill(const Team& team, Scratch& scratch, const Tile& tile) const {
    slices.for_lanes(team, tile.first_slice, tile.last_slice, [&](Lanes at) {
      Team::raise_to(View(scratch.blank.cells), spot_of_sample(tile, at).index(),
                     Samples::charge(at.load(samples.signal)) | cell_is_present, at.active());
    });
  }

  void find_candidates(const Team& team, Scratch& scratch, const Tile& tile) const {
    scratch.maxima.clear(team);
    scratch.candidates.clear(team);
    for (int slice = tile.first_slice; slice < tile.last_slice; ++slice) {
      for (int begin = slices.begin[slice], end = slices.end[slice]; begin < end; begin += portion) {
        team.for_lanes(begin, min(end, begin + portion), [&](Lanes at) {
          const Spot spot = spot_of_sample(tile, at);
          const Mask is_inside = at.active() && spot.is_within(halo_bins - 1);
          const auto cells = window_at<1, 1>(View(scratch.blank.cells), spot.or_safe(is_inside));
          scratch.maxima.append(spot, is_inside && rules.is_local_maximum(cells));
        });
        if (scratch.maxima.size(team) > portion) mark_candidates(team, scratch, tile);
      }
    }
    mark_candidates(team, scratch, tile);
  }

  /// Marks the maxima on pads that are not noisy, and lists once each of those that could be a peak that matters.
  static void mark_candidates(const Team& team, Scratch& scratch, const Tile& tile) {
    team.for_lanes(scratch.maxima.size(team), [&](Lanes at) {
      const Spot spot = scratch.maxima.load(at);
      const Mask is_candidate = at.active() && gather(tile.is_noisy, spot.cell()) == 0;
      const Mask is_new = Team::claim_bit(View(scratch.blank.cells), spot.index(), cell_is_candidate, is_candidate);
      scratch.candidates.append(spot, is_new && spot.is_within(4)); // Two peaks share cells up to 4 bins apart.
    });
    scratch.maxima.clear(team);
  }

  void find_peaks(const Team& team, Scratch& scratch) const {
    scratch.peaks.clear(team);
    scratch.own_peaks.clear(team);
    team.for_lanes(scratch.candidates.size(team), [&](Lanes at) {
      const Spot spot = scratch.candidates.load(at).or_safe(at.active());
      const Mask is_peak = at.active() && rules.is_peak(window_at<2, 3>(View(scratch.blank.cells), spot));
      scratch.peaks.append(spot, is_peak);
      scratch.own_peaks.append(spot, is_peak && spot.is_within(0));
    });
  }

  void claim_cells(const Team& team, Scratch& scratch, const Tile& tile) const {
    team.for_lanes(scratch.peaks.size(team), [&](Lanes at) {
      const Spot spot = scratch.peaks.load(at).or_safe(at.active());
      const auto claims = rules.claims_of_peak(window_at<1, 1>(View(scratch.blank.cells), spot),
                                               window_at<1, 0>(tile.is_noisy, Spot::at(0, spot.cell())));
      unroll<5>([&](auto t) {
        const auto& row = claims.values[t];
        Team::add_bytes(View(scratch.blank.claims) + t * cells_per_region, spot.index(-2, -2),
                        row[0] | row[1] << 8 | row[2] << 16 | row[3] << 24, row[4], at.active());
      });
    });
  }

  void measure(const Team& team, Scratch& scratch, const Tile& tile) const {
    const int n = scratch.own_peaks.size(team);
    const int first = team.reserve(total, capacity, n, scratch.mailbox);
    if (first < 0) return;
    team.for_lanes(n, [&](Lanes at) {
      const Spot spot = scratch.own_peaks.load(at).or_safe(at.active());
      const auto cell = pads.cell(tile.cru % tpc::n_regions, spot.cell());
      const auto cluster = rules.measure(window_at<2, 2>(View(scratch.blank.cells), spot),
                                         window_at<2, 2>(View(scratch.blank.claims), spot), cell.pad(),
                                         cell.pads_in_row(), spot.bin() + tile.first_bin);
      scatter_record(packed + first, at.index(), cluster.packed, at.active());
      at.store(lines + first,
               select(cluster.is_kept, cell.row() | tile.cru / tpc::n_regions << 8, LooseClusters::dropped));
      at.store(times + first, select(cluster.is_kept, cluster.packed.time, 0));
    });
  }

  void clear(const Team& team, Scratch& scratch, const Tile& tile) const {
    slices.for_lanes(team, tile.first_slice, tile.last_slice, [&](Lanes at) {
      scatter(View(scratch.blank.cells), spot_of_sample(tile, at).index(), 0, at.active());
    });
    const auto clear_claims = [claims = View(scratch.blank.claims)](int corner) {
      unroll<5>([&](auto t) { std::fill_n(&claims[corner + t * cells_per_region], 8, 0); });
    };
    team.for_lanes(scratch.peaks.size(team),
                   [&](Lanes at) { Lane::each_lane(at.active(), clear_claims, scratch.peaks.load(at).index(-2, -2)); });
  }
};

} // namespace

LooseClusters cluster_tiles(Executor& executor, const PadTables& pads, const Samples& samples, const Runs& slices,
                            View<const std::uint8_t> is_noisy, const ClusterRules& rules) {
  const TileList tiles = list_tiles(executor, slices);
  LooseClusters clusters{.n_time_bins = tiles.n_time_bins};
  // A cluster usually has about eight samples.
  const int n = fill_unknown_size(executor, samples.size() / 4 + 1024, [&](int capacity, View<std::int64_t> total) {
    clusters.packed = executor.allocate<Record<PackedCluster>>(capacity);
    clusters.line = executor.allocate<int>(capacity);
    clusters.time = executor.allocate<int>(capacity);
    executor.for_tiles(tiles.number.size(),
                       ClusterTile{samples.views(), slices.views(), tiles.number.view(), tiles.first_slice.view(),
                                   tiles.last_slice.view(), pads.views(), is_noisy, rules, total, capacity,
                                   clusters.packed.view(), clusters.line.view(), clusters.time.view()});
  });
  clusters.line.shrink_to(n);
  return clusters;
}

} // namespace driftlane::DRIFTLANE_BACK_END
