#pragma once

#include "tpc/cluster/rules.hpp"
#include "tpc/cluster/slices.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {

/// A tile's grid has a line of cells for each time bin, halos included.
inline constexpr int grid_bins = tile_bins + 2 * halo_bins;
inline constexpr int grid_size = grid_bins * cells_per_region + 16; // Windows are read and written in whole words.

/// A place in the grid. Lists of them drive every phase, so the time follows the samples, not the area.
struct Spot {
  Int index;

  static Spot at(Int bin, Int cell) { return {bin * cells_per_region + cell}; }
  [[nodiscard]] Int bin() const { return quotient<cells_per_region>(index); }
  [[nodiscard]] Int cell() const { return index - bin() * cells_per_region; }
  [[nodiscard]] Mask is_in_bins(int begin, int end) const {
    return index >= begin * cells_per_region && index < end * cells_per_region;
  }
  /// Lanes that are not chosen get a place around which any window can be read.
  [[nodiscard]] Spot or_safe(Mask mask) const { return {select(mask, index, halo_bins * cells_per_region + row_gap)}; }
};

/// The step in the grid that an offset is.
constexpr int grid_step(int dp, int dt) { return dt * cells_per_region + dp; }

template <int Pads, int Bins, class T> Window<Pads, Bins> window_at(View<T> grid, const Spot& centre) {
  constexpr int n = 2 * Pads + 1;
  const Int corner = centre.index + grid_step(-Pads, -Bins);
  Window<Pads, Bins> window;
  unroll<2 * Bins + 1>([&](auto t) {
    const auto row = gather_row<std::bit_ceil(unsigned{n})>(grid + grid_step(0, t), corner);
    unroll<n>([&](auto p) { window.values[t][p] = row[p]; });
  });
  return window;
}

/// A tile's samples, out of their many runs and side by side, so that the phases run on full batches.
/// A tile that has more than fit here is gone through in batches.
class SampleList {
public:
  static constexpr int capacity = 1 << 16;

  struct Source {
    Samples::Views samples;
    Runs::Views slices;
    int first_slice, last_slice;
    int first_bin; ///< The time of the grid's first bin.
  };

  /// Gives the tile's number of samples.
  int start(const Team& team, const Source& source) { return list(team, source, 0); }

  /// Calls `body(size)` with each batch in the list.
  template <class Body> void for_batches(const Team& team, const Source& source, int n_samples, const Body& body) {
    for (int first = 0; first < n_samples; first += min(capacity, n_samples - first)) {
      if (n_samples > capacity) list(team, source, first);
      body(min(capacity, n_samples - first));
    }
  }

  // Idle lanes read what an earlier tile left.
  [[nodiscard]] Spot spot(Lanes at) { return {at.whole().load(View(spots_))}; }
  [[nodiscard]] Int charge(Lanes at) { return at.whole().load(View(charges_)); }
  [[nodiscard]] Int sample(Lanes at) { return at.whole().load(View(samples_)); }

private:
  int list(const Team& team, const Source& source, int first) {
    Phase phase = team.phase();
    int n = 0;
    for (int slice = source.first_slice; slice < source.last_slice; ++slice) {
      const int begin = source.slices.begin[slice], size = source.slices.end[slice] - begin;
      const int skipped = max(first - n, 0), taken = min(size, first - n + capacity);
      const int shift = n - first - begin;
      n += size;
      if (skipped >= taken) continue;
      // Whole batches: the next run overwrites what the idle lanes store.
      phase.for_lanes(begin + skipped, begin + taken, [&](Lanes some) {
        const Lanes from = some.whole(), to = from.shifted(shift);
        const Int signal = from.load(source.samples.signal);
        to.store(
            View(spots_),
            Spot::at(Samples::time(from.load(source.samples.stamp)) - source.first_bin, Samples::cell(signal)).index);
        to.store(View(charges_), Samples::charge(signal));
        to.store(View(samples_), from.index());
      });
    }
    return n;
  }

  std::array<int, capacity + list_margin> spots_, charges_, samples_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
