#include "stages.hpp"
#include "tpc/track/find.hpp"
#include "tpc/track/merge.hpp"
#include "tpc/track/output.hpp"
#include "tpc/track/truth.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

class Tracker final : public detail::TrackEngine {
public:
  Tracker(const DeviceContext& device, const tpc::TrackerSettings& settings) : executor_(device), settings_(settings) {}

  tpc::FoundTracks run(const tpc::Clusters& clusters, const tpc::Conditions& conditions,
                       const tpc::ClusterLabels* labels) override {
    const Executor::Call call(executor_);
    const ModelStorage storage(executor_, conditions, Input::clusters);
    return find_tracks(storage.model(), make_hits(executor_, storage, clusters, conditions.drift_cm_per_bin),
                       conditions, labels);
  }

  tpc::FoundTracks run(const tpc::Points& points, const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    const ModelStorage storage(executor_, conditions,
                               points.sigma_y.empty() ? Input::points : Input::points_with_errors);
    return find_tracks(storage.model(), make_hits(executor_, storage, points), conditions, nullptr);
  }

private:
  tpc::FoundTracks find_tracks(const Model& model, const Hits& hits, const tpc::Conditions& conditions,
                               const tpc::ClusterLabels* labels) {
    const Maps maps(executor_, conditions);
    const Context context{model, hits.index, settings_};
    const Chains chains = find_chains(context, hits);
    Fits fits{fit_outwards(executor_, context, maps, chains)};
    fits.inward = fit_inwards(executor_, context, maps, chains, fits.outward);
    const Members members = list_members(executor_, hits, chains, fits.inward.paths.view(),
                                         attach_hits(executor_, context, hits, std::move(fits.outward.intervals)));

    tpc::FoundTracks tracks = output_tracks(executor_, context, conditions, hits, chains, fits, members);
    if (labels != nullptr) label_tracks(executor_, *labels, hits.n_input_rows, members, tracks);
    return tracks;
  }

  Chains find_chains(const Context& context, const Hits& hits) {
    Segments segments = find_segments(executor_, context, hits);
    follow_ends(executor_, context, count_to(executor_, 2 * segments.count), Following::merges, segments);
    merge_across_gaps(executor_, context, hits.n_volumes(), segments);
    auto starts = find_starts(executor_, context, segments);
    if (!context.model.is_continuous) {
      sort_by(executor_, starts, bits_below(hits.n_volumes()),
              [views = segments.views()](Int end) { return views.state({end}).volume; });
    }
    return chains_from(executor_, context, segments, starts);
  }

  Executor executor_;
  tpc::TrackerSettings settings_;
};

} // namespace

std::unique_ptr<detail::TrackEngine> make_tracker(const DeviceContext& device, const tpc::TrackerSettings& settings) {
  return std::make_unique<Tracker>(device, settings);
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
