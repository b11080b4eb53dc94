#include "tpc/track/output.hpp"

#include "tpc/track/direction.hpp"
#include "tpc/track/ionisation.hpp"
#include "track/local_track.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// The columns of `TrackParameters`.
struct ParameterViews {
  View<float> x, alpha, y, z, snp, tgl, q_pt;
  View<TrackCovariance> cov;

  static ParameterViews of(Executor& executor, TrackParameters& table, int n) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {out(table.x),   out(table.alpha), out(table.y),    out(table.z),
            out(table.snp), out(table.tgl),   out(table.q_pt), out(table.cov)};
  }

  void store(Lanes at, Trajectory path, Float z_shift, Mask is_reversible) const {
    Float& variance = path.cov(Parameter::q_pt, Parameter::q_pt);
    variance = variance + select(is_reversible, square(reversible_error * path.q_pt), 0.0F);
    const LocalTrack track = LocalTrack::of(path, 0.0F);
    at.store(x, track.x);
    at.store(alpha, angle_of(track.frame));
    at.store(y, track.y);
    at.store(z, track.z + z_shift);
    at.store(snp, track.snp);
    at.store(tgl, track.tgl);
    at.store(q_pt, track.q_pt);
    scatter(cov, at.index(), track.cov.lower, at.active());
  }
};

struct WriteTrack {
  Context context;
  View<const Record<Fit>> inward, outward;
  View<const Record<TrackState>> first_ends, last_ends;
  View<const std::uint8_t> crosses;
  View<const int> first_entry, first_member;
  float drift, time_offset;
  tpc::Recording recording;

  ParameterViews inner, outer;
  View<float> time0, time_min, time_max, chi2;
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

    inner.store(at, fit.path.reversed(), sign * deeper, may_be_reversed);
    outer.store(at, gather_record<Fit>(outward, at.safe_index()).path, sign * deeper, may_be_reversed);
    at.store(time0, time_for(deeper));
    at.store(time_min, time_for(least));
    at.store(time_max, time_for(most));
    at.store(chi2, fit.chi2);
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

/// Adds to the clusters' uses, and fills in which are shared.
void count_uses(Executor& executor, const Members& members, View<int> uses, tpc::FoundTracks& tracks) {
  const auto clusters = members.cluster.view();
  const int n = members.cluster.size();
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_lanes(n, [=, owners = members.track.view(), is_looper = executor.input(tracks.is_looper)](Lanes at) {
      Scatters<Cells>::add(uses, at.load(clusters), select(gather(is_looper, at.load(owners)) != 0, 1, per_track),
                           at.active());
    });
  });
  executor.for_lanes(n, [=, is_shared = executor.output(tracks.clusters.is_shared, n)](Lanes at) {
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

template <class T> void copy_rows(Executor& executor, const Column<T>& from, View<T> to, std::size_t shift) {
  executor.for_each(static_cast<int>(from.size()), [=, values = executor.input(from)](int i) {
    to[i] = values[i];
    if constexpr (std::same_as<T, std::uint32_t>) to[i] += static_cast<T>(shift);
  });
}

/// Moves one column of all the parts into `all`. If it `names_tracks`, those are counted through the parts.
template <class ColumnOf>
void join_column(Executor& executor, std::vector<tpc::FoundTracks>& parts, tpc::FoundTracks& all, bool names_tracks,
                 const ColumnOf& column_of) {
  std::size_t size = 0, first_track = 0;
  for (auto& part : parts) size += column_of(part).size();
  auto to = executor.output(column_of(all), checked_count(size, "rows"));
  for (auto& part : parts) {
    copy_rows(executor, column_of(part), to, first_track);
    to = to + column_of(part).size();
    if (names_tracks) first_track += part.size();
    column_of(part) = {};
  }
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
                         .inner = ParameterViews::of(executor, tracks, n),
                         .outer = ParameterViews::of(executor, tracks.outer, n),
                         .time0 = out(tracks.time0),
                         .time_min = out(tracks.time_min),
                         .time_max = out(tracks.time_max),
                         .chi2 = out(tracks.chi2),
                         .side = out(tracks.side),
                         .n_clusters = out(tracks.n_clusters),
                         .n_fitted = out(tracks.n_fitted),
                         .is_looper = out(tracks.is_looper),
                         .is_reversible = out(tracks.is_reversible),
                         .is_cut = out(tracks.is_cut)};
  executor.for_lanes(n, write, Work::medium);
  measure_ionisation(executor, hits, chains, fits.inward, out(tracks.dedx));
  if (!context.model.is_continuous) output_events(executor, hits, chains, tracks);
  if (context.settings.residuals) tracks.residuals = output_residuals(executor, hits, chains, fits.inward);
  count_uses(executor, members, uses, tracks);
  output_rows(executor, tracks.clusters.track, members.track);
  output_rows(executor, tracks.clusters.cluster, members.cluster);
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

tpc::FoundTracks joined(Executor& executor, std::vector<tpc::FoundTracks> parts) {
  using Found = tpc::FoundTracks;
  std::erase_if(parts, [](const Found& part) { return part.size() + part.skipped_clusters.size() == 0; });
  if (parts.size() <= 1) return parts.empty() ? Found{} : std::move(parts[0]);
  Found all;
  const auto join_table = [&](const auto& table_of) {
    for_each_column(table_of(all), [&](const auto& info, auto& /*column*/) {
      join_column(executor, parts, all, info.name == "track",
                  [&](Found& part) -> auto& { return table_of(part).*info.member; });
    });
  };
  join_table([](Found& part) -> auto& { return part.clusters; });
  join_table([](Found& part) -> auto& { return part.residuals; });
  join_table([](Found& part) -> auto& { return part.outer; });
  join_table([](Found& part) -> tpc::Tracks& { return part; }); // Last, since the others need the parts' sizes.
  join_column(executor, parts, all, false, [](Found& part) -> auto& { return part.skipped_clusters; });

  const int n_skipped = static_cast<int>(all.skipped_clusters.size());
  auto order = count_to(executor, n_skipped);
  output_rows(
      executor, all.skipped_clusters,
      sort_by(executor, order, 31, [rows = executor.input(all.skipped_clusters)](Int i) { return gather(rows, i); }));
  return all;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
