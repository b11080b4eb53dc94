#include "stages.hpp"

#include "back_end.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

class Factory final : public detail::StageFactory {
public:
  explicit Factory(lib::DeviceContext device) : device_(std::move(device)) {}

  [[nodiscard]] const lib::Traffic& traffic() const override { return *device_.traffic; }
  [[nodiscard]] lib::LaneCounts& lane_counts() const override { return *device_.lane_counts; }

  [[nodiscard]] std::unique_ptr<detail::DecoderEngine> make_decoder() const override {
    return readout::make_decoder(device_);
  }
  [[nodiscard]] std::unique_ptr<detail::ClusterEngine> make(const tpc::ClusterSettings& settings) const override {
    return clustering::make_cluster_finder(device_, settings);
  }
  [[nodiscard]] std::unique_ptr<detail::TrackEngine> make(const tpc::TrackerSettings& settings) const override {
    return tracking::make_tracker(device_, settings);
  }
  [[nodiscard]] std::unique_ptr<detail::LooperEngine> make(const tpc::LooperSettings& settings) const override {
    return tracking::make_looper_follower(device_, settings);
  }
  [[nodiscard]] std::unique_ptr<detail::CollisionEngine> make(const tpc::CollisionSettings& settings) const override {
    return vertexing::make_collision_finder(device_, settings);
  }
  [[nodiscard]] std::unique_ptr<detail::V0Engine> make(const V0Settings& settings) const override {
    return vertexing::make_v0_finder(device_, settings);
  }
  [[nodiscard]] std::unique_ptr<detail::CascadeEngine> make(const CascadeSettings& settings) const override {
    return vertexing::make_cascade_finder(device_, settings);
  }
  [[nodiscard]] std::unique_ptr<detail::ProngEngine> make(const ProngSettings& settings) const override {
    return vertexing::make_prong_fitter(device_, settings);
  }
  [[nodiscard]] std::unique_ptr<detail::HitEngine> make(const pixel::HitSettings& settings) const override {
    return pixels::make_hit_finder(device_, settings);
  }

private:
  lib::DeviceContext device_;
};

} // namespace

extern "C" DRIFTLANE_API detail::StageFactory* DRIFTLANE_ENTRY_POINT(const lib::DeviceContext& device) {
  return device.number < BackEnd::n_devices() ? new Factory(device) : nullptr;
}

} // namespace driftlane::DRIFTLANE_BACK_END
