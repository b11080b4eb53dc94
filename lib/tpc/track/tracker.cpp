#include "core/engine.hpp"
#include "tpc/track/find.hpp"
#include "tpc/track/ionisation.hpp"
#include "tpc/track/join.hpp"
#include "tpc/track/merge.hpp"
#include "tpc/track/output.hpp"
#include "tpc/track/portions.hpp"
#include "tpc/track/truth.hpp"

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// Neighbours in the detector become neighbours in the list, so that they find each other's hits in the cache.
Buffer<int> by_place(Executor& executor, const Hits& hits, const Segments& segments, Buffer<int> ends) {
  constexpr int sector_bits = 6;
  const int shift = hits.index.has_sides() ? sector_bits : 0; // An event fits the cache.
  sort_by(executor, ends, bits_below(hits.n_volumes) + shift, [shift, views = segments.views()](Int end) {
    const TrackState state = views.state({end});
    return state.volume << shift | field(state.sector, 0, shift);
  });
  return ends;
}

Chains find_chains(Executor& executor, const Context& context, const Hits& hits) {
  Segments segments = find_segments(executor, context, hits);
  follow_ends(executor, context, by_place(executor, hits, segments, count_to(executor, 2 * segments.count)),
              Following::merges, segments);
  merge_across_gaps(executor, context, hits.n_volumes, segments);
  auto starts = find_starts(executor, context, segments);
  return chains_from(executor, context, segments, by_place(executor, hits, segments, std::move(starts)));
}

/// What the portions of one call share.
struct Call {
  const tpc::TrackerSettings& settings;
  const tpc::Conditions& conditions;
  ModelStorage storage;
  Maps maps;
  Buffer<int> uses; ///< Of each row of the input; see `output_tracks`.
  tpc::Recording recording;

  [[nodiscard]] tpc::FoundTracks find_tracks(Executor& executor, const Hits& hits) const {
    const Context context{storage.model(), hits.index, settings, maps.views()};
    const Chains chains = find_chains(executor, context, hits);
    Fits fits{fit_outwards(executor, context, chains)};
    const Attachments attached = attach_hits(executor, context, hits, std::move(fits.outward.intervals));
    fits.inward = fit_inwards(executor, context, chains, fits.outward);
    fits.dedx = measure_ionisation(executor, hits, chains, fits.inward);
    refit_with_masses(executor, context, chains,
                      estimate_masses(executor, fits.inward, fits.dedx, storage.minimum_dedx()), fits.outward,
                      fits.inward);
    const Members members = list_members(executor, hits, chains, fits.inward.paths.view(), attached);
    return output_tracks(executor, context, conditions, recording, hits, chains, fits, members, uses.view());
  }

  /// Adds a part for each portion.
  void find_tracks(Executor& executor, const ClusterViews& clusters, const Portions& portions,
                   std::vector<tpc::FoundTracks>& parts) const {
    const std::size_t first = parts.size();
    parts.resize(first + portions.list.size());
    executor.for_portions(portions.list.size(), [&](Executor& worker, int number) {
      const Portion& portion = portions.list[number];
      parts[first + number] = find_tracks(worker, make_hits(worker, storage, clusters, portion.slabs, portion.rows));
    });
  }
};

class Tracker final : public EngineOf<tpc::Tracker> {
public:
  Tracker(const DeviceContext& device, const tpc::TrackerSettings& settings) : executor_(device), settings_(settings) {}

  tpc::FoundTracks run(const tpc::Clusters& table, const tpc::Conditions& conditions,
                       const std::optional<tpc::ClusterLabels>& labels) override {
    const Executor::Call guard(executor_);
    const Call call = begin(conditions, Input::clusters, table.size(), table.recording);
    const auto clusters = ClusterViews::of(executor_, call.storage.model(), table);
    const Slabs slabs =
        Slabs::of(conditions.drift_cm_per_bin, call.storage.detector().drift_length_cm, clusters.begin_early);
    std::vector<tpc::FoundTracks> parts;
    call.find_tracks(executor_, clusters, portions_of_slabs(executor_, clusters, slabs), parts);
    const std::size_t n_slab_parts = parts.size();
    call.find_tracks(executor_, clusters, portions_of_seams(executor_, clusters, slabs, call.uses.view()), parts);
    for (auto& seam : std::span(parts).subspan(n_slab_parts)) seam.skipped_clusters = {}; // The slabs have listed them.

    tpc::FoundTracks tracks = joined(executor_, std::move(parts));
    finish(call, conditions, tracks);
    if (labels) label_tracks(executor_, *labels, clusters.size, tracks);
    return tracks;
  }

  tpc::FoundTracks run(const tpc::Points& points, const tpc::Conditions& conditions) override {
    if (!conditions.detector) throw InputError("points need their detector, and the conditions state none");
    if (points.sigma_y.empty() != points.sigma_z.empty())
      throw InputError("points need both sigma_y and sigma_z, or neither");
    const Executor::Call guard(executor_);
    const Call call =
        begin(conditions, points.sigma_y.empty() ? Input::points : Input::points_with_errors, points.size());
    tpc::FoundTracks tracks = call.find_tracks(executor_, make_hits(executor_, call.storage, points));
    finish(call, conditions, tracks);
    return tracks;
  }

private:
  Call begin(const tpc::Conditions& conditions, Input input, std::size_t n_rows, tpc::Recording recording = {}) {
    return {settings_,
            conditions,
            {executor_, conditions, input},
            {executor_, conditions},
            executor_.filled(static_cast<int>(n_rows), 0),
            recording};
  }

  void finish(const Call& call, const tpc::Conditions& conditions, tpc::FoundTracks& tracks) {
    tracks.cluster_classes = classify_clusters(executor_, call.uses);
    tracks.recording = call.recording;
    tracks.made_with = {field_of(conditions), conditions.drift_cm_per_bin, conditions.time_offset};
  }

  Executor executor_;
  tpc::TrackerSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::tracking

DRIFTLANE_ENGINE(tpc::Tracker, tracking::Tracker)
