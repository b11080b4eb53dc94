#include "app/tpc_worker.hpp"

#include "app/damage.hpp"

namespace driftlane::app {

TpcWorker::TpcWorker(Run& run, const Device& device, const Configuration& configuration, Levels levels)
    : run_(run), levels_(levels), conditions_(configuration.get<tpc::Conditions>()),
      damage_is_fatal_(configuration.get<PageSettings>().damage_is_fatal), decode_(device),
      find_clusters_(device, configuration.get<tpc::ClusterSettings>()),
      find_tracks_(device, configuration.get<tpc::TrackerSettings>()),
      find_collisions_(device, configuration.get<tpc::CollisionSettings>()),
      find_v0s_(device, configuration.get<V0Settings>()), find_cascades_(device, configuration.get<CascadeSettings>()) {
}

template <class Compute> auto TpcWorker::make(const TpcFrame& frame, Compute stage) {
  return run_.timed(std::invoke_result_t<Compute>::name, stage, frame.place.number);
}

void TpcWorker::compute(TpcFrame& frame) {
  if (levels_.start == Level::pages) {
    unpack_pages(frame);
  } else if (levels_.makes(Level::clusters)) {
    cluster_digits(frame);
  }
  if (levels_.start == Level::points) {
    track_points(frame);
  } else if (levels_.makes(Level::tracks)) {
    frame.tracks = make(frame, [&] {
      return frame.cluster_labels ? find_tracks_(frame.clusters, conditions_, *frame.cluster_labels)
                                  : find_tracks_(frame.clusters, conditions_);
    });
  }
  if (levels_.end < Level::v0s) return;
  if (!frame.collisions) frame.collisions = make(frame, [&] { return find_collisions_(frame.tracks, conditions_); });
  const Collisions& collisions = *frame.collisions;
  if (levels_.makes(Level::v0s))
    frame.v0s = make(frame, [&] { return find_v0s_(frame.tracks, collisions, conditions_); });
  if (levels_.makes(Level::cascades))
    frame.cascades = make(frame, [&] { return find_cascades_(frame.v0s, frame.tracks, collisions, conditions_); });
}

void TpcWorker::unpack_pages(TpcFrame& frame) {
  const io::LoadedPages loaded = std::exchange(frame.pages, {});
  const auto keep_findings = [&](const auto& found) {
    frame.faults = loaded.in_files(found.faults);
    frame.triggers = found.triggers;
  };
  if (levels_.end == Level::digits) {
    const tpc::DecodedDigits found = make(frame, [&] { return decode_(loaded.pages()); });
    frame.digits = static_cast<const tpc::Digits&>(found);
    keep_findings(found);
  } else {
    const tpc::FoundClusters found = make(frame, [&] { return find_clusters_(loaded.pages(), conditions_); });
    frame.clusters = static_cast<const tpc::Clusters&>(found);
    frame.n_late_digits = found.n_late_digits;
    keep_findings(found);
  }
  if (damage_is_fatal_ && frame.faults.size() > 0) throw Error(describe_fault(frame.faults, 0, run_.options.inputs));
}

void TpcWorker::track_points(TpcFrame& frame) {
  const tpc::Points points = std::exchange(frame.points, {});
  try {
    frame.tracks = make(frame, [&] { return find_tracks_(points, conditions_); });
  } catch (const InputError& error) {
    const std::size_t first_row = frame.place.first_rows[tpc::Clusters::name];
    if (first_row == 0) throw;
    throw InputError(fmt::format("counting the points from row {}: {}", first_row, error.what()));
  }
}

void TpcWorker::cluster_digits(TpcFrame& frame) {
  const tpc::FoundClusters found = make(frame, [&] {
    return frame.digit_labels ? find_clusters_(frame.digits, conditions_, *frame.digit_labels)
                              : find_clusters_(frame.digits, conditions_);
  });
  frame.clusters = static_cast<const tpc::Clusters&>(found);
  frame.n_late_digits = found.n_late_digits;
  if (frame.digit_labels) frame.cluster_labels = found.labels;
  frame.digits = {};
  frame.digit_labels.reset();
}

} // namespace driftlane::app
