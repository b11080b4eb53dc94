#include "helix/local_track.hpp"
#include "stages.hpp"
#include "tpc/track/fit.hpp"
#include "tpc/track/merge.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

struct WriteTrack {
  View<const Record<Fit>> fits;
  View<const int> begin;
  float bending, drift;

  View<float> x, alpha, y, z, snp, tgl, q_pt;
  View<TrackCovariance> cov;
  View<float> time0, time_min, time_max, chi2;
  View<std::int8_t> side;
  View<std::uint32_t> n_clusters;
  View<std::uint8_t> is_looper;

  void operator()(Lanes at) const {
    const auto fit = gather_record<Fit>(fits, at.safe_index());
    const TrackState state = fit.state.reversed();
    const Float sign = side_of(state.sector);
    const auto time_at = [&](Float hit_z) { return -sign * hit_z / drift; };
    const float drift_time = tpc::drift_length / drift;

    // No cluster arrives before its collision, or more than a drift time after it.
    const Float latest = min(time_at(fit.z_min), time_at(fit.z_max));
    const Float earliest = min(max(time_at(fit.z_min), time_at(fit.z_max)) - drift_time, latest);
    const Helix helix = state.path.helix(bending);
    const Float z_at_beam = fma(helix.arc_towards({0.0F, 0.0F}), helix.tgl, helix.z);
    const Float time = clamp(time_at(state.z_origin + z_at_beam) - drift_time, earliest, latest);

    const LocalTrack track = LocalTrack::of(state.path, bending);
    at.store(x, track.x);
    at.store(alpha, angle_of(track.frame));
    at.store(y, track.y);
    at.store(z, fma(sign * time, drift, state.z_origin) + fma(sign, tpc::drift_length, track.z));
    at.store(snp, track.snp);
    at.store(tgl, track.tgl);
    at.store(q_pt, track.q_pt);
    scatter(cov, at.index(), track.cov.lower, at.active());
    at.store(time0, time);
    at.store(time_min, earliest);
    at.store(time_max, latest);
    at.store(chi2, fit.chi2);
    at.store(side, truncate(sign));
    at.store(n_clusters, at.load(begin + 1) - at.load(begin));
    at.store(is_looper, ones_where(abs(fit.turn) >= 2 * pi));
  }
};

class Tracker final : public detail::TrackEngine {
public:
  Tracker(const DeviceContext& device, const tpc::TrackerSettings& settings)
      : executor_(device), layout_(executor_), settings_(settings) {}

  tpc::FoundTracks run(const tpc::Clusters& clusters, const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    const Hits hits = make_hits(executor_, clusters, conditions.drift_cm_per_bin);
    const TrackingContext context{layout_.views(), hits.index, curvature_per_q_pt(conditions.bz_tesla),
                                  settings_.chi2_gate};
    const Chains chains = merge_legs(executor_, context, find_legs(executor_, context, hits), settings_.min_clusters);
    const auto fits = fit_backwards(executor_, context, chains.last_ends, chains.begin.view(), chains.hits.view());

    tpc::FoundTracks tracks;
    const auto out = [&](auto& column) { return executor_.output(column, fits.size()); };
    executor_.for_lanes(fits.size(),
                        WriteTrack{fits.view(), chains.begin.view(), context.bending, conditions.drift_cm_per_bin,
                                   out(tracks.x), out(tracks.alpha), out(tracks.y), out(tracks.z), out(tracks.snp),
                                   out(tracks.tgl), out(tracks.q_pt), out(tracks.cov), out(tracks.time0),
                                   out(tracks.time_min), out(tracks.time_max), out(tracks.chi2), out(tracks.side),
                                   out(tracks.n_clusters), out(tracks.is_looper)},
                        Work::medium);
    output_rows(executor_, tracks.clusters.track, chains.track_of_hit);
    output_rows(executor_, tracks.clusters.cluster, take(executor_, hits.cluster, chains.hits));
    output_rows(executor_, tracks.skipped_clusters, hits.skipped_clusters);
    return tracks;
  }

private:
  Executor executor_;
  Layout layout_;
  tpc::TrackerSettings settings_;
};

} // namespace

std::unique_ptr<detail::TrackEngine> make_tracker(const DeviceContext& device, const tpc::TrackerSettings& settings) {
  return std::make_unique<Tracker>(device, settings);
}

} // namespace driftlane::DRIFTLANE_BACK_END
