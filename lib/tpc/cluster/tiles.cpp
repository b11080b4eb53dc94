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
    std::array<int, grid_size> digits; ///< Only for labels: the sample in each present cell.
  };

  struct Tile {
    int cru;
    int first_bin; ///< The time of the grid's first bin.
    int first_slice, last_slice;
    int own_begin, own_end; ///< The grid's bins whose peaks are this tile's.
    int fragment;
    View<const std::uint16_t> noisy_since;

    [[nodiscard]] Mask is_near(const Spot& spot, int reach) const {
      return spot.bin() >= own_begin - reach && spot.bin() < own_end + reach;
    }
  };

  Samples::Views samples;
  Runs::Views slices;
  View<const int> numbers, first_slice, last_slice;
  PadTables::Views pads;
  int first_cru;
  View<const std::uint16_t> noisy_since;
  bool noise_differs_by_fragment;
  Fragments fragments;
  ClusterRules rules;

  View<std::int64_t> total;
  int capacity;
  View<Record<PackedCluster>> packed;
  View<int> lines, times;

  bool has_labels;
  LabelMerger merger;
  View<LabelRange> label_ranges;
  std::array<int, label_order.size()> label_steps = [] {
    std::array<int, label_order.size()> steps{};
    std::ranges::transform(label_order, steps.begin(), [](Offset d) { return d.dt * cells_per_region + d.dp; });
    return steps;
  }();

  void operator()(const Team& team, Scratch& scratch, int index) const {
    const int stamp = numbers[index] << tile_bits;
    const int cru = stamp >> Samples::time_bits;
    const int begin = field(stamp, 0, Samples::time_bits), end = begin + tile_bins;
    Tile tile{cru,
              begin - halo_bins,
              first_slice[index],
              last_slice[index],
              halo_bins,
              halo_bins + tile_bins,
              0,
              noisy_since + (cru - first_cru) * cells_per_region};
    // Where pads turn noisy from one fragment to the next, each fragment's part of the tile is done on its own.
    const int first = noise_differs_by_fragment ? fragments.owner(begin) : 0;
    const int last = noise_differs_by_fragment ? fragments.owner(end - 1) : 0;
    for (tile.fragment = first; tile.fragment <= last; ++tile.fragment) {
      tile.own_end = (tile.fragment == last ? end : fragments.begin(tile.fragment + 1)) - tile.first_bin;
      fill(team, scratch, tile);
      find_candidates(team, scratch, tile);
      find_peaks(team, scratch, tile);
      claim_cells(team, scratch, tile);
      measure(team, scratch, tile);
      clear(team, scratch, tile);
      tile.own_begin = tile.own_end;
    }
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
          const Mask is_inside = at.active() && tile.is_near(spot, halo_bins - 1);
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
      const Mask is_candidate = at.active() && gather(tile.noisy_since, spot.cell()) > tile.fragment;
      const Mask is_new = Team::claim_bit(View(scratch.blank.cells), spot.index(), cell_is_candidate, is_candidate);
      scratch.candidates.append(spot, is_new && tile.is_near(spot, 4)); // Two peaks share cells up to 4 bins apart.
    });
    scratch.maxima.clear(team);
  }

  void find_peaks(const Team& team, Scratch& scratch, const Tile& tile) const {
    scratch.peaks.clear(team);
    scratch.own_peaks.clear(team);
    team.for_lanes(scratch.candidates.size(team), [&](Lanes at) {
      const Spot spot = scratch.candidates.load(at).or_safe(at.active());
      const Mask is_peak = at.active() && rules.is_peak(window_at<2, 3>(View(scratch.blank.cells), spot));
      scratch.peaks.append(spot, is_peak);
      scratch.own_peaks.append(spot, is_peak && tile.is_near(spot, 0));
    });
  }

  void claim_cells(const Team& team, Scratch& scratch, const Tile& tile) const {
    team.for_lanes(scratch.peaks.size(team), [&](Lanes at) {
      const Spot spot = scratch.peaks.load(at).or_safe(at.active());
      const auto claims =
          rules.claims_of_peak(window_at<1, 1>(View(scratch.blank.cells), spot),
                               window_at<1, 0>(tile.noisy_since, Spot::at(0, spot.cell())), tile.fragment);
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
                                         window_at<2, 2>(View(scratch.blank.claims), spot), tile.cru / tpc::n_regions,
                                         cell, spot.bin() + tile.first_bin);
      scatter_record(packed + first, at.index(), cluster.packed, at.active());
      at.store(lines + first,
               select(cluster.is_kept, cell.row() + tile.cru / tpc::n_regions * tpc::n_rows, LooseClusters::dropped));
      at.store(times + first, cluster.packed.time);
    });
    if (has_labels) label(team, scratch, tile, label_ranges + first);
  }

  void label(const Team& team, Scratch& scratch, const Tile& tile, View<LabelRange> ranges) const {
    const View cells(scratch.blank.cells);
    const View digits(scratch.digits);
    slices.for_lanes(team, tile.first_slice, tile.last_slice,
                     [&](Lanes at) { scatter(digits, spot_of_sample(tile, at).index(), 0, at.active()); });
    slices.for_lanes(team, tile.first_slice, tile.last_slice, [&](Lanes at) {
      const Int index = spot_of_sample(tile, at).index();
      const Mask counts =
          at.active() && charge_of(gather(cells, index, at.active())) == Samples::charge(at.load(samples.signal));
      Team::raise_to(digits, index, at.index(), counts);
    });

    team.for_lanes(scratch.own_peaks.size(team), [&](Lanes at) {
      const Spot spot = scratch.own_peaks.load(at).or_safe(at.active());
      const auto charges = window_at<2, 2>(cells, spot), claims = window_at<2, 2>(View(scratch.blank.claims), spot);
      Int givers = 0;
      unroll<label_order.size()>([&](auto i) {
        givers = givers | select(rules.gives_labels<label_order[i].dp, label_order[i].dt>(charges, claims), 1 << i, 0);
      });
      const auto merge = [&](int peak, int centre, int its_givers) {
        ranges[peak] = merger.merge(its_givers, [&](int i) { return digits[centre + label_steps[i]]; });
      };
      Lane::each_lane(at.active(), merge, at.index(), spot.index(), givers);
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

LooseClusters cluster_tiles(Executor& executor, const PadTables& pads, const SlicedSamples& samples,
                            const NoisyPads& noisy, const tpc::ClusterSettings& settings,
                            const std::optional<LabelIndex::Views>& labels) {
  const TileList tiles = list_tiles(executor, samples.slices);
  LooseClusters clusters{.n_time_bins = tiles.n_time_bins};
  const int guess = samples.samples.size() / 4 + 1024; // A cluster usually has about eight samples, and one label.
  const int n = fill_unknown_size(executor, guess, [&](int capacity, View<std::int64_t> total) {
    clusters.packed = executor.allocate<Record<PackedCluster>>(capacity);
    clusters.line = executor.allocate<int>(capacity);
    clusters.time = executor.allocate<int>(capacity);
    clusters.label_ranges = executor.allocate<LabelRange>(labels ? capacity : 0);
    fill_unknown_size(executor, labels ? 2 * guess : 0, [&](int label_capacity, View<std::int64_t> label_total) {
      clusters.labels = executor.allocate<std::uint64_t>(label_capacity);
      executor.for_each(1, [total](int) { total[0] = 0; });
      executor.for_tiles(tiles.number.size(), ClusterTile{samples.samples.views(),
                                                          samples.slices.views(),
                                                          tiles.number.view(),
                                                          tiles.first_slice.view(),
                                                          tiles.last_slice.view(),
                                                          pads.views(),
                                                          samples.first_cru,
                                                          noisy.since.view(),
                                                          noisy.differ_by_fragment,
                                                          Fragments(settings),
                                                          ClusterRules(settings),
                                                          total,
                                                          capacity,
                                                          clusters.packed.view(),
                                                          clusters.line.view(),
                                                          clusters.time.view(),
                                                          labels.has_value(),
                                                          {labels.value_or(LabelIndex::Views{}), label_total,
                                                           label_capacity, clusters.labels.view()},
                                                          clusters.label_ranges.view()});
    });
  });
  clusters.line.shrink_to(n);
  return clusters;
}

} // namespace driftlane::DRIFTLANE_BACK_END
