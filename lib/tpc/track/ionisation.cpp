#include "tpc/track/ionisation.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

namespace {

// A sample is the top of its float: whole numbers that sort as the charges do, in any unit, in steps of 0.4%.
constexpr int sample_bits = 16, dropped_bits = 31 - sample_bits, left_out = (1 << sample_bits) - 1;

Int sample_of(Float value) { return (bits_of(value) + (1 << (dropped_bits - 1))) >> dropped_bits; }
float value_of(int sample) { return float_of(sample << dropped_bits); }

/// What a track's dE/dx says of its species.
struct Reading {
  Float measured; ///< Over that of minimum ionisation.
  Float per_p2;

  [[nodiscard]] Float expected_for(float mass) const { return relative_ionisation(per_p2 * (mass * mass)); }

  /// A pion's mass, unless a heavier one stands out.
  [[nodiscard]] Float hadron() const {
    constexpr float least_excess = 1.3F; // Over the next lighter one's: some four errors.
    constexpr float slowest = 0.15F;     // GeV/c. Below it, a heavy particle hardly gets through the walls.
    Float best = mass::pion, lighter = expected_for(mass::pion);
    const Mask stands_out = measured > least_excess * lighter && per_p2 < 1 / (slowest * slowest);
    for (const float heavier : {mass::kaon, mass::proton, mass::deuteron}) {
      const Float expected = expected_for(heavier);
      const Mask is_nearer = expected > least_excess * lighter && square(measured) > expected * lighter;
      best = select(stands_out && is_nearer, heavier, best);
      lighter = max(lighter, expected);
    }
    return best;
  }

  /// Where another curve crosses the electron's, that particle is the more common.
  [[nodiscard]] Mask is_electron() const {
    constexpr float widest = 1.25F, head_start = 1.15F;
    const auto factor_off = [&](float mass) {
      const Float ratio = measured / expected_for(mass);
      return max(ratio, 1.0F / ratio);
    };
    const Float own = factor_off(mass::electron);
    Mask is_best = own < widest;
    for (const float other : {mass::muon, mass::pion, mass::kaon, mass::proton})
      is_best = is_best && own * head_start < factor_off(other);
    return is_best;
  }
};

} // namespace

Buffer<float> measure_ionisation(Executor& executor, const Hits& hits, const Chains& chains, const InwardFits& fits) {
  auto result = executor.allocate<float>(chains.size());
  const auto buffer = executor.allocate<int>(chains.hits.size());
  const auto samples = buffer.view();
  executor.for_lanes(buffer.size(), [samples, entries = chains.hits.view(), source = hits.source.view(),
                                     charges = hits.charges, paths = fits.paths.view()](Lanes at) {
    // The most probable charge grows faster than the path, since ever rarer collisions become common.
    const Float cm = to_float(max(at.load(paths), 1)) / InwardFits::units_per_cm;
    const Float value = charges.at(gather(source, at.load(entries))) / (cm * sqrt(sqrt(cm)));
    at.store(samples, select(at.load(paths) > 0 && value > 1e-30F && value < 1e30F, sample_of(value), left_out));
  });

  executor.for_warps(chains.size(),
                     [samples, dedx = result.view(), begin = chains.begin.view()](const Warp& warp, int chain) {
                       const auto n_below = [&](int limit) {
                         int n = 0;
                         warp.for_lanes(begin[chain], begin[chain + 1],
                                        [&](Lanes at) { n += count(at.active() && at.whole().load(samples) < limit); });
                         return warp.tally(n)[1];
                       };
                       const int n_kept = (3 * n_below(left_out) + 4) / 5;
                       int highest = 0; // Of those that are kept, found bit by bit.
                       for (int bit = 1 << (sample_bits - 1); bit > 0; bit /= 2)
                         highest += n_below(highest + bit) < n_kept ? bit : 0;
                       // Summed as whole numbers, which have no order.
                       constexpr int steps = 1 << 16;
                       const float step = value_of(highest) / steps, per_step = 1 / max(step, 1e-36F);
                       std::int64_t shortfall = 0;
                       warp.for_each(begin[chain + 1] - begin[chain], [&](int i) {
                         const int sample = min(samples[begin[chain] + i], highest);
                         shortfall += truncate(fma(value_of(highest) - value_of(sample), per_step, 0.5F));
                       });
                       const std::int64_t sum = std::int64_t{n_kept} * steps - warp.tally(shortfall)[1];
                       warp.once([&] { dedx[chain] = static_cast<float>(sum) * step / to_float(max(n_kept, 1)); });
                     });
  return result;
}

Buffer<float> estimate_masses(Executor& executor, const InwardFits& fits, const Buffer<float>& dedx, float minimum) {
  auto masses = executor.allocate<float>(dedx.size());
  executor.for_lanes(dedx.size(), [minimum, fits = fits.fits.view(), dedx = dedx.view(),
                                   masses = masses.view()](Lanes at) {
    constexpr int fewest_samples = 20;
    const auto fit = gather_record<Fit>(fits, at.safe_index());
    const Reading reading{at.load(dedx) / minimum, square(fit.path.q_pt) / fma(fit.path.tgl, fit.path.tgl, 1.0F)};
    const Mask is_measured = Mask(minimum > 0) && fit.n_hits >= fewest_samples && abs(fit.turn) < pi;
    at.store(masses, select(is_measured, select(reading.is_electron(), mass::electron, reading.hadron()), mass::pion));
  });
  return masses;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
