#pragma once

#include <driftlane/stage.hpp>
#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/conditions.hpp>
#include <driftlane/tpc/points.hpp>
#include <driftlane/tracks.hpp>

#include <cstdint>

namespace driftlane::tpc {

/// The conditions that tracks were fitted in. Stages refuse to take those tracks with any others.
struct FitConditions {
  float bz_tesla, drift_cm_per_bin, time_offset;
};

/// Tracks at their first cluster. In continuous readout, `z` holds if the track's collision was at `time0`; for a
/// collision at t it is z + side * (t - time0) * drift velocity. Tracks of points have an `event`, and their z is
/// final: `side` and the three times are 0.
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
  Column<std::uint32_t> event;    ///< That of its points, rising. Empty for clusters.
  /// 1 if it may have flown the other way, with the opposite charge. The variance of `q_pt` then allows for that.
  Column<std::uint8_t> is_reversible;
  Column<std::uint8_t> is_cut; ///< 1 if it may go on beyond the `recording`.
  Column<float> mass;          ///< That of the fit, in GeV: a pion's, unless `dedx` shows another particle.

  std::optional<FitConditions> made_with; ///< The tracker fills it in.
  Recording recording;                    ///< That of their clusters.

  static constexpr auto members() { return std::tuple{MemberInfo{"recording", &Tracks::recording}}; }

  static constexpr std::uint64_t no_label = ~std::uint64_t{0};

  static constexpr auto columns() {
    using T = Tracks;
    return std::tuple_cat(
        TrackParameters::columns(),
        std::tuple{ColumnInfo{"time0", &T::time0}, ColumnInfo{"time_min", &T::time_min}.optional(),
                   ColumnInfo{"time_max", &T::time_max}.optional(), ColumnInfo{"side", &T::side},
                   ColumnInfo{"chi2", &T::chi2}.optional(), ColumnInfo{"n_clusters", &T::n_clusters}.optional(),
                   ColumnInfo{"n_fitted", &T::n_fitted}.optional(), ColumnInfo{"is_looper", &T::is_looper}.optional(),
                   ColumnInfo{"dedx", &T::dedx}.optional(), ColumnInfo{"label", &T::label}.labels().optional(),
                   ColumnInfo{"purity", &T::purity}.optional(), ColumnInfo{"event", &T::event}.optional(),
                   ColumnInfo{"is_reversible", &T::is_reversible}.optional(),
                   ColumnInfo{"is_cut", &T::is_cut}.optional(), ColumnInfo{"mass", &T::mass}.optional()});
  }
};

/// Throws `SettingError` unless the conditions state a field, and agree with what the tracks were `made_with`.
DRIFTLANE_API void check_made_with(const Tracks& tracks, const Conditions& conditions);

/// The same tracks at their last cluster, row for row.
struct OuterTracks : TrackParameters {
  static constexpr std::string_view name = "outer_tracks";
};

/// The clusters or points on each track: by track, then along its flight.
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

/// How far clusters lie from where the 10 or more after them on their track lead. Outliers are included.
struct Residuals {
  Column<std::uint32_t> track;
  Column<std::uint32_t> cluster;
  Column<float> dy, dz;           ///< To the left of the track's flight in xy, and in z; cm.
  Column<float> sigma_y, sigma_z; ///< What the errors of the cluster and the track predict for those.

  [[nodiscard]] std::size_t size() const { return track.size(); }
  static constexpr std::string_view name = "residuals";
  static constexpr auto columns() {
    using T = Residuals;
    return std::tuple{ColumnInfo{"track", &T::track}.rows_of("tracks"),
                      ColumnInfo{"cluster", &T::cluster}.rows_of("clusters"),
                      ColumnInfo{"dy", &T::dy},
                      ColumnInfo{"dz", &T::dz},
                      ColumnInfo{"sigma_y", &T::sigma_y},
                      ColumnInfo{"sigma_z", &T::sigma_z}};
  }
};

struct FoundTracks : Tracks {
  OuterTracks outer;
  TrackClusters clusters;
  ClusterClasses cluster_classes;
  /// Rows of the clusters or points that could not be used: a value is not a number, or they fit no row of the
  /// detector.
  Column<std::uint32_t> skipped_clusters;
  Residuals residuals; ///< Empty unless the settings ask for them.

  static constexpr auto members() {
    using T = FoundTracks;
    return std::tuple_cat(Tracks::members(),
                          std::tuple{MemberInfo{"outer", &T::outer}.written(Stored::always),
                                     MemberInfo{"clusters", &T::clusters}.written(Stored::always),
                                     MemberInfo{"cluster_classes", &T::cluster_classes}.written(Stored::always),
                                     MemberInfo{"skipped_clusters", &T::skipped_clusters}.left_out_of(
                                         Clusters::name, "with unusable values or off the pad rows"),
                                     MemberInfo{"residuals", &T::residuals}.written(Stored::if_any)});
  }
};

/// docs/tpc-tracks.md says where each default comes from.
struct TrackerSettings {
  int min_clusters = 10;
  float chi2_gate = 14;
  float window_cm = 4;
  float gap_cm = 70;
  float seed_chi2 = 12;
  float seed_tgl_max = 2;
  float segment_missed_rows = 6.5F;
  float segment_own_share = 0.6F;
  float merge_missed_rows = 14;
  float merge_silent_rows = 30;
  float merge_chi2 = 15;
  float merge_arc_cm = 300;
  float fit_doubt_chi2 = 9;
  float attach_chi2 = 12;
  float attach_radius_cm = 170;
  bool residuals = false;

  static constexpr std::string_view section = "track";
  static constexpr auto settings() {
    using T = TrackerSettings;
    return std::tuple{
        SettingInfo{"min_clusters", &T::min_clusters, 8, 1000, "Tracks with fewer clusters are left out"},
        SettingInfo{"chi2_gate", &T::chi2_gate, 1, 100,
                    "Largest chi2, for two degrees of freedom, at which a track takes a cluster"},
        SettingInfo{"window_cm", &T::window_cm, 0.5F, 20, "Furthest that a cluster is sought from a track, cm"},
        SettingInfo{"gap_cm", &T::gap_cm, 5, 300, "Longest arc that is followed without a cluster, cm"},
        SettingInfo{"seed_chi2", &T::seed_chi2, 1, 100, "Largest chi2 of a seed's three clusters to a line"},
        SettingInfo{"seed_tgl_max", &T::seed_tgl_max, 0.1F, 10, "Steepest seed, pz / pT"},
        SettingInfo{"segment_missed_rows", &T::segment_missed_rows, 1, 100,
                    "Live rows without a cluster that end a segment"},
        SettingInfo{"segment_own_share", &T::segment_own_share, 0.1F, 1,
                    "Least share of its clusters that a segment must win"},
        SettingInfo{"merge_missed_rows", &T::merge_missed_rows, 1, 100,
                    "Live rows without a cluster that end the search beyond a segment"},
        SettingInfo{"merge_silent_rows", &T::merge_silent_rows, 1, 200,
                    "The same while the rows have no cluster at all near that z, and so may be dead"},
        SettingInfo{"merge_chi2", &T::merge_chi2, 0, 100,
                    "Largest chi2, for five degrees of freedom, of two ends across a gap"},
        SettingInfo{"merge_arc_cm", &T::merge_arc_cm, 0, 1000, "Longest such gap, cm"},
        SettingInfo{"fit_doubt_chi2", &T::fit_doubt_chi2, 1, 100, "Above this chi2 a cluster loses weight in the fit"},
        SettingInfo{"attach_chi2", &T::attach_chi2, 0, 16,
                    "Largest chi2 at which a fitted track gets a further cluster"},
        SettingInfo{"attach_radius_cm", &T::attach_radius_cm, 1, 1e4F, "Only tracks that curl tighter get those, cm"},
        SettingInfo{"residuals", &T::residuals, false, true, "Give the table of residuals"}};
  }
};

/// Finds tracks with no vertex constraint. Clusters and points may come in any order.
class Tracker : public Stage<Tracker, TrackerSettings> {
public:
  using Stage::Stage;

  FoundTracks operator()(const Clusters& clusters, const Conditions& conditions) {
    return run<FoundTracks>(clusters, conditions, std::optional<ClusterLabels>());
  }
  FoundTracks operator()(const Clusters& clusters, const Conditions& conditions, const ClusterLabels& labels) {
    return run<FoundTracks>(clusters, conditions, std::optional(labels));
  }
  /// Throws `InputError` if the conditions state no detector, or most points fit none of its rows.
  template <std::same_as<Points> P> // A template, so that a braced list stays a table of clusters.
  FoundTracks operator()(const P& points, const Conditions& conditions) {
    return run<FoundTracks>(points, conditions);
  }

  static constexpr std::string_view name = "tpc::Tracker";
  static constexpr std::string_view summary = "Finds tracks and loopers, with no vertex constraint.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<FoundTracks(Points, Conditions)>{
                          "Points have `event`, `x`, `y` and `z`, and come from the conditions' `detector`."},
                      CallInfo<FoundTracks(Clusters, Conditions, std::optional<ClusterLabels>)>{
                          "With the clusters' `labels`, each track gets a `label` and a `purity`."}};
  }
};

} // namespace driftlane::tpc
