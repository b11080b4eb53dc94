#include "tpc/cluster/noisy_pads.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {
namespace {

constexpr int unless_off(int limit) { return limit > 0 ? limit : std::numeric_limits<int>::max(); }

/// A tile is one CRU in one fragment. Counting each pad's samples clears nearly all pads. Only if a
/// suspect is left are the samples laid out in time, one bit each.
struct TestPads {
  static constexpr int max_words = 16000 / 32;

  struct Scratch {
    std::array<int, cells_per_region> n_samples;
    std::array<int, cells_per_region> peak_charge;
    std::array<int, max_words * cells_per_region> busy_bins; ///< By 32 time bins, then cell.
    List<Int, cells_per_region> suspects;
  };

  struct Tile {
    int first_slice, last_slice;
    int first_bin, n_bins;
    int count_limit, run_limit;

    [[nodiscard]] int n_words() const { return (n_bins + 31) / 32; }
  };

  Samples::Views samples;
  Runs::Views slices;
  int n_slices;
  PadTables::Views pads;
  int first_cru, n_fragments;
  Fragments fragments;
  tpc::ClusterSettings settings;
  View<std::uint16_t> noisy_since;

  void operator()(const Team& team, Scratch& scratch, int number) const {
    const int cru = first_cru + number / n_fragments, fragment = number % n_fragments;
    const Tile tile = tile_of(cru, fragment);
    const int fewest = min(tile.count_limit, tile.run_limit);
    std::int64_t n_all = 0;
    for (int slice = tile.first_slice; slice < tile.last_slice && n_all < fewest; ++slice)
      n_all += slices.end[slice] - slices.begin[slice];
    if (n_all < fewest) return;

    const View n_samples(scratch.n_samples);
    team.for_each(cells_per_region, [&](int cell) { n_samples[cell] = 0; });
    slices.for_lanes(team, tile.first_slice, tile.last_slice, [&](Lanes at) {
      Team::add(n_samples, Samples::cell(at.whole().load(samples.signal)), 1, at.active());
    });
    scratch.suspects.clear(team);
    team.for_lanes(cells_per_region, [&](Lanes at) {
      const PadTables::Cell cell{at.load(pads.cells + cru % tpc::n_regions * cells_per_region)};
      scratch.suspects.append(at.index(), cell.is_tested() && at.load(n_samples) >= fewest);
    });
    const int n_suspects = scratch.suspects.size(team);
    if (n_suspects == 0) return;

    const int saturation = unless_off(settings.saturation * Samples::charge_per_adc);
    lay_out(team, scratch, tile, saturation);
    team.for_lanes(n_suspects, [&](Lanes at) {
      const Int cell = scratch.suspects.load(at);
      const Mask is_noisy = at.active() && gather(View(scratch.peak_charge), cell) < saturation &&
                            is_busy(View(scratch.busy_bins), tile, cell);
      Shared::lower_to(noisy_since + (cru - first_cru) * cells_per_region, cell, fragment, is_noisy);
    });
  }

  [[nodiscard]] Tile tile_of(int cru, int fragment) const {
    const int begin = fragments.begin(fragment), end = fragments.begin(fragment + 1);
    return {lower_bound(slices.key, n_slices, Slices::of(Samples::make_stamp(cru, begin))),
            lower_bound(slices.key, n_slices, Slices::of(Samples::make_stamp(cru, end - 1)) + 1),
            begin,
            end - begin,
            unless_off(settings.busy_per_mille * (end - begin) / 1000),
            unless_off(settings.busy_run)};
  }

  void lay_out(const Team& team, Scratch& scratch, const Tile& tile, int saturation) const {
    const View busy_bins(scratch.busy_bins);
    const View peak_charge(scratch.peak_charge);
    team.for_each(tile.n_words() * cells_per_region, [&](int i) { busy_bins[i] = 0; });
    team.for_each(cells_per_region, [&](int cell) { peak_charge[cell] = 0; });
    slices.for_lanes(team, tile.first_slice, tile.last_slice, [&](Lanes at) {
      const Int bin = Samples::time(at.load(samples.stamp)) - tile.first_bin, signal = at.load(samples.signal);
      const Int cell = Samples::cell(signal), charge = Samples::charge(signal);
      const Mask is_busy = bin >= 0 && bin < tile.n_bins && charge > 0;
      Team::set_bits(busy_bins, (bin >> 5) * cells_per_region + cell, Int(1) << (bin & 31), is_busy);
      Team::raise_to(peak_charge, cell, charge, is_busy && charge >= saturation);
    });
  }

  static Mask is_busy(View<const int> busy_bins, const Tile& tile, Int cell) {
    Int n_busy = 0, run = 0, longest_run = 0;
    for (int word = 0; word < tile.n_words(); ++word) {
      const Int bins = gather(busy_bins + word * cells_per_region, cell);
      if (!any(bins != 0)) {
        run = 0;
        continue;
      }
      unroll<32>([&](auto bit) {
        const Int is_set = bins << (31 - bit) >> 31; // -1 or 0.
        n_busy = n_busy - is_set;
        run = (run + 1) & is_set;
        longest_run = max(longest_run, run);
      });
    }
    return n_busy >= tile.count_limit || longest_run >= tile.run_limit;
  }
};

} // namespace

NoisyPads find_noisy_pads(Executor& executor, const PadTables& pads, const SlicedSamples& samples,
                          const tpc::ClusterSettings& settings) {
  const int n_own_crus = samples.end_cru - samples.first_cru;
  NoisyPads noisy{executor.allocate<std::uint16_t>(n_own_crus * cells_per_region),
                  settings.noisy_pad_test == tpc::NoisyPadTest::every_fragment};
  executor.for_lanes(noisy.since.size(), [since = noisy.since.view()](Lanes at) { at.store(since, NoisyPads::never); });
  if (settings.noisy_pad_test == tpc::NoisyPadTest::off) return noisy;

  const Fragments fragments(settings);
  const int n_fragments = noisy.differ_by_fragment ? fragments.count() : 1;
  executor.for_tiles(n_own_crus * n_fragments, TeamSize::block,
                     TestPads{samples.samples.views(), samples.slices.views(), samples.slices.size(), pads.views(),
                              samples.first_cru, n_fragments, fragments, settings, noisy.since.view()});
  return noisy;
}

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
