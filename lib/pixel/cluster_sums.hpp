#pragma once

// From a tile's labelled pixels to the sums over its clusters.

#include "pixel/clusters.hpp"
#include "pixel/module_tiles.hpp"

#include <limits>

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// One tile's. Its labels count from its first position.
struct Summation {
  ModuleTiles::Tile tile;
  Pixels::Views pixels;
  View<const ModuleLimits> limits;
  // By position.
  View<int> spots, places;
  View<int> charges; ///< Its own in the low half, and what it adds to an edge in the high one.
  View<int> labels;  ///< Minus the label, less 1; while clusters are being found, the parent.
  // By label.
  View<int> charge, place, kept;
  View<Quad> bounds, edge_charges;
  // The results.
  View<Record<PixelCluster>> records;
  View<int> n_records, first_record, n_kept; ///< Of all tiles; of this one.

  /// Moves a batch of pixels to their positions, and gives their spots.
  [[nodiscard]] Spot fetch(Lanes row, Lanes position, int pixmx) const {
    const Int spot = row.whole().load(pixels.spot), own = row.whole().load(pixels.charge);
    position.whole().store(spots, spot);
    position.whole().store(charges, min(own, pixmx) << 16 | own);
    return {spot};
  }

  [[nodiscard]] Int label_of(Lanes at) const { return select(at.active(), -1 - at.whole().load(labels), tile.begin()); }

  /// Sums the clusters, and keeps those labels that `is_hit(Lanes)`. It gives the end of their list in `kept`.
  template <class Predicate> [[nodiscard]] int finish(const Warp& warp, int end_label, const Predicate& is_hit) const {
    const int begin = tile.begin();
    sum(warp, begin, tile.end(), end_label);
    const int end = warp.list(begin, end_label, begin, is_hit,
                              [&](const Slots& slots, Lanes at) { slots.store(kept, at.index()); });
    warp.once([&] {
      n_kept[0] = end - begin;
      first_record[0] = SharedCells::add(n_records[0], end - begin);
    });
    warp.for_lanes(end - begin, [*this, begin, own = records + first_record[0]](Lanes at) {
      const auto copy = [&](int i, int label) {
        const Quad lines = bounds[label], edges = edge_charges[label];
        const std::array rest{charge[label], place[label]};
        __builtin_memcpy(own[i].data(), &lines, sizeof lines);
        __builtin_memcpy(&own[i][4], &edges, sizeof edges);
        __builtin_memcpy(&own[i][8], &rest, sizeof rest);
      };
      Lane::each_lane(at.active(), copy, at.index(), at.whole().load(kept + begin));
    });
    return end;
  }

  void sum(const Team& team, int begin, int end, int end_label) const {
    const auto fill = [&](View<Quad> quads, int value) {
      team.for_lanes(4 * (end_label - begin),
                     [&, to = View(quads[begin].data())](Lanes at) { at.whole().store(to, value); });
    };
    fill(bounds, std::numeric_limits<int>::min());
    fill(edge_charges, 0);
    team.for_lanes(begin, end_label, [&](Lanes at) { at.whole().store(charge, 0); });

    const auto lines_of = [&](Lanes at) {
      const Spot spot{at.whole().load(spots)};
      return std::array{-spot.row(), spot.row(), -spot.column(), spot.column()};
    };
    team.for_many_lanes(begin, end,
                        [&](Lanes at) { Team::raise_all(bounds, label_of(at), lines_of(at), at.active()); });
    team.for_many_lanes(begin, end, [&](Lanes at) {
      const Int label = label_of(at), both = at.whole().load(charges);
      const auto lines = lines_of(at), outermost = gather(bounds, label);
      std::array<Int, 4> on_edges;
      unroll<4>([&](auto i) { on_edges[i] = select(lines[i] == outermost[i], field(both, 16, 16), 0); });
      Team::add_all(edge_charges, label, on_edges, at.active());
      Team::add(charge, label, field(both, 0, 16), at.active());
      // A whole module at the largest charge would wrap the sum, so it stops growing far above any real one.
      if (end - begin > 1 << 14) Team::lower_to(charge, label, 1 << 30, at.active());
    });
  }
};

/// The memory of all tiles.
class Summations {
  static constexpr int words_per_position = 15;
  /// A tile of so many positions, with its margin, works in its team's scratch memory, which stays in the cache.
  static constexpr int small_tile = Lane::width > 1 ? 8192 + 16 : 512;

public:
  static constexpr int scratch_words = words_per_position * small_tile;

  Summations(Executor& executor, const Pixels& pixels, View<const ModuleLimits> limits)
      : tiles_(executor, pixels), large_(executor.allocate<std::array<int, words_per_position>>(tiles_.n_positions())),
        records_(executor.allocate<Record<PixelCluster>>(pixels.size())), n_records_(executor.filled(1, 0)),
        first_record_(executor.allocate<int>(size())), first_kept_(executor.allocate<int>(size() + 1)),
        views_{tiles_.views(),       pixels.views(),    limits, large_.view(), records_.view(), n_records_.view(),
               first_record_.view(), first_kept_.view()} {}

  [[nodiscard]] int size() const { return tiles_.size(); }

  struct Views {
    ModuleTiles::Views tiles;
    Pixels::Views pixels;
    View<const ModuleLimits> limits;
    View<std::array<int, words_per_position>> large;
    View<Record<PixelCluster>> records;
    View<int> n_records, first_record, n_kept;

    [[nodiscard]] Summation open(int number, View<int> scratch) const {
      const ModuleTiles::Tile tile = tiles[number];
      tile.prefetch_rows(pixels.spot);
      tile.prefetch_rows(pixels.charge);
      const std::int64_t begin = tile.begin(), size = tile.end() - begin + list_margin;
      const View<int> memory = size <= small_tile ? scratch : View(large[begin].data());
      const auto ints = [&](int column) { return memory + (column * size - begin); };
      const auto quads = [&](int column) { return View(reinterpret_cast<Quad*>(&memory[column * size])) + -begin; };
      return {tile,           pixels,   limits,   ints(8),   ints(9),
              ints(10),       ints(11), ints(12), ints(13),  ints(14),
              quads(0),       quads(4), records,  n_records, first_record + number,
              n_kept + number};
    }
  };

  [[nodiscard]] const Views& views() const { return views_; }

  /// Once every tile has finished.
  [[nodiscard]] PixelClusters clusters(Executor& executor) && {
    auto order = executor.allocate<int>(scan(executor, first_kept_.view(), size()));
    executor.for_warps(size(), [first = first_record_.view(), offsets = first_kept_.view(),
                                to = order.view()](const Team& team, int tile) {
      team.for_lanes(offsets[tile], offsets[tile + 1],
                     [&](Lanes at) { at.store(to, at.index() + (first[tile] - offsets[tile])); });
    });
    return {std::move(records_), std::move(order)};
  }

private:
  ModuleTiles tiles_;
  Buffer<std::array<int, words_per_position>> large_; // Only large tiles touch it.
  Buffer<Record<PixelCluster>> records_;
  Buffer<int> n_records_, first_record_, first_kept_;
  Views views_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
