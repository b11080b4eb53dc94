#pragma once

// How well pixel tracks and vertices match a simulation's truth; docs/simulation.md has the definitions.

#include "sim/pixel.hpp"

#include <driftlane/pixel/tracks.hpp>

namespace driftlane::sim {

/// By hit. One that merges several particles' charge has a row for each.
struct HitLabels {
  Column<std::uint32_t> hit, particle;

  [[nodiscard]] std::size_t size() const { return hit.size(); }
  static constexpr std::string_view name = "hit_labels";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"hit", &HitLabels::hit}, ColumnInfo{"particle", &HitLabels::particle}};
  }
};

/// Each true hit labels the nearest of these in its module, which come by event and module.
[[nodiscard]] HitLabels label_hits(const PixelBatch& truth, const pixel::Hits& hits);

inline constexpr float findable_pixel_pt = 0.6F; ///< GeV/c

struct PixelScore {
  std::vector<int> particle; ///< By track: the one that it matches, or -1.
  int findable = 0, findable_collisions = 0;
  double efficiency = 0, fake_rate = 0, duplicate_rate = 0;
  double vertex_efficiency = 0, vertex_fake_rate = 0;
};

/// Findable primaries have a pT from `pt_min` to below `pt_max`.
[[nodiscard]] PixelScore score_pixel_tracks(const PixelBatch& truth, const pixel::Hits& hits,
                                            const pixel::TrackHits& track_hits, const pixel::FoundVertices& found,
                                            float pt_min = findable_pixel_pt, float pt_max = 1e4F);

} // namespace driftlane::sim
