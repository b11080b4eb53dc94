// The end of a frame is tracked once to choose a *cut*: a time with as few collisions near it as can be, and early
// enough for all before it to be whole. The clusters of the collisions after it wait for the next frame.

#include "core/engine.hpp"
#include "tpc/stream/rows.hpp"

#include <driftlane/tpc/collisions.hpp>

namespace driftlane::DRIFTLANE_BACK_END::splicing {
namespace {

enum Fate : std::uint8_t { stays, waits, is_joined };

/// The end of a frame, in its time bins.
struct Tail {
  float begin;            ///< Of the clusters that are tracked.
  float earliest, latest; ///< Of the cut.
  float drifts_in;        ///< From a collision to the last of its charge.

  Tail(float frame_length, const tpc::Conditions& conditions)
      : drifts_in(conditions.drift_length_cm() / conditions.drift_cm_per_bin + conditions.time_offset) {
    // A collision's tracks point to times this far from its own. The choice spans seven collisions at 50 kHz.
    constexpr float spread = 60, choice = 700, lead = 100;
    const float limit = frame_length + tpc::earliest_cluster + lead - min(conditions.time_offset, 0.0F);
    latest = to_float(truncate(max(frame_length - drifts_in - spread, limit)));
    earliest = to_float(truncate(max(latest - choice, limit)));
    begin = to_float(truncate(earliest + conditions.time_offset - lead));
  }

  /// Where the times of the tracks are sparsest; of equal places, the latest.
  [[nodiscard]] float cut_among(const std::vector<float>& times) const {
    constexpr int reach = 150, width = 15; // Time bins.
    const int n = truncate(latest - earliest) + 1;
    std::vector<int> counts(n + 2 * reach);
    for (const float time : times) {
      if (const float bin = time - earliest + reach; bin >= 0 && bin < to_float(n + 2 * reach)) ++counts[truncate(bin)];
    }
    std::vector<std::int64_t> crowding(n); // From the latest back.
    for (int step = -reach; step < reach; ++step) {
      const std::int64_t spread = width * width + step * step, weight = (std::int64_t{1} << 34) / (spread * spread);
      for (int place = 0; place < n; ++place) crowding[n - 1 - place] += weight * counts[place + reach + step];
    }
    return latest - to_float(static_cast<int>(std::ranges::min_element(crowding) - crowding.begin()));
  }
};

void shift_times(Executor& executor, tpc::Clusters& clusters, float by) {
  const Column<float> before = clusters.time;
  const int n = static_cast<int>(before.size());
  executor.for_lanes(n, [by, from = executor.input(before), to = executor.output(clusters.time, n)](Lanes at) {
    at.store(to, at.load(from) + by);
  });
}

/// The labels of the clusters in these rising rows, which they then name by their place there.
tpc::ClusterLabels labels_of(Executor& executor, const Joined<tpc::ClusterLabels>& labels, int n_held_clusters,
                             const Buffer<int>& rows) {
  const auto place_of = [n = rows.size(), rows = rows.view(), n_held_clusters,
                         cluster = labels.column(executor, &tpc::ClusterLabels::cluster)](Int label) {
    const Int row = cluster.at(label) + select(label < cluster.n_held, 0, n_held_clusters);
    const Int place = lower_bound(rows, n, row);
    return select(place < n && gather(rows, place, place < n) == row, place, -1);
  };
  const auto chosen = compact(executor, labels.size(), [place_of](Lanes at) { return place_of(at.safe_index()) >= 0; });
  tpc::ClusterLabels taken = labels.take(executor, chosen);
  executor.for_lanes(chosen.size(),
                     [place_of, chosen = chosen.view(), to = executor.output(taken.cluster, chosen.size())](Lanes at) {
                       at.store(to, place_of(at.load(chosen)));
                     });
  return taken;
}

void check_labels(Executor& executor, const tpc::ClusterLabels& labels, int n_clusters) {
  const auto stray =
      find_first(executor, static_cast<int>(labels.size()),
                 [=, rows = executor.input(labels.cluster)](Lanes at) { return !is_below(at.load(rows), n_clusters); });
  if (stray) throw InputError("cluster_labels row " + std::to_string(*stray) + " names a cluster that is not there");
}

class Splicer final : public EngineOf<tpc::Splicer> {
public:
  Splicer(DeviceContext device, NoSettings /*none*/) : device_(std::move(device)) {}

  tpc::SplicedClusters run(const tpc::Clusters& own, const tpc::Conditions& conditions, const int& orbits_to_next,
                           const std::optional<tpc::ClusterLabels>& own_labels) override {
    if (orbits_to_next < 0 || orbits_to_next > tpc::max_orbits)
      throw InputError("orbits_to_next is " + std::to_string(orbits_to_next) + ", but must be from 0 to 256");
    Executor executor(device_); // Its memory is as large as the frame's clusters, so it is not kept.
    const Executor::Call call(executor);
    Joined<tpc::Clusters> clusters{held_, own};
    const Joined<tpc::ClusterLabels> labels{held_labels_, own_labels.value_or(tpc::ClusterLabels{})};
    check_labels(executor, labels.own, static_cast<int>(own.size()));

    const auto fates = executor.allocate<std::uint8_t>(clusters.size());
    executor.for_lanes(fates.size(), [fates = fates.view()](Lanes at) { at.store(fates, int{stays}); });
    const auto halves = join_halves(executor, clusters);
    executor.for_each(halves.size(),
                      [halves = halves.view(), fates = fates.view()](int i) { fates[halves[i]] = is_joined; });
    // Bins run on over the edge, so after an odd number of orbits a frame's first bin is half a bin late.
    const float lag = std::exchange(lag_, orbits_to_next % 2 == 0 ? lag_ : 0.5F - lag_);
    const float length = to_float(orbits_to_next) * tpc::bins_per_orbit + lag_ - lag;
    const bool is_followed = orbits_to_next > 0;
    if (!is_followed) lag_ = 0;
    const float cut = is_followed ? choose_cut(executor, clusters, {length, conditions}, conditions, fates.view())
                                  : tpc::Recording::endless;

    const auto rows_that = [&](Fate fate) {
      return compact(executor, fates.size(),
                     [fate, fates = fates.view()](Lanes at) { return at.load(fates) == int{fate}; });
    };
    const auto staying = rows_that(stays), waiting = rows_that(waits);
    tpc::SplicedClusters spliced{clusters.take(executor, staying),
                                 labels_of(executor, labels, clusters.n_held(), staying)};
    output_rows(executor, spliced.source, staying);
    output_rows(executor, spliced.held, waiting);
    spliced.cut = cut;
    spliced.recording = {was_followed_ ? -tpc::Recording::endless : own.recording.since,
                         is_followed ? tpc::Recording::endless : own.recording.until};

    tpc::Clusters held = clusters.take(executor, waiting);
    shift_times(executor, held, -length);
    held_labels_ = labels_of(executor, labels, clusters.n_held(), waiting);
    held_ = held;
    was_followed_ = is_followed;
    return spliced;
  }

private:
  template <class Stage, class Result, class... Arguments>
  [[nodiscard]] Result run_once(const Arguments&... arguments) const {
    const auto engine = EngineMaker<Stage>::make(device_, {});
    detail::Callable<CallInfo<Result(Arguments...)>>& call = static_cast<EngineOf<Stage>&>(*engine);
    return call.run(arguments...);
  }

  /// Marks the clusters that wait.
  float choose_cut(Executor& executor, const Joined<tpc::Clusters>& clusters, const Tail& tail,
                   tpc::Conditions conditions, View<std::uint8_t> fates) const {
    conditions.drift_is_checked_by_caller = true; // On the whole frame.
    const auto time = clusters.column(executor, &tpc::Clusters::time);
    const auto rows = compact(executor, clusters.size(), [=](Lanes at) {
      return time.at(at.safe_index()) >= tail.begin && at.load(fates) == int{stays};
    });
    tpc::Clusters last = clusters.take(executor, rows);
    shift_times(executor, last, -tail.begin); // So that they lie in one slab.
    const auto tracks = run_once<tpc::Tracker, tpc::FoundTracks>(last, conditions, std::optional<tpc::ClusterLabels>());
    const auto collisions = run_once<tpc::CollisionFinder, tpc::FoundCollisions, tpc::Tracks>(tracks, conditions);

    // A primary goes by its collision's time, so that no collision is parted.
    const auto times = executor.allocate<float>(static_cast<int>(tracks.size()));
    executor.for_each(times.size(),
                      [tail, time0 = executor.input(tracks.time0), own = executor.input(collisions.tracks.collision),
                       of_collision = executor.input(collisions.time), times = times.view()](int i) {
                        times[i] = tail.begin + (own[i] < 0 ? time0[i] : of_collision[own[i]]);
                      });
    const float cut = tail.cut_among(executor.download(times));

    executor.for_each(rows.size(), [=, rows = rows.view(), kinds = executor.input(tracks.cluster_classes.kind)](int i) {
      if (kinds[i] == tpc::ClusterClass::unassigned && time[rows[i]] > cut + tail.drifts_in) fates[rows[i]] = waits;
    });
    executor.for_lanes(static_cast<int>(tracks.clusters.size()),
                       [=, rows = rows.view(), times = times.view(), track = executor.input(tracks.clusters.track),
                        cluster = executor.input(tracks.clusters.cluster)](Lanes at) {
                         Shared::write(fates, gather(rows, at.load(cluster)), waits,
                                       at.active() && gather(times, at.load(track)) >= cut);
                       });
    return cut;
  }

  DeviceContext device_;
  tpc::Clusters held_; // With the next frame's times.
  tpc::ClusterLabels held_labels_;
  float lag_ = 0; // Of the next frame's first bin behind its first orbit, in bins.
  bool was_followed_ = false;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::splicing

DRIFTLANE_ENGINE(tpc::Splicer, splicing::Splicer)
