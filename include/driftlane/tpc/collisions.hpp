#pragma once

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::tpc {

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

/// Finds collisions from the tracks alone. In continuous readout they get a time and z, come in order of time, and lie
/// on the conditions' beam. For tracks that have an `event`, each event gets one fitted vertex, if two tracks agree on
/// it, or one track and a stated beam.
class CollisionFinder : public Stage<CollisionFinder, CollisionSettings> {
public:
  using Stage::Stage;

  Collisions operator()(const Tracks& tracks, const Conditions& conditions) {
    return run<Collisions>(tracks, conditions);
  }

  static constexpr std::string_view name = "tpc::CollisionFinder";
  static constexpr std::string_view summary = "Finds collisions from the tracks alone.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<Collisions(Tracks, Conditions)>{
        "The collisions, in order of time; or a fitted vertex for each `event`."}};
  }
};

} // namespace driftlane::tpc
