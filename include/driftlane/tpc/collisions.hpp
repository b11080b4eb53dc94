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
class DRIFTLANE_API CollisionFinder {
public:
  explicit CollisionFinder(const Device& device, const CollisionSettings& settings = {});

  Collisions operator()(const Tracks& tracks, const Conditions& conditions);

private:
  detail::EnginePointer engine_;
};

} // namespace driftlane::tpc
