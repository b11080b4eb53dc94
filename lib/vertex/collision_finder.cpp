#include "core/engine.hpp"
#include "vertex/event_vertex.hpp"
#include "vertex/frame_vertices.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

class CollisionFinder final : public EngineOf<tpc::CollisionFinder> {
public:
  CollisionFinder(const DeviceContext& device, const tpc::CollisionSettings& settings)
      : executor_(device), settings_(settings) {}

  tpc::FoundCollisions run(const tpc::Tracks& tracks, const tpc::Conditions& conditions) override {
    check_made_with(tracks, conditions);
    const Executor::Call call(executor_);
    return (tracks.event.empty() ? fit_frame_vertices : fit_event_vertices)(executor_, tracks, conditions, settings_);
  }

private:
  Executor executor_;
  tpc::CollisionSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(tpc::CollisionFinder, vertexing::CollisionFinder)
