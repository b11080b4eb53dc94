#include "stages.hpp"
#include "tpc/track/bridges.hpp"
#include "tpc/track/ionisation.hpp"
#include "tpc/track/leaps.hpp"
#include "tpc/track/rounds.hpp"
#include "tpc/track/truth.hpp"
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

  void store(Lanes at, const Trajectory& path, Float z_shift) const {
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
  View<const Record<Fit>> inward, outward;
  View<const std::uint8_t> crosses;
  View<const int> begin;
  float bending, drift, time_offset;

  ParameterViews inner, outer;
  View<float> time0, time_min, time_max, chi2;
  View<std::int8_t> side;
  View<std::uint32_t> n_clusters, n_fitted;
  View<std::uint8_t> is_looper;

  void operator()(Lanes at) const {
    const auto fit = gather_record<Fit>(inward, at.safe_index());
    const Float sign = select(at.load(crosses) != 0, 0.0F, side_of(fit.sector));
    // A later collision puts every cluster deeper, and none may lie beyond the electrode or the pads.
    const Float most = square(sign) * (tpc::drift_length - fit.most_depth);
    const Float least = min(square(sign) * -fit.least_depth, most);
    const Float deeper = clamp(-sign * z_at_beam(fit.path.helix(bending)), least, most);
    const auto time_for = [&](Float depth) {
      return (fit.z_shift + (depth - tpc::drift_length)) / drift - time_offset;
    };

    inner.store(at, fit.path.reversed(), sign * deeper);
    outer.store(at, gather_record<Fit>(outward, at.safe_index()).path, sign * deeper);
    at.store(time0, time_for(deeper));
    at.store(time_min, time_for(least));
    at.store(time_max, time_for(most));
    at.store(chi2, fit.chi2);
    at.store(side, truncate(sign));
    at.store(n_clusters, at.load(begin + 1) - at.load(begin));
    at.store(n_fitted, fit.n_hits);
    at.store(is_looper, ones_where(abs(fit.turn) >= 2 * pi));
  }
};

/// Fills in which clusters are shared, and every cluster's class.
void classify_clusters(Executor& executor, const Members& members, int n_clusters, tpc::FoundTracks& tracks) {
  // A track counts more than all the loopers that a cluster can be on.
  constexpr int per_track = 1 << 16;
  const auto buffer = executor.filled(n_clusters, 0);
  const auto uses = buffer.view(), clusters = members.cluster.view();
  const int n = members.cluster.size();
  executor.for_lanes(n, [=, owners = members.track.view(), is_looper = executor.input(tracks.is_looper)](Lanes at) {
    Shared::add(uses, at.load(clusters), select(gather(is_looper, at.load(owners)) != 0, 1, per_track), at.active());
  });
  executor.for_lanes(n, [=, is_shared = executor.output(tracks.clusters.is_shared, n)](Lanes at) {
    const Int use = gather(uses, at.load(clusters));
    at.store(is_shared, ones_where(use != 1 && use != per_track));
  });
  executor.for_each(n_clusters, [uses, kinds = executor.output(tracks.cluster_classes.kind, n_clusters)](int i) {
    using Kind = tpc::ClusterClass;
    const Kind if_used = uses[i] < per_track ? Kind::looper : Kind::track;
    kinds[i] = uses[i] == 0 ? Kind::unassigned : if_used;
  });
}

class Tracker final : public detail::TrackEngine {
public:
  Tracker(const DeviceContext& device, const tpc::TrackerSettings& settings)
      : executor_(device), layout_(executor_), settings_(settings) {}

  tpc::FoundTracks run(const tpc::Clusters& clusters, const tpc::Conditions& conditions,
                       const tpc::ClusterLabels* labels) override {
    const Executor::Call call(executor_);
    const Maps maps(executor_, conditions);
    const Hits hits = make_hits(executor_, clusters, conditions.drift_cm_per_bin);
    const TrackingContext context{layout_.views(), hits.index, curvature_per_q_pt(conditions.bz_tesla),
                                  settings_.chi2_gate};
    const Chains chains = find_chains(context, hits);
    const OutwardFits outward = fit_outwards(executor_, context, maps, chains);
    const InwardFits inward = fit_inwards(executor_, context, maps, chains, outward);
    const Members members = list_members(executor_, hits, chains, inward.paths.view(),
                                         attach_hits(executor_, context, hits, outward.stretches));

    tpc::FoundTracks tracks;
    const int n = chains.size(), n_clusters = static_cast<int>(clusters.size());
    const auto out = [&](auto& column) { return executor_.output(column, n); };
    executor_.for_lanes(n,
                        WriteTrack{inward.fits.view(), outward.fits.view(), chains.crosses.view(), members.begin.view(),
                                   context.bending, conditions.drift_cm_per_bin, conditions.time_offset,
                                   ParameterViews::of(executor_, tracks, n),
                                   ParameterViews::of(executor_, tracks.outer, n), out(tracks.time0),
                                   out(tracks.time_min), out(tracks.time_max), out(tracks.chi2), out(tracks.side),
                                   out(tracks.n_clusters), out(tracks.n_fitted), out(tracks.is_looper)},
                        Work::medium);
    measure_ionisation(executor_, hits, chains, inward, out(tracks.dedx));
    if (labels != nullptr) label_tracks(executor_, *labels, n_clusters, members, tracks);
    classify_clusters(executor_, members, n_clusters, tracks);
    output_rows(executor_, tracks.clusters.track, members.track);
    output_rows(executor_, tracks.clusters.cluster, members.cluster);
    output_rows(executor_, tracks.skipped_clusters, hits.skipped_clusters);
    return tracks;
  }

private:
  Chains find_chains(const TrackingContext& context, const Hits& hits) {
    Legs legs = find_legs(executor_, context, hits);
    extend_legs(executor_, context, hits, count_to(executor_, 2 * legs.count), true, legs);
    link_across_gaps(executor_, context, legs);
    return chains_from(executor_, context, legs, find_starts(executor_, legs, settings_.min_clusters));
  }

  Executor executor_;
  Layout layout_;
  tpc::TrackerSettings settings_;
};

} // namespace

std::unique_ptr<detail::TrackEngine> make_tracker(const DeviceContext& device, const tpc::TrackerSettings& settings) {
  return std::make_unique<Tracker>(device, settings);
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
