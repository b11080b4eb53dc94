#pragma once

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::tpc {

struct CollisionSettings {
  float z_sigma = 6;
  int min_tracks = 3;

  static constexpr std::string_view section = "collision";
  static constexpr auto settings() {
    using T = CollisionSettings;
    return std::tuple{SettingInfo{"z_sigma", &T::z_sigma, 0.1F, 30,
                                  "Standard deviation of the collisions' z, cm; they are sought to 4 times this"},
                      SettingInfo{"min_tracks", &T::min_tracks, 1, 100000, "Fewest tracks that point to a collision"}};
  }
};

/// Finds the collisions' times and z from the tracks alone, in order of time. The beam is taken to be at x = y = 0.
class DRIFTLANE_API CollisionFinder {
public:
  explicit CollisionFinder(const Device& device, const CollisionSettings& settings = {});

  Collisions operator()(const Tracks& tracks, const Conditions& conditions);

private:
  detail::EnginePointer engine_;
};

} // namespace driftlane::tpc
