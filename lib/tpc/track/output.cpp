#include "tpc/track/output.hpp"

#include "tpc/track/direction.hpp"
#include "track/track_writer.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

Trajectory as_reported(Trajectory path, Float z_shift, Mask is_reversible) {
  Float& variance = path.cov(Parameter::q_pt, Parameter::q_pt);
  variance = variance + select(is_reversible, square(reversible_error * path.q_pt), 0.0F);
  path.z = path.z + z_shift;
  return path;
}

struct WriteTrack {
  Context context;
  View<const Record<Fit>> inward, outward;
  View<const Record<TrackState>> first_ends, last_ends;
  View<const std::uint8_t> crosses;
  View<const int> first_entry, first_member;
  float drift, time_offset;
  tpc::Recording recording;

  TrackWriter inner, outer;
  View<float> time0, time_min, time_max, chi2, mass;
  View<std::int8_t> side;
  View<std::uint32_t> n_clusters, n_fitted;
  View<std::uint8_t> is_looper, is_reversible, is_cut;

  [[nodiscard]] Mask may_be_cut(const TrackState& end) const {
    return Mask(context.model.is_continuous) && (may_reach(context, end, recording.since * drift, unseeded_arc) ||
                                                 may_reach(context, end, recording.until * drift, unseeded_arc));
  }

  void operator()(Lanes at) const {
    const Model& model = context.model;
    const auto fit = gather_record<Fit>(inward, at.safe_index());
    const Float sign = select(at.load(crosses) != 0, 0.0F, model.shift_sign(fit.volume));
    // A later collision puts every cluster deeper, and none may lie beyond the electrode or the pads.
    const Float most = square(sign) * (model.drift_length - fit.most_depth);
    const Float least = min(square(sign) * -fit.least_depth, most);
    const Float deeper = clamp(-sign * z_at_beam(fit.path.helix(context.bending())), least, most);
    const auto time_for = [&](Float depth) {
      return model.is_continuous ? (fit.z_shift + (depth - model.drift_length)) / drift - time_offset : Float(0.0F);
    };
    const auto first = gather_record<TrackState>(first_ends, at.safe_index());
    const auto last = gather_record<TrackState>(last_ends, at.safe_index());
    const Float odds = odds_of_direction(context, first, last, at.load(first_entry + 1) - at.load(first_entry));
    const Mask may_be_reversed = abs(odds) < sure_odds;

    inner.store(at, as_reported(fit.path.reversed(), sign * deeper, may_be_reversed));
    outer.store(at, as_reported(gather_record<Fit>(outward, at.safe_index()).path, sign * deeper, may_be_reversed));
    at.store(time0, time_for(deeper));
    at.store(time_min, time_for(least));
    at.store(time_max, time_for(most));
    at.store(chi2, fit.chi2);
    at.store(mass, fit.mass);
    at.store(side, truncate(sign));
    at.store(n_clusters, at.load(first_member + 1) - at.load(first_member));
    at.store(n_fitted, fit.n_hits);
    at.store(is_looper, ones_where(abs(fit.turn) >= 2 * pi));
    at.store(is_reversible, ones_where(may_be_reversed));
    at.store(is_cut, ones_where(may_be_cut(first) || may_be_cut(last)));
  }
};

// In a cluster's uses, a track counts more than all the loopers that it can be on.
constexpr int per_track = 1 << 16;

/// It adds to the clusters' uses, which tell those that are shared.
void output_members(Executor& executor, const Members& members, View<int> uses, tpc::FoundTracks& tracks) {
  const auto clusters = members.cluster.view();
  const int n = members.cluster.size();
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_lanes(n, [=, owners = members.track.view(), is_looper = executor.input(tracks.is_looper)](Lanes at) {
      Scatters<Cells>::add(uses, at.load(clusters), select(gather(is_looper, at.load(owners)) != 0, 1, per_track),
                           at.active());
    });
  });
  const auto out = [&](auto& column) { return executor.output(column, n); };
  executor.for_lanes(n, [=, owners = members.track.view(), track = out(tracks.clusters.track),
                         cluster = out(tracks.clusters.cluster), is_shared = out(tracks.clusters.is_shared)](Lanes at) {
    at.store(track, at.load(owners));
    at.store(cluster, at.load(clusters));
    const Int use = gather(uses, at.load(clusters));
    at.store(is_shared, ones_where(use != 1 && use != per_track));
  });
}

void output_events(Executor& executor, const Hits& hits, const Chains& chains, tpc::Tracks& tracks) {
  executor.for_lanes(chains.size(), [ends = chains.first_ends.view(), events = hits.event_of_volume.view(),
                                     to = executor.output(tracks.event, chains.size())](Lanes at) {
    at.store(to, gather(events, gather_record<TrackState>(ends, at.safe_index()).volume));
  });
}

tpc::Residuals output_residuals(Executor& executor, const Hits& hits, const Chains& chains, const InwardFits& fits) {
  const auto residuals = fits.residuals.view();
  const auto entries = compact(executor, fits.residuals.size(), [residuals](Lanes at) {
    return gather_record<Residual>(residuals, at.safe_index()).variance.y > 0.0F;
  });
  tpc::Residuals table;
  output_rows(executor, table.track, take(executor, chains.chain_of_entry, entries));
  output_rows(executor, table.cluster, take(executor, hits.source, take(executor, chains.hits, entries)));
  const auto out = [&](auto& column) { return executor.output(column, entries.size()); };
  executor.for_lanes(entries.size(), [residuals, entries = entries.view(), dy = out(table.dy), dz = out(table.dz),
                                      sigma_y = out(table.sigma_y), sigma_z = out(table.sigma_z)](Lanes at) {
    const auto residual = gather_record<Residual>(residuals, at.load(entries));
    at.store(dy, residual.distance.y);
    at.store(dz, residual.distance.z);
    at.store(sigma_y, sqrt(residual.variance.y));
    at.store(sigma_z, sqrt(residual.variance.z));
  });
  return table;
}

} // namespace

tpc::FoundTracks output_tracks(Executor& executor, const Context& context, const tpc::Conditions& conditions,
                               tpc::Recording recording, const Hits& hits, const Chains& chains, const Fits& fits,
                               const Members& members, View<int> uses) {
  tpc::FoundTracks tracks;
  const int n = chains.size();
  const auto out = [&](auto& column) { return executor.output(column, n); };
  const WriteTrack write{.context = context,
                         .inward = fits.inward.fits.view(),
                         .outward = fits.outward.fits.view(),
                         .first_ends = chains.first_ends.view(),
                         .last_ends = chains.last_ends.view(),
                         .crosses = chains.crosses.view(),
                         .first_entry = chains.begin.view(),
                         .first_member = members.begin.view(),
                         .drift = conditions.drift_cm_per_bin,
                         .time_offset = conditions.time_offset,
                         .recording = recording,
                         .inner = {executor, tracks, n},
                         .outer = {executor, tracks.outer, n},
                         .time0 = out(tracks.time0),
                         .time_min = out(tracks.time_min),
                         .time_max = out(tracks.time_max),
                         .chi2 = out(tracks.chi2),
                         .mass = out(tracks.mass),
                         .side = out(tracks.side),
                         .n_clusters = out(tracks.n_clusters),
                         .n_fitted = out(tracks.n_fitted),
                         .is_looper = out(tracks.is_looper),
                         .is_reversible = out(tracks.is_reversible),
                         .is_cut = out(tracks.is_cut)};
  executor.for_lanes(n, write, Work::medium);
  output_copy(executor, tracks.dedx, fits.dedx.view(), n);
  if (!context.model.is_continuous) output_events(executor, hits, chains, tracks);
  if (context.settings.residuals) tracks.residuals = output_residuals(executor, hits, chains, fits.inward);
  output_members(executor, members, uses, tracks);
  output_rows(executor, tracks.skipped_clusters, hits.skipped);
  return tracks;
}

tpc::ClusterClasses classify_clusters(Executor& executor, const Buffer<int>& uses) {
  tpc::ClusterClasses classes;
  executor.for_each(uses.size(), [uses = uses.view(), kinds = executor.output(classes.kind, uses.size())](int i) {
    using Kind = tpc::ClusterClass;
    const Kind if_used = uses[i] < per_track ? Kind::looper : Kind::track;
    kinds[i] = uses[i] == 0 ? Kind::unassigned : if_used;
  });
  return classes;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
