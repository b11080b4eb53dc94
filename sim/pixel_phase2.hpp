#pragma once

#include "sim/pixel_detector.hpp"

namespace driftlane::sim {

/// Four barrel layers, and twelve disks on each side, at about CMS's places. The first layer has square pixels.
void place_phase2(std::vector<PixelLayer>& layers, std::vector<PixelModule>& modules);

} // namespace driftlane::sim
