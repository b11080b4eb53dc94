#include "pixel/clusters.hpp"

#include "core/components.hpp"
#include "pixel/cluster_sums.hpp"

#include <limits>

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

/// Labels a tile's modules one by one, through a map from each pixel of a module to its position. The map is never
/// cleared: what other modules left in it is outside this one's range of positions.
struct LabelTile {
  static constexpr int repeated = -1;

  Summations::Views summations;
  int stride;     ///< Of the map, which has a border all round.
  int spare_cell; ///< Beyond that, for idle lanes.
  bool drops_repeats;
  View<std::int32_t> numbers; ///< Null if they are not wanted.

  /// In whole cache lines, with the rows that an idle lane reads.
  [[nodiscard]] int map_size() const { return (spare_cell + 2 * stride + 4 + 15) / 16 * 16; }

  /// The cell one row and one column below the pixel's.
  [[nodiscard]] Int corner_of(const Spot& spot, Lanes at) const {
    return select(at.active(), spot.row() * stride + spot.column(), spare_cell);
  }

  void operator()(const Warp& warp, View<int> map, int number) const {
    const Summation to = summations.open(number, map + map_size());
    const ModuleTiles::Tile& tile = to.tile;
    const View<int> centres = map + stride + 1;
    for (int group = tile.first_group; group < tile.end_group; ++group) {
      const int place = tile.place(group), pixmx = to.limits[to.pixels.places.module(place)][most_per_pixel];
      const int begin = tile.begin(group), end = tile.begin(group + 1);
      tile.for_pixels(warp, group, [&](Lanes row, Lanes at) {
        // Of a repeated pixel, any one copy stays.
        int position = at.first();
        Lane::each_lane(true, [&](int cell) { centres[cell] = position++; }, corner_of(to.fetch(row, at, pixmx), at));
        prepare_link(to.labels, at);
        at.whole().store(to.places, place);
      });
      if (drops_repeats) {
        warp.for_lanes(begin, end, [&](Lanes at) {
          const Int cell = corner_of({at.whole().load(to.spots)}, at);
          const Mask is_repeat = at.active() && gather(centres, cell) != at.index();
          if (any(is_repeat)) scatter(centres, cell, repeated, is_repeat);
        });
      }
      int n_with_repeats = 0;
      warp.for_lanes(begin, end, [&](Lanes at) { n_with_repeats += join_neighbours(to, map, begin, at) ? 1 : 0; });
      if (warp.tally(n_with_repeats)[1] > 0)
        warp.for_lanes(begin, end, [&](Lanes at) { settle_repeats(to, centres, at); });
    }

    // A cluster's root is its earliest pixel.
    const int end_label = warp.list(
        tile.begin(), tile.end(), tile.begin(), [&](Lanes at) { return at.whole().load(to.labels) == at.index(); },
        [&](const Slots& slots, Lanes at) {
          slots.store(to.kept, at.index());
          slots.store(to.place, at.whole().load(to.places));
        });
    warp.for_lanes(tile.begin(), end_label,
                   [&](Lanes at) { scatter(to.labels, at.whole().load(to.kept), -1 - at.index(), at.active()); });
    spread_labels(warp, to.labels, tile.begin(), tile.end());

    const int end_kept = to.finish(warp, end_label, [&](Lanes at) {
      const Int module = to.pixels.places.module(at.whole().load(to.place));
      return at.whole().load(to.charge) >= gather(to.limits, module, at.active())[least_charge];
    });
    if (numbers.data() != nullptr) number_pixels(warp, to, end_label, end_kept);
  }

  /// Gives each pixel its cluster's number in its place, or takes its place away.
  void number_pixels(const Warp& warp, const Summation& to, int end_label, int end_kept) const {
    const ModuleTiles::Tile& tile = to.tile;
    const View<int> hit_of_label = to.charge, place_of_hit = to.places;
    warp.for_lanes(tile.begin(), end_label, [&](Lanes at) { at.store(hit_of_label, -1); });
    warp.for_lanes(tile.begin(), end_kept, [&](Lanes at) {
      scatter(hit_of_label, at.load(to.kept), at.index() - tile.begin(), at.active());
      at.store(place_of_hit, gather(to.place, select(at.active(), at.load(to.kept), tile.begin())));
    });
    for (int group = tile.first_group; group < tile.end_group; ++group) {
      const int first = lower_bound(place_of_hit + tile.begin(), end_kept - tile.begin(), tile.place(group));
      tile.for_pixels(warp, group, [&](Lanes row, Lanes at) {
        const Int hit = gather(hit_of_label, to.label_of(at));
        row.store(numbers, select(hit < 0, -1, hit - first));
        scatter(to.pixels.place, row.index(), to.pixels.places.none(), at.active() && hit < 0);
      });
    }
  }

  /// Each pixel joins its earlier neighbours. Those that touch each other are joined already, so one will do for each
  /// stretch of them around the ring; it is rare that there are two. It tells whether any pixel is repeated.
  [[nodiscard]] bool join_neighbours(const Summation& to, View<int> map, int begin, Lanes at) const {
    const Int corner = corner_of({at.whole().load(to.spots)}, at);
    const auto below = gather_row<4>(map, corner), level = gather_row<4>(map + stride, corner),
               above = gather_row<4>(map + 2 * stride, corner);
    // Shifted so that `begin` is the lowest int, any cell but an earlier pixel of this module is at least `own`.
    const int shift = std::numeric_limits<int>::max() - (begin - 1);
    const Int own = at.index() + shift;
    const auto earlier = [&](Int cell) { return min(cell + shift, own); };
    const std::array sides{earlier(below[1]), earlier(level[2]), earlier(above[1]), earlier(level[0])};
    const std::array corners{below[0], below[2], above[2], above[0]}; // Each comes before its side.
    std::array<Int, 4> starts;
    unroll<4>([&](auto i) { starts[i] = select(sides[(i + 3) % 4] == own, min(corners[i] + shift, sides[i]), own); });
    Int lowest = min(min(starts[0], starts[1]), min(starts[2], starts[3]));
    lowest = select(lowest == own, sides[0], lowest); // A closed ring has no start.

    const Mask is_repeat = at.active() && level[1] != at.index(), is_dropped = is_repeat && Mask(drops_repeats);
    link(to.labels, at, select(is_dropped, own, lowest) - shift);
    const auto has = [&](int i) { return starts[i] < own; };
    const Mask has_more = (has(0) && has(1)) || (has(2) && has(3)) || ((has(0) || has(1)) && (has(2) || has(3)));
    if (const Mask goes_on = at.active() && has_more; any(goes_on)) {
      unroll<4>([&](auto i) {
        unite(to.labels, at.index(), starts[i] - shift, goes_on && !is_dropped && has(i) && starts[i] != lowest);
      });
    }
    return any(is_repeat);
  }

  /// The copies join the one in the map. Or else each is alone and without charge, and so fails every cut.
  void settle_repeats(const Summation& to, View<int> centres, Lanes at) const {
    const Int in_map = gather(centres, corner_of({at.whole().load(to.spots)}, at));
    const Mask is_repeat = at.active() && in_map != at.index();
    if (drops_repeats) {
      scatter(to.charges, at.index(), 0, is_repeat);
    } else {
      unite(to.labels, at.index(), in_map, is_repeat);
    }
  }
};

struct SumTile {
  Summations::Views summations;
  View<const std::int32_t> numbers;
  View<int> first_stray; ///< The row of a number that is too large.

  void operator()(const Warp& warp, View<int> scratch, int number) const {
    const Summation to = summations.open(number, scratch);
    const ModuleTiles::Tile& tile = to.tile;
    int end_label = tile.begin();
    for (int group = tile.first_group; group < tile.end_group; ++group) {
      const int place = tile.place(group), pixmx = to.limits[to.pixels.places.module(place)][most_per_pixel];
      const int size = tile.begin(group + 1) - tile.begin(group);
      Int highest = 0;
      tile.for_pixels(warp, group, [&](Lanes row, Lanes at) {
        const Int own = row.load(numbers);
        if (any(own >= size)) Shared::lower_to(first_stray, 0, row.index(), own >= size);
        highest = max(highest, own);
        std::ignore = to.fetch(row, at, pixmx);
        at.whole().store(to.labels, -1 - (end_label + min(own, size - 1)));
      });
      const int n = min(warp.highest(highest), size - 1) + 1;
      warp.for_lanes(end_label, end_label + n, [&](Lanes at) { at.whole().store(to.place, place); });
      end_label += n;
    }
    std::ignore = to.finish(warp, end_label, [&](Lanes at) {
      return gather(to.bounds, select(at.active(), at.index(), tile.begin()))[1] >= 0;
    });
  }
};

} // namespace

PixelClusters find_clusters(Executor& executor, const Pixels& pixels, const pixel::Topology& topology,
                            View<const ModuleLimits> limits, bool drops_repeats, Column<std::int32_t>* column) {
  Summations summations(executor, pixels, limits);
  View<std::int32_t> numbers;
  if (column != nullptr) {
    numbers = executor.output(*column, pixels.size());
    executor.for_lanes(pixels.size(), [numbers](Lanes at) { at.store(numbers, -1); });
  }
  const int stride = topology.n_cols + 2, spare_cell = (topology.n_rows + 2) * stride;
  const LabelTile kernel{summations.views(), stride, spare_cell, drops_repeats, numbers};
  executor.for_warps(summations.size(), {kernel.map_size(), Summations::scratch_words}, kernel);
  return std::move(summations).clusters(executor);
}

PixelClusters sum_clusters(Executor& executor, const Pixels& pixels, View<const std::int32_t> numbers,
                           View<const ModuleLimits> limits) {
  Summations summations(executor, pixels, limits);
  const auto first_stray = executor.filled(1, pixels.size());
  executor.for_warps(summations.size(), {0, Summations::scratch_words},
                     SumTile{summations.views(), numbers, first_stray.view()});
  if (const int row = executor.read(first_stray.view()); row < pixels.size()) {
    throw InputError("digis row " + std::to_string(row) + " has cluster " +
                     std::to_string(executor.read(numbers + row)) +
                     ", but its module has too few pixels for that; number the clusters from 0 in each module");
  }
  return std::move(summations).clusters(executor);
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
