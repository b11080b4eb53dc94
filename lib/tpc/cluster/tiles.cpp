#include "tpc/cluster/tiles.hpp"

#include "tpc/cluster/grid.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {
namespace {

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
      [keys, n, n_slices = slices.size(), starts = starts.view(), number = tiles.number.view(),
       first = tiles.first_slice.view(), last = tiles.last_slice.view(), latest = latest.view()](Lanes at) {
        const Int tile = Slices::tile(gather(keys, at.load(starts)));
        at.store(number, tile);
        // The last slice, from one on in steps, that is still the tile's or its halo's.
        const auto furthest = [&](Int slice, int step) {
          for (Mask goes_on = at.active(); any(goes_on); slice = slice + select(goes_on, step, 0)) {
            goes_on = goes_on && is_below(slice + step, n_slices);
            const Int key = gather(keys, slice + step, goes_on);
            goes_on =
                goes_on && key >= Slices::make(tile - 1, Slices::tail) && key <= Slices::make(tile + 1, Slices::head);
          }
          return slice;
        };
        const Mask has_next = at.index() < n - 1;
        at.store(first, furthest(at.load(starts), -1));
        at.store(last,
                 furthest(select(has_next, gather(starts, at.index() + 1, has_next) - 1, at.load(starts)), 1) + 1);
        const Int time = Samples::time(tile << tile_bits);
        Shared::raise_to(latest, 0, time, at.active() && time > SharedCells::read(latest[0]));
      },
      Work::medium);
  tiles.n_time_bins = executor.read(latest.view()) + tile_bins;
  return tiles;
}

struct ClusterTile {
  /// No two candidates touch, so each 2 x 2 cells hold at most one.
  using SpotList = List<Spot, grid_bins * cells_per_region / 4>;

  struct Scratch {
    struct {
      std::array<std::uint16_t, grid_size> cells;
      std::array<std::uint8_t, grid_size> claims;
    } blank;
    SampleList samples;
    std::array<int, std::max(SampleList::capacity, grid_size / 4) + list_margin> verdicts;
    List<Spot, SampleList::capacity> maxima;
    SpotList candidates, peaks, own_peaks;
    int mailbox;
    std::array<int, grid_size> digits; ///< Only for labels: the sample in each present cell.
    std::array<int, grid_size / 4> label_centres, label_givers;
  };

  struct Tile {
    int cru;
    SampleList::Source source;
    int n_samples;
    View<const std::uint16_t> noisy_since;
    int fragment = 0;
    int own_begin = halo_bins, own_end = halo_bins; ///< The grid's bins whose peaks are being clustered.

    [[nodiscard]] Mask is_near(const Spot& spot, int reach) const {
      return spot.is_in_bins(own_begin - reach, own_end + reach);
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

  void operator()(const Team& team, Scratch& scratch, int index) const {
    const int stamp = numbers[index] << tile_bits;
    const int cru = stamp >> Samples::time_bits;
    const int begin = field(stamp, 0, Samples::time_bits), end = begin + tile_bins;
    const SampleList::Source source{samples, slices, first_slice[index], last_slice[index], begin - halo_bins};
    Tile tile{cru, source, scratch.samples.start(team, source), noisy_since + (cru - first_cru) * cells_per_region};
    if (is_faint(scratch, tile)) return;
    // Where pads turn noisy from one fragment to the next, each fragment's part of the tile is done on its own.
    const int first = noise_differs_by_fragment ? fragments.owner(begin) : 0;
    const int last = noise_differs_by_fragment ? fragments.owner(end - 1) : 0;
    for (tile.fragment = first; tile.fragment <= last; ++tile.fragment) {
      tile.own_end = (tile.fragment == last ? end : fragments.begin(tile.fragment + 1)) - source.first_bin;
      fill(team, scratch, tile);
      find_candidates(team, scratch, tile);
      find_peaks(team, scratch, tile);
      claim_cells(team, scratch, tile);
      measure(team, scratch, tile);
      clear(team, scratch, tile);
      tile.own_begin = tile.own_end;
    }
  }

  /// Most tiles of a sparse frame have only a little noise, of which none could be a peak.
  [[nodiscard]] bool is_faint(Scratch& scratch, const Tile& tile) const {
    constexpr int few = 32;
    bool has_seed = tile.n_samples > few;
    sweep(0, has_seed ? 0 : tile.n_samples,
          [&](Lanes at) { has_seed |= any(at.active() && rules.may_seed(scratch.samples.charge(at))); });
    return !has_seed;
  }

  /// Calls `body(Lanes)` on the list of the tile's samples.
  template <class Body>
  static void for_samples(const Team& team, Scratch& scratch, const Tile& tile, const Body& body) {
    scratch.samples.for_batches(team, tile.source, tile.n_samples,
                                [&](int size) { team.for_many_lanes(0, size, body); });
  }

  static void fill(const Team& team, Scratch& scratch, const Tile& tile) {
    for_samples(team, scratch, tile, [&](Lanes at) {
      Team::raise_to(View(scratch.blank.cells), scratch.samples.spot(at).index,
                     scratch.samples.charge(at) | cell_is_present, at.active());
    });
  }

  /// Marks the local maxima on pads that are not noisy, and lists once each of those that could be a peak that matters.
  void find_candidates(const Team& team, Scratch& scratch, const Tile& tile) const {
    const View cells(scratch.blank.cells);
    scratch.candidates.clear(team);
    scratch.samples.for_batches(team, tile.source, tile.n_samples, [&](int size) {
      scratch.maxima.clear(team);
      team.for_many_lanes(0, size, [&](Lanes at) {
        const Spot spot = scratch.samples.spot(at);
        const Mask is_inside = at.active() && tile.is_near(spot, halo_bins - 1);
        const Mask is_maximum = is_inside && rules.is_local_maximum(window_at<1, 1>(cells, spot.or_safe(is_inside)));
        at.whole().store(View(scratch.verdicts), ones_where(is_maximum));
      });
      // A phase of its own: where a list ends would hold up the next batch's windows.
      team.for_many_lanes(0, size, [&](Lanes at) {
        scratch.maxima.append(scratch.samples.spot(at), at.whole().load(View(scratch.verdicts)) != 0);
      });
      team.for_lanes(scratch.maxima.size(team), [&](Lanes at) {
        const Spot spot = scratch.maxima.load(at);
        const Mask is_candidate = at.active() && gather(tile.noisy_since, spot.cell()) > tile.fragment;
        const Mask is_new = Team::claim_bit(cells, spot.index, cell_is_candidate, is_candidate);
        scratch.candidates.append(spot, is_new && tile.is_near(spot, 4)); // Two peaks share cells up to 4 bins apart.
      });
    });
  }

  void find_peaks(const Team& team, Scratch& scratch, const Tile& tile) const {
    scratch.peaks.clear(team);
    scratch.own_peaks.clear(team);
    team.for_lanes(scratch.candidates.size(team), [&](Lanes at) {
      const Spot spot = scratch.candidates.load(at).or_safe(at.active());
      at.store(View(scratch.verdicts), ones_where(rules.is_peak(window_at<2, 3>(View(scratch.blank.cells), spot))));
    });
    team.for_lanes(scratch.candidates.size(team), [&](Lanes at) {
      const Spot spot = scratch.candidates.load(at);
      const Mask is_peak = at.load(View(scratch.verdicts)) != 0;
      scratch.peaks.append(spot, is_peak);
      scratch.own_peaks.append(spot, is_peak && tile.is_near(spot, 0));
    });
  }

  void claim_cells(const Team& team, Scratch& scratch, const Tile& tile) const {
    team.for_lanes(scratch.peaks.size(team), [&](Lanes at) {
      const Spot spot = scratch.peaks.load(at).or_safe(at.active());
      const auto claims = rules.claims_of_peak(window_at<1, 1>(View(scratch.blank.cells), spot),
                                               window_at<1, 0>(tile.noisy_since, Spot{spot.cell()}), tile.fragment);
      const auto word = [&](int dt) {
        return claims(-2, dt) | claims(-1, dt) << 8 | claims(0, dt) << 16 | claims(1, dt) << 24;
      };
      unroll<5>([&](auto t) {
        Team::add_bytes(View(scratch.blank.claims) + grid_step(0, t), spot.index + grid_step(-2, -2), word(t - 2),
                        claims(2, t - 2), at.active());
      });
    });
  }

  void measure(const Team& team, Scratch& scratch, const Tile& tile) const {
    const int n = scratch.own_peaks.size(team);
    const int first = team.reserve(total, capacity, n, scratch.mailbox);
    if (first < 0) return;
    const int sector = tile.cru / tpc::n_regions;
    team.for_lanes(n, [&](Lanes at) {
      const Spot spot = scratch.own_peaks.load(at).or_safe(at.active());
      const auto cell = pads.cell(tile.cru % tpc::n_regions, spot.cell());
      const auto cluster = rules.measure(window_at<2, 2>(View(scratch.blank.cells), spot),
                                         window_at<2, 2>(View(scratch.blank.claims), spot), sector, cell,
                                         spot.bin() + tile.source.first_bin);
      scatter_record(packed + first, at.index(), cluster.packed, at.active());
      at.store(lines + first, select(cluster.is_kept, cell.row() + sector * tpc::n_rows, LooseClusters::dropped));
      at.store(times + first, cluster.packed.time);
    });
    if (has_labels) label(team, scratch, tile, first);
  }

  void label(const Team& team, Scratch& scratch, const Tile& tile, int first_cluster) const {
    const View cells(scratch.blank.cells);
    const View digits(scratch.digits);
    for_samples(team, scratch, tile, [&](Lanes at) {
      prefetch(merger.index.begin, scratch.samples.sample(at), at.active());
      scatter(digits, scratch.samples.spot(at).index, 0, at.active());
    });
    for_samples(team, scratch, tile, [&](Lanes at) {
      const Int index = scratch.samples.spot(at).index;
      const Mask counts = at.active() && charge_of(gather(cells, index, at.active())) == scratch.samples.charge(at);
      prefetch(merger.index.labels, gather(merger.index.begin, scratch.samples.sample(at), at.active()), at.active());
      Team::raise_to(digits, index, scratch.samples.sample(at), counts);
    });

    team.for_lanes(scratch.own_peaks.size(team), [&](Lanes at) {
      const Spot spot = scratch.own_peaks.load(at).or_safe(at.active());
      const auto charges = window_at<2, 2>(cells, spot), claims = window_at<2, 2>(View(scratch.blank.claims), spot);
      Int givers = 0;
      unroll<label_order.size()>([&](auto i) {
        givers = givers | select(rules.gives_labels<label_order[i].dp, label_order[i].dt>(charges, claims), 1 << i, 0);
      });
      at.store(View(scratch.label_centres), spot.index);
      at.store(View(scratch.label_givers), givers);
    });
    team.for_each(scratch.own_peaks.size(team), [&](int peak) {
      const auto around = digits + scratch.label_centres[peak];
      label_ranges[first_cluster + peak] = merger.merge(first_cluster + peak, scratch.label_givers[peak],
                                                        [&](Offset d) { return around[grid_step(d.dp, d.dt)]; });
    });
  }

  static void clear(const Team& team, Scratch& scratch, const Tile& tile) {
    for_samples(team, scratch, tile,
                [&](Lanes at) { scatter(View(scratch.blank.cells), scratch.samples.spot(at).index, 0, at.active()); });
    const auto clear_claims = [claims = View(scratch.blank.claims)](int centre) {
      unroll<5>([&](auto t) { __builtin_memset(&claims[std::int64_t{centre} + grid_step(-2, t - 2)], 0, 8); });
    };
    team.for_lanes(scratch.peaks.size(team),
                   [&](Lanes at) { Lane::each_lane(at.active(), clear_claims, scratch.peaks.load(at).index); });
  }
};

} // namespace

LooseClusters cluster_tiles(Executor& executor, const PadTables& pads, const SlicedSamples& samples,
                            const NoisyPads& noisy, const tpc::ClusterSettings& settings,
                            const std::optional<LabelIndex::Views>& labels) {
  const TileList tiles = list_tiles(executor, samples.slices);
  LooseClusters clusters{.n_time_bins = tiles.n_time_bins};
  const int guess = samples.samples.size() / 4 + 1024; // A cluster usually has about eight samples.
  const auto order =
      executor.upload(std::vector(label_order.begin(), labels ? label_order.end() : label_order.begin()));
  const auto launch = [&](std::array<int, 2> capacities, View<std::int64_t> totals) {
    const int capacity = capacities[0], n_slots = labels ? capacity : 0;
    clusters.packed = executor.allocate<Record<PackedCluster>>(capacity);
    clusters.line = executor.allocate<int>(capacity);
    clusters.time = executor.allocate<int>(capacity);
    clusters.label_ranges = executor.allocate<LabelRange>(n_slots);
    clusters.labels = executor.allocate<std::uint64_t>(
        checked_count(std::int64_t{n_slots} * LabelMerger::slot_size + capacities[1], "cluster labels"));
    const LabelMerger merger{labels.value_or(LabelIndex::Views{}), order.view(),           clusters.labels.view(),
                             n_slots * LabelMerger::slot_size,     clusters.labels.size(), totals + 1};
    executor.for_tiles(tiles.number.size(), TeamSize::block,
                       ClusterTile{samples.samples.views(), samples.slices.views(), tiles.number.view(),
                                   tiles.first_slice.view(), tiles.last_slice.view(), pads.views(), samples.first_cru,
                                   noisy.since.view(), noisy.differ_by_fragment, Fragments(settings),
                                   ClusterRules(settings), totals, capacity, clusters.packed.view(),
                                   clusters.line.view(), clusters.time.view(), labels.has_value(), merger,
                                   clusters.label_ranges.view()});
  };
  const int n = fill_unknown_sizes<2>(executor, {guess, labels ? 2 * guess : 0}, launch)[0];
  clusters.line.shrink_to(n);
  return clusters;
}

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
