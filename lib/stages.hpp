#pragma once

// Each stage on this back end's `device`.

#include "core/engines.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

std::unique_ptr<detail::DecoderEngine> make_decoder(int device);
std::unique_ptr<detail::ClusterEngine> make_cluster_finder(int device, const tpc::ClusterSettings& settings);
std::unique_ptr<detail::TrackEngine> make_tracker(int device, const tpc::TrackerSettings& settings);
std::unique_ptr<detail::V0Engine> make_v0_finder(int device, const V0Settings& settings);
std::unique_ptr<detail::HitEngine> make_hit_finder(int device, const pixel::HitSettings& settings);

} // namespace driftlane::DRIFTLANE_BACK_END
