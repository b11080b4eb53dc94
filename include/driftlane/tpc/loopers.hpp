#pragma once

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::tpc {

struct LooperSettings {
  float pt_max = 0.25F;
  float chi2_gate = 14;
  bool scans_all_rows = false;

  static constexpr std::string_view section = "looper";
  static constexpr auto settings() {
    using T = LooperSettings;
    return std::tuple{SettingInfo{"pt_max", &T::pt_max, 0, 1000, "Tracks with a higher pT are not followed, GeV/c"},
                      SettingInfo{"chi2_gate", &T::chi2_gate, 1, 100,
                                  "Largest chi2, for two degrees of freedom, at which a track takes a cluster"},
                      SettingInfo{"scans_all_rows", &T::scans_all_rows, false, true,
                                  "Test every row for being in reach: slow, and the same result"}};
  }
};

/// The clusters on each track's way, those that it had already included. `is_shared` is empty.
struct FoundAttachments : TrackClusters {
  Column<std::uint32_t> skipped_clusters; ///< As the tracker's.
  /// The share of the lanes that had a row in reach when rows were searched. It alone depends on the device.
  double lane_occupancy = 1;

  static constexpr auto members() {
    using T = FoundAttachments;
    return std::tuple{MemberInfo{"skipped_clusters", &T::skipped_clusters},
                      MemberInfo{"lane_occupancy", &T::lane_occupancy}};
  }
};

/// Follows soft tracks on from their parameters, turn after turn, and lists the clusters on their way. `Tracker` does
/// this itself; the stage is for tracks from elsewhere.
class LooperFollower : public Stage<LooperFollower, LooperSettings> {
public:
  using Stage::Stage;

  FoundAttachments operator()(const Tracks& tracks, const Clusters& clusters, const Conditions& conditions) {
    return run<FoundAttachments>(tracks, clusters, conditions);
  }

  static constexpr std::string_view name = "tpc::LooperFollower";
  static constexpr std::string_view summary = "Follows soft tracks from elsewhere; `Tracker` follows its own.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<FoundAttachments(Tracks, Clusters, Conditions)>{"The clusters on each track's way.",
                                                                               Callers::programs}};
  }
};

} // namespace driftlane::tpc
