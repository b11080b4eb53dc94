#pragma once

#include <driftlane/device.hpp>
#include <driftlane/settings.hpp>
#include <driftlane/stage.hpp>
#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/conditions.hpp>
#include <driftlane/tracks.hpp>

#include <cstdint>

namespace driftlane::tpc {

/// Tracks in continuous readout, at their first cluster. `z` holds if the track's collision was at
/// `time0`; for a collision at t it is z + side * (t - time0) * drift velocity.
struct Tracks : TrackParameters {
  Column<float> time0;      ///< Time bins: when the track points to z = 0, limited to the allowed range.
  Column<float> time_min;   ///< The earliest collision that keeps every cluster within the drift length.
  Column<float> time_max;   ///< The latest.
  Column<std::int8_t> side; ///< +1 on A, -1 on C, 0 across the central electrode.
  Column<float> chi2;       ///< For 2 * n_fitted - 5 degrees of freedom.
  Column<std::uint32_t> n_clusters;
  Column<std::uint32_t> n_fitted; ///< Leaves out the clusters that are only attached.
  Column<std::uint8_t> is_looper; ///< 1 if its clusters span a full turn.
  Column<float> dedx;             ///< A truncated mean of q_tot for 1 cm of path; 0 if no cluster is fit for it.
  Column<std::uint64_t> label;    ///< The one that most of its clusters have, or `no_label`. Empty without labels.
  Column<float> purity;           ///< The share of those clusters. Likewise.

  static constexpr std::uint64_t no_label = ~std::uint64_t{0};

  static constexpr auto columns() {
    using T = Tracks;
    return std::tuple_cat(
        TrackParameters::columns(),
        std::tuple{ColumnInfo{"time0", &T::time0}, ColumnInfo{"time_min", &T::time_min}.optional(),
                   ColumnInfo{"time_max", &T::time_max}.optional(), ColumnInfo{"side", &T::side},
                   ColumnInfo{"chi2", &T::chi2}.optional(), ColumnInfo{"n_clusters", &T::n_clusters}.optional(),
                   ColumnInfo{"n_fitted", &T::n_fitted}.optional(), ColumnInfo{"is_looper", &T::is_looper}.optional(),
                   ColumnInfo{"dedx", &T::dedx}.optional(), ColumnInfo{"label", &T::label}.optional(),
                   ColumnInfo{"purity", &T::purity}.optional()});
  }
};

/// The same tracks at their last cluster, row for row.
struct OuterTracks : TrackParameters {
  static constexpr std::string_view name = "outer_tracks";
};

/// The clusters on each track: by track, then along its flight.
struct TrackClusters {
  Column<std::uint32_t> track;
  Column<std::uint32_t> cluster;
  Column<std::uint8_t> is_shared; ///< 1 if another track has the cluster too.

  [[nodiscard]] std::size_t size() const { return track.size(); }
  static constexpr std::string_view name = "track_clusters";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"track", &TrackClusters::track}.rows_of("tracks"),
                      ColumnInfo{"cluster", &TrackClusters::cluster}.rows_of("clusters"),
                      ColumnInfo{"is_shared", &TrackClusters::is_shared}.optional()};
  }
};

/// A cluster is a `looper`'s only if all the tracks that have it are loopers.
enum class ClusterClass : std::uint8_t { unassigned, track, looper };

/// One row for each cluster.
struct ClusterClasses {
  Column<ClusterClass> kind;

  [[nodiscard]] std::size_t size() const { return kind.size(); }
  static constexpr std::string_view name = "cluster_classes";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"kind", &ClusterClasses::kind}}; }
};

struct FoundTracks : Tracks {
  OuterTracks outer;
  TrackClusters clusters;
  ClusterClasses cluster_classes;
  /// Rows of the clusters that could not be used: their pad or time is not a number or lies outside the detector.
  Column<std::uint32_t> skipped_clusters;
};

struct TrackerSettings {
  int min_clusters = 10;
  float chi2_gate = 14;

  static constexpr std::string_view section = "track";
  static constexpr auto settings() {
    using T = TrackerSettings;
    return std::tuple{SettingInfo{"min_clusters", &T::min_clusters, 8, 1000, "Tracks with fewer clusters are left out"},
                      SettingInfo{"chi2_gate", &T::chi2_gate, 1, 100,
                                  "Largest chi2, for two degrees of freedom, at which a track takes a cluster"}};
  }
};

/// Finds tracks with no vertex constraint. Clusters may come in any order.
class DRIFTLANE_API Tracker {
public:
  explicit Tracker(const Device& device, const TrackerSettings& settings = {});

  FoundTracks operator()(const Clusters& clusters, const Conditions& conditions);
  FoundTracks operator()(const Clusters& clusters, const Conditions& conditions, const ClusterLabels& labels);

private:
  detail::EnginePointer engine_;
};

} // namespace driftlane::tpc
