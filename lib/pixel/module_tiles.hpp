#pragma once

// Pixels regrouped by place, however many runs they came in. A *position* is a pixel's row in that order.

#include "pixel/pixels.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// A tile is a few consecutive *groups*, each the pixels of one place.
class ModuleTiles {
public:
  /// A group has some 30 pixels. A CPU wants its loops longer than that, and a GPU wants many tiles.
  static constexpr int groups_per_tile = Lane::width > 1 ? 32 : 4;

  ModuleTiles(Executor& executor, const Pixels& pixels)
      : runs_(find_runs<false>(executor, pixels.place.view(), pixels.size(), bits_below(pixels.places.none() + 1),
                               [](Int place) { return place; })),
        first_run_(stretches_of(executor, runs_.key)), offsets_(executor.allocate<int>(runs_.size() + 1)),
        n_groups_(first_run_.size() - 1) {
    if (n_groups_ > 0 && executor.read(runs_.key.view() + (runs_.size() - 1)) == pixels.places.none()) --n_groups_;
    executor.for_lanes(runs_.size(), [runs = runs_.views(), counts = offsets_.view()](Lanes at) {
      at.store(counts, at.load(runs.end) - at.load(runs.begin));
    });
    n_positions_ = checked_count(
        scan(executor, offsets_.view(), runs_.size()).value() + std::size_t{list_margin} * (size() + 1), "digis");
  }

  [[nodiscard]] int size() const { return (n_groups_ + groups_per_tile - 1) / groups_per_tile; }
  [[nodiscard]] int n_positions() const { return n_positions_; }

  struct Tile;

  struct Views {
    Runs::Views runs;
    View<const int> first_run, offsets;
    int n_groups;

    [[nodiscard]] Tile operator[](int number) const {
      const int first = number * groups_per_tile;
      return {*this, first, min(first + groups_per_tile, n_groups), (number + 1) * list_margin};
    }
  };

  struct Tile {
    Views all;
    int first_group, end_group;
    int margins; ///< One lies before each tile's positions.
    int first_position = begin(first_group);

    [[nodiscard]] int place(int group) const { return all.runs.key[all.first_run[group]]; }
    [[nodiscard]] int begin(int group) const { return all.offsets[all.first_run[group]] + margins; }
    [[nodiscard]] int begin() const { return first_position; }
    [[nodiscard]] int end() const { return begin(end_group); }

    /// A hint that the tile's rows of a column will be read: its runs lie all over it.
    void prefetch_rows(View<const int> column) const {
      if constexpr (Lane::width > 1) {
        sweep(all.first_run[first_group], all.first_run[end_group], [&](Lanes at) {
          const Int first = at.load(all.runs.begin), last = at.load(all.runs.end);
          for (const Int row : {first, (first + last) >> 1, last}) prefetch(column, row, true);
        });
      }
    }

    /// A phase that calls `body(Lanes row, Lanes position)` for a group's pixels. Whole batches may be stored at
    /// rising positions.
    template <class Body> void for_pixels(const Team& team, int group, const Body& body) const {
      Phase phase = team.phase();
      for (int run = all.first_run[group], last = all.first_run[group + 1]; run < last; ++run) {
        const int first = all.runs.begin[run], shift = all.offsets[run] + margins - first;
        phase.for_lanes(first, all.runs.end[run], [&](Lanes at) { body(at, at.shifted(shift)); });
      }
    }
  };

  [[nodiscard]] Views views() const { return {runs_.views(), first_run_.view(), offsets_.view(), n_groups_}; }

private:
  Runs runs_;
  Buffer<int> first_run_; // Of each group.
  Buffer<int> offsets_;   // Of each run's positions, without the margins.
  int n_groups_, n_positions_ = 0;
};

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
