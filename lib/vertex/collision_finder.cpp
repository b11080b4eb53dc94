#include "core/engine.hpp"
#include "vertex/event_vertex.hpp"
#include "vertex/frame_vertices.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

void check_default_drift(const tpc::DriftVelocity& told, const tpc::Conditions& conditions) {
  constexpr float sigmas = 5; // Each of a run's many frames is tested on its own.
  const float used = conditions.drift_cm_per_bin;
  if (conditions.drift_is_checked_by_caller || used != tpc::Conditions{}.drift_cm_per_bin || told.size() == 0) return;
  if (!(abs(used - told.cm_per_bin[0]) > tpc::drift_tolerance * used + sigmas * told.error[0])) return;
  throw SettingError("the tracks contradict the default drift velocity, so z and all masses would be wrong; redo them "
                     "with the true one, which they tell as drift_cm_per_bin = " +
                     std::to_string(told.cm_per_bin[0]));
}

class CollisionFinder final : public EngineOf<tpc::CollisionFinder> {
public:
  CollisionFinder(const DeviceContext& device, const tpc::CollisionSettings& settings)
      : executor_(device), settings_(settings) {}

  tpc::FoundCollisions run(const tpc::Tracks& tracks, const tpc::Conditions& conditions) override {
    check_made_with(tracks, conditions);
    const Executor::Call call(executor_);
    auto found =
        (tracks.event.empty() ? fit_frame_vertices : fit_event_vertices)(executor_, tracks, conditions, settings_);
    check_default_drift(found.drift, conditions);
    return found;
  }

private:
  Executor executor_;
  tpc::CollisionSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(tpc::CollisionFinder, vertexing::CollisionFinder)
