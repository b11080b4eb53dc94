#pragma once

// Each stage on this back end's `device`.

#include "core/engines.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

namespace readout {
std::unique_ptr<detail::DecoderEngine> make_decoder(const lib::DeviceContext& device);
} // namespace readout

namespace clustering {
std::unique_ptr<detail::ClusterEngine> make_cluster_finder(const lib::DeviceContext& device,
                                                           const tpc::ClusterSettings& settings);
} // namespace clustering

namespace tracking {
std::unique_ptr<detail::TrackEngine> make_tracker(const lib::DeviceContext& device,
                                                  const tpc::TrackerSettings& settings);
std::unique_ptr<detail::LooperEngine> make_looper_follower(const lib::DeviceContext& device,
                                                           const tpc::LooperSettings& settings);
} // namespace tracking

namespace vertexing {
std::unique_ptr<detail::CollisionEngine> make_collision_finder(const lib::DeviceContext& device,
                                                               const tpc::CollisionSettings& settings);
std::unique_ptr<detail::V0Engine> make_v0_finder(const lib::DeviceContext& device, const V0Settings& settings);
std::unique_ptr<detail::CascadeEngine> make_cascade_finder(const lib::DeviceContext& device,
                                                           const CascadeSettings& settings);
std::unique_ptr<detail::ProngEngine> make_prong_fitter(const lib::DeviceContext& device, const ProngSettings& settings);
} // namespace vertexing

namespace pixels {
std::unique_ptr<detail::HitEngine> make_hit_finder(const lib::DeviceContext& device,
                                                   const pixel::HitSettings& settings);
} // namespace pixels

} // namespace driftlane::DRIFTLANE_BACK_END
