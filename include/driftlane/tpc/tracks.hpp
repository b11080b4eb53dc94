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
  Column<float> chi2;       ///< For 2 * n_clusters - 5 degrees of freedom.
  Column<std::uint32_t> n_clusters;
  Column<std::uint8_t> is_looper; ///< 1 if its clusters span a full turn.

  static constexpr auto columns() {
    using T = Tracks;
    return std::tuple_cat(TrackParameters::columns(),
                          std::tuple{ColumnInfo{"time0", &T::time0}, ColumnInfo{"time_min", &T::time_min}.optional(),
                                     ColumnInfo{"time_max", &T::time_max}.optional(), ColumnInfo{"side", &T::side},
                                     ColumnInfo{"chi2", &T::chi2}.optional(),
                                     ColumnInfo{"n_clusters", &T::n_clusters}.optional(),
                                     ColumnInfo{"is_looper", &T::is_looper}.optional()});
  }
};

/// The clusters on each track: by track, then along its flight.
struct TrackClusters {
  Column<std::uint32_t> track;
  Column<std::uint32_t> cluster;

  [[nodiscard]] std::size_t size() const { return track.size(); }
  static constexpr std::string_view name = "track_clusters";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"track", &TrackClusters::track}.rows_of("tracks"),
                      ColumnInfo{"cluster", &TrackClusters::cluster}.rows_of("clusters")};
  }
};

struct FoundTracks : Tracks {
  TrackClusters clusters;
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

private:
  detail::EnginePointer engine_;
};

} // namespace driftlane::tpc
