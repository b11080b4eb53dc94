#pragma once

#include "core/primitives.hpp"
#include "pixel/track/layout.hpp"
#include "track/helix.hpp"

#include <driftlane/pixel/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

using namespace track;
using Layer = PixelLayer;

/// The columns of `pixel::Hits` that the tracker reads.
struct HitViews {
  View<const std::uint32_t> event;
  View<const std::uint16_t> module;
  View<const std::int16_t> size_y;
  View<const float> x, y, z, variance_x, variance_y;
};

/// The detector and the settings, for kernels.
struct Model {
  View<const Layer> layers;
  int n_layers;
  View<const int> layer_of_module;
  View<const std::array<float, 8>> modules; ///< Each a `PixelModuleFacts`.
  View<const std::uint8_t> is_dead;
  pixel::Material material;
  float bending; ///< `curvature_per_q_pt` of the field.
  pixel::TrackerSettings settings;

  /// If not, every track scatters as one of 1 GeV/c.
  [[nodiscard]] bool measures_pt() const { return bending != 0; }
};

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
