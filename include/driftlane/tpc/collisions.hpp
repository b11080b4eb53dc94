#pragma once

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::tpc {

/// One row for each track.
struct TrackCollisions {
  Column<std::int32_t> collision; ///< That whose primary it is, or -1.

  [[nodiscard]] std::size_t size() const { return collision.size(); }
  static constexpr std::string_view name = "track_collisions";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"collision", &TrackCollisions::collision}.rows_of("collisions")};
  }
};

/// As the tracks tell it, whatever the conditions state. It has one row, or none if too few leave through the pads.
struct DriftVelocity {
  Column<float> cm_per_bin, error;

  [[nodiscard]] std::size_t size() const { return cm_per_bin.size(); }
  static constexpr std::string_view name = "drift_velocity";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"cm_per_bin", &DriftVelocity::cm_per_bin}, ColumnInfo{"error", &DriftVelocity::error}};
  }
};

/// The share by which the drift velocity may be off, beyond its error, before z and the masses count as wrong.
inline constexpr float drift_tolerance = 0.005F;

struct FoundCollisions : Collisions {
  TrackCollisions tracks;
  DriftVelocity drift;

  static constexpr auto members() {
    return std::tuple{MemberInfo{"tracks", &FoundCollisions::tracks}.written(Stored::always),
                      MemberInfo{"drift", &FoundCollisions::drift}.written(Stored::if_any)};
  }
};

struct CollisionSettings {
  float z_sigma = 6;
  int min_tracks = 3;
  float event_chi2 = 16;

  static constexpr std::string_view section = "collision";
  static constexpr auto settings() {
    using T = CollisionSettings;
    return std::tuple{SettingInfo{"z_sigma", &T::z_sigma, 0.1F, 30,
                                  "Standard deviation of the collisions' z, cm; they are sought to 4 times this"},
                      SettingInfo{"min_tracks", &T::min_tracks, 1, 100000,
                                  "Fewest tracks that point to a collision in continuous readout"},
                      SettingInfo{"event_chi2", &T::event_chi2, 4, 100,
                                  "Largest chi2, for two degrees of freedom, of a track to its event's vertex"}};
  }
};

/// Finds collisions from the tracks alone. In continuous readout they get a time and a place, and come in order of
/// time. For tracks that have an `event`, each event gets one fitted vertex, if two tracks agree on it, or one track
/// and a stated beam. It throws `SettingError` if the drift velocity is the default, and the tracks contradict it.
class CollisionFinder : public Stage<CollisionFinder, CollisionSettings> {
public:
  using Stage::Stage;

  FoundCollisions operator()(const Tracks& tracks, const Conditions& conditions) {
    return run<FoundCollisions>(tracks, conditions);
  }

  static constexpr std::string_view name = "tpc::CollisionFinder";
  static constexpr std::string_view summary = "Finds collisions from the tracks alone.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<FoundCollisions(Tracks, Conditions)>{
        "The collisions, in order of time; or a fitted vertex for each `event`."}};
  }
};

} // namespace driftlane::tpc
