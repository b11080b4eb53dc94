#include "tpc/track/refit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr int hits_to_vouch = 6, hits_to_predict = 10;

/// For each chain: how many intervals it may have. That is one for each entry, or none.
Buffer<int> count_intervals(Executor& executor, const Context& context, const Chains& chains) {
  auto counts = executor.allocate<int>(chains.size() + 1);
  executor.for_lanes(chains.size(), [bending = context.bending(), widest_radius = context.settings.attach_radius_cm,
                                     ends = chains.last_ends.view(), begin = chains.begin.view(),
                                     counts = counts.view()](Lanes at) {
    const Float curvature = bending * gather_record<TrackState>(ends, at.safe_index()).path.q_pt;
    at.store(counts, select(abs(curvature) > 1 / widest_radius, at.load(begin + 1) - at.load(begin), 0));
  });
  return counts;
}

Mask has_room_before(const Entry& entry, const Fit& fit, const Encounter& at) {
  constexpr float least_room = 1.4F; // In pitches: any less leaves none for a further cluster.
  return entry.n_before > 0 && at.arc > 0.0F &&
         square(at.arc) * fma(fit.path.tgl, fit.path.tgl, 1.0F) > square(least_room * at.pitch);
}

Interval interval_to(const Entry& entry, const Fit& fit, const Encounter& at, float bending) {
  constexpr float most_variance = 0.5F; // cm^2
  Helix helix = fit.path.helix(bending);
  helix.position = helix.position - (at.place.xy - at.hit.position);
  helix.z = helix.z - (at.place.z - at.hit.z);
  return {helix,
          at.arc,
          {min(abs(fit.path.cov(0, 0)), most_variance), min(abs(fit.path.cov(1, 1)), most_variance)},
          fit.volume,
          fit.sector,
          entry.index};
}

/// `next_interval` is negative for a chain that has none.
void run_outwards(Executor& executor, const Context& context, const Chains& chains, const Buffer<int>& chosen,
                  const Buffer<float>& masses, const Buffer<int>& next_interval, const OutwardFits& result) {
  const auto start = [context, ends = chains.first_ends.view(), shifts = chains.z_shifts.view(),
                      masses = masses.view()](Int chain) {
    const Float z_shift = gather(shifts, chain);
    return Fit::at(context.model, context.corrected(gather_record<TrackState>(ends, chain), z_shift), z_shift,
                   gather(masses, chain));
  };
  const auto note = [gate = context.settings.chi2_gate, bending = context.bending(), next = next_interval.view(),
                     is_suspect = result.is_suspect.view(), intervals = result.intervals.records.view(),
                     n_pieces = result.intervals.n_pieces.view()](const Entry& entry, const Fit& fit,
                                                                  const Encounter& at) {
    const Mask is_vouched_for = entry.n_before >= hits_to_vouch && at.chi2 < gate;
    scatter(is_suspect, entry.index, ones_where(!is_vouched_for), entry.exists);
    const Int interval = gather(next, entry.chain);
    if (const Mask is_kept = entry.exists && interval >= 0 && has_room_before(entry, fit, at); any(is_kept)) {
      scatter_record(intervals, interval, interval_to(entry, fit, at, bending), is_kept);
      Lane::each_lane(
          is_kept, [&](int chain, int own, int n) { next[chain] = own + 1, n_pieces[own] = n; }, entry.chain, interval,
          Intervals::pieces_of(at.arc));
    }
    return Mask(true);
  };
  fit_chains(executor, {context, 1}, chains, chosen, start, note, result.fits.view());
}

void run_inwards(Executor& executor, const Context& context, const Chains& chains, const Buffer<int>& chosen,
                 const OutwardFits& outward, const InwardFits& result) {
  const auto start = [model = context.model, fits = outward.fits.view()](Int chain) {
    const auto fit = gather_record<Fit>(fits, chain);
    return Fit::at(model, fit.state(model), fit.z_shift, fit.mass);
  };
  const auto judge = [gate = context.settings.chi2_gate, is_suspect = outward.is_suspect.view(),
                      paths = result.paths.view(), keeps_residuals = context.settings.residuals,
                      residuals = result.residuals.view()](const Entry& entry, const Fit& fit, const Encounter& at) {
    Mask is_outlier = entry.exists && at.chi2 > gate;
    if (any(is_outlier)) is_outlier = is_outlier && gather(is_suspect, entry.index, is_outlier) != 0;
    // Beyond 60 degrees a row may hold several clusters, and the path in each is unknown.
    const Float path = at.pad_length * sqrt(fma(fit.path.tgl, fit.path.tgl, 1.0F)) / at.cosine;
    const Int known_path = select(at.cosine > 0.5F, to_int(path * InwardFits::units_per_cm), InwardFits::unknown_path);
    scatter(paths, entry.index, select(is_outlier, InwardFits::outlier, max(known_path, 0)), entry.exists);
    if (keeps_residuals) {
      const Across variance{at.variance.y + abs(fit.path.cov(0, 0)), at.variance.z + abs(fit.path.cov(1, 1))};
      // This fit flies backwards, so its left is the particle's right.
      const Residual residual{{-at.residual.y, at.residual.z},
                              variance * select(entry.n_before >= hits_to_predict, 1.0F, 0.0F)};
      scatter_record(residuals, entry.index, residual, entry.exists);
    }
    return !is_outlier;
  };
  fit_chains(executor, {context, -1}, chains, chosen, start, judge, result.fits.view());
}

} // namespace

OutwardFits fit_outwards(Executor& executor, const Context& context, const Chains& chains) {
  const auto first_interval = count_intervals(executor, context, chains);
  const Count n_intervals = scan(executor, first_interval.view(), chains.size(), chains.hits.size());
  const auto next_interval = executor.allocate<int>(chains.size());
  const auto masses = executor.allocate<float>(chains.size());
  executor.for_lanes(chains.size(),
                     [first = first_interval.view(), next = next_interval.view(), masses = masses.view()](Lanes at) {
                       at.store(next, select(at.load(first) < at.load(first + 1), at.load(first), -1));
                       at.store(masses, mass::pion);
                     });
  OutwardFits result{executor.allocate<Record<Fit>>(chains.size()),
                     executor.allocate<std::uint8_t>(chains.hits.size()),
                     {executor.allocate<Record<Interval>>(n_intervals), executor.filled(n_intervals + 1, 0)}};
  const auto with_hits = compact(
      executor, chains.size(), [begin = chains.begin.view()](Lanes at) { return at.load(begin) < at.load(begin + 1); });
  run_outwards(executor, context, chains, with_hits, masses, next_interval, result);
  return result;
}

InwardFits fit_inwards(Executor& executor, const Context& context, const Chains& chains, const OutwardFits& outward) {
  InwardFits result{executor.allocate<Record<Fit>>(chains.size()), executor.allocate<int>(chains.hits.size()),
                    executor.allocate<Record<Residual>>(context.settings.residuals ? chains.hits.size() : 0)};
  run_inwards(executor, context, chains, count_to(executor, chains.size()), outward, result);
  return result;
}

void refit_with_masses(Executor& executor, const Context& context, const Chains& chains, const Buffer<float>& masses,
                       const OutwardFits& outward, const InwardFits& inward) {
  const auto others =
      compact(executor, chains.size(), [masses = masses.view()](Lanes at) { return at.load(masses) != mass::pion; });
  run_outwards(executor, context, chains, others, masses, executor.filled(chains.size(), -1), outward);
  run_inwards(executor, context, chains, others, outward, inward);
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
