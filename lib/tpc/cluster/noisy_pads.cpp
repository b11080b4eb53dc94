#include "tpc/cluster/noisy_pads.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

constexpr int never = std::numeric_limits<int>::max();

/// A tile is a CRU. Counting each pad's samples clears nearly all pads. Only if a suspect is left are
/// the samples laid out in time, one bit each.
struct TestPads {
  static constexpr int max_words = 16000 / 32;

  struct Scratch {
    std::array<int, cells_per_region> n_samples;
    std::array<int, cells_per_region> peak_charge;
    std::array<int, max_words * cells_per_region> busy_bins; ///< By 32 time bins, then cell.
    List<Int, cells_per_region> suspects;
  };

  Samples::Views samples;
  Runs::Views slices;
  View<const int> first_slice, last_slice;
  PadTables::Views pads;
  int n_bins;
  int count_limit, run_limit, saturation;
  View<std::uint8_t> is_noisy;

  void operator()(const Team& team, Scratch& scratch, int cru) const {
    const auto verdicts = is_noisy + cru * cells_per_region;
    team.for_each(cells_per_region, [&](int cell) { verdicts[cell] = 0; });
    if (first_slice[cru] == last_slice[cru]) return;

    const View n_samples(scratch.n_samples);
    team.for_each(cells_per_region, [&](int cell) { n_samples[cell] = 0; });
    for_busy_samples(team, cru,
                     [&](Int cell, Int /*time*/, Int /*charge*/, Mask mask) { Team::add(n_samples, cell, 1, mask); });
    scratch.suspects.clear(team);
    team.for_lanes(cells_per_region, [&](Lanes at) {
      const PadTables::Cell cell{at.load(pads.cells + cru % tpc::n_regions * cells_per_region)};
      scratch.suspects.append(at.index(), cell.is_tested() && at.load(n_samples) >= min(count_limit, run_limit));
    });
    const int n_suspects = scratch.suspects.size(team);
    if (n_suspects == 0) return;

    const View busy_bins(scratch.busy_bins);
    const View peak_charge(scratch.peak_charge);
    team.for_each(n_words() * cells_per_region, [&](int i) { busy_bins[i] = 0; });
    team.for_each(cells_per_region, [&](int cell) { peak_charge[cell] = 0; });
    for_busy_samples(team, cru, [&](Int cell, Int time, Int charge, Mask mask) {
      Team::set_bits(busy_bins, (time >> 5) * cells_per_region + cell, Int(1) << (time & 31), mask);
      Team::raise_to(peak_charge, cell, charge, mask && charge >= saturation);
    });
    team.for_lanes(n_suspects, [&](Lanes at) {
      const Int cell = scratch.suspects.load(at);
      scatter(verdicts, cell, 1, at.active() && gather(peak_charge, cell) < saturation && is_busy(busy_bins, cell));
    });
  }

  [[nodiscard]] int n_words() const { return (n_bins + 31) / 32; }

  template <class Body> void for_busy_samples(const Team& team, int cru, const Body& body) const {
    slices.for_lanes(team, first_slice[cru], last_slice[cru], [&](Lanes at) {
      const Int time = Samples::time(at.load(samples.stamp)), signal = at.load(samples.signal);
      body(Samples::cell(signal), time, Samples::charge(signal), time < n_bins && Samples::charge(signal) > 0);
    });
  }

  [[nodiscard]] Mask is_busy(View<const int> busy_bins, Int cell) const {
    Int n_busy = 0, run = 0, longest_run = 0;
    for (int word = 0; word < n_words(); ++word) {
      const Int bins = gather(busy_bins + word * cells_per_region, cell);
      for (int bit = 0; bit < 32; ++bit) {
        const Int is_set = field(bins, bit, 1);
        n_busy = n_busy + is_set;
        run = (run + 1) & -is_set;
        longest_run = max(longest_run, run);
      }
    }
    return n_busy >= count_limit || longest_run >= run_limit;
  }
};

} // namespace

Buffer<std::uint8_t> find_noisy_pads(Executor& executor, const PadTables& pads, const Samples& samples,
                                     const Runs& slices, const tpc::ClusterSettings& settings) {
  const int n_bins = settings.fragment_length - halo_bins;
  const auto first_slice = executor.allocate<int>(n_crus);
  const auto last_slice = executor.allocate<int>(n_crus);
  executor.for_lanes(n_crus, [=, keys = slices.key.view(), n = slices.size(), first = first_slice.view(),
                              last = last_slice.view()](Lanes at) {
    const Int start = at.index() << Samples::time_bits;
    at.store(first, lower_bound(keys, n, Slices::of(start)));
    at.store(last, lower_bound(keys, n, Slices::of(start + (n_bins - 1)) + 1));
  });

  const auto unless_off = [](int limit) { return limit > 0 ? limit : never; };
  auto is_noisy = executor.allocate<std::uint8_t>(n_crus * cells_per_region);
  executor.for_tiles(n_crus, TestPads{.samples = samples.views(),
                                      .slices = slices.views(),
                                      .first_slice = first_slice.view(),
                                      .last_slice = last_slice.view(),
                                      .pads = pads.views(),
                                      .n_bins = n_bins,
                                      .count_limit = unless_off(settings.busy_per_mille * n_bins / 1000),
                                      .run_limit = unless_off(settings.busy_run),
                                      .saturation = unless_off(settings.saturation * Samples::charge_per_adc),
                                      .is_noisy = is_noisy.view()});
  return is_noisy;
}

} // namespace driftlane::DRIFTLANE_BACK_END
