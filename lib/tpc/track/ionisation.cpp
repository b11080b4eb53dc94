#include "tpc/track/ionisation.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

// The samples are whole numbers, so that their sum has no order.
void measure_ionisation(Executor& executor, const Hits& hits, const Chains& chains, const InwardFits& fits,
                        View<float> dedx) {
  constexpr int sample_bits = 15, left_out = 1 << sample_bits;
  constexpr float samples_per_count = 4;
  const auto buffer = executor.allocate<int>(chains.hits.size());
  const auto samples = buffer.view();
  executor.for_lanes(buffer.size(), [samples, entries = chains.hits.view(), cluster_of = hits.cluster.view(),
                                     q_tot = hits.q_tot, flags = hits.flags, paths = fits.paths.view()](Lanes at) {
    using Flag = tpc::Clusters;
    const Int cluster = gather(cluster_of, at.load(entries)), path = at.load(paths);
    const Mask counts =
        path > 0 && !has_bits(gather(flags, cluster), Flag::at_edge | Flag::split_in_pad | Flag::split_in_time);
    // The most probable charge grows faster than the path, since ever rarer collisions become common.
    const Float cm = to_float(max(path, 1)) / InwardFits::units_per_cm;
    const Float sample = to_float(gather(q_tot, cluster)) * samples_per_count / (cm * sqrt(sqrt(cm)));
    at.store(samples, select(counts, min(rounded(sample), left_out - 1), left_out));
  });

  executor.for_warps(chains.size(), [samples, dedx, begin = chains.begin.view()](const Warp& warp, int chain) {
    const auto n_below = [&](int limit) {
      int n = 0;
      warp.for_lanes(begin[chain], begin[chain + 1],
                     [&](Lanes at) { n += count(at.active() && at.load(samples) < limit); });
      return warp.tally(n)[1];
    };
    const int n_kept = (3 * n_below(left_out) + 4) / 5;
    int highest = 0; // Of those that are kept, found bit by bit.
    for (int bit = left_out / 2; bit > 0; bit /= 2) highest += n_below(highest + bit) < n_kept ? bit : 0;
    std::int64_t shortfall = 0;
    warp.for_each(begin[chain + 1] - begin[chain],
                  [&](int i) { shortfall += max(highest - samples[begin[chain] + i], 0); });
    const std::int64_t sum = std::int64_t{n_kept} * highest - warp.tally(shortfall)[1];
    warp.once(
        [&] { dedx[chain] = static_cast<float>(sum) / (samples_per_count * static_cast<float>(max(n_kept, 1))); });
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
