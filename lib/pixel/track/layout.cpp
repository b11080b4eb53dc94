#include "pixel/track/layout.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <set>

namespace driftlane::lib {
namespace {

using pixel::Vector2, pixel::Vector3;

struct Interval {
  float low = std::numeric_limits<float>::max(), high = -low;

  void widen(float value) { low = std::min(low, value), high = std::max(high, value); }
};

class ModuleShapes {
public:
  explicit ModuleShapes(const pixel::Conditions& conditions) : conditions_(conditions), all_(conditions.modules) {}

  [[nodiscard]] bool is_present(std::size_t module) const { return all_.n_rows.empty() || all_.n_rows[module] > 0; }

  [[nodiscard]] Vector2 pitch(std::size_t module) const {
    return all_.pitch.empty() ? Vector2{conditions_.pitch_x, conditions_.pitch_y} : all_.pitch[module];
  }

  /// Its centre, and then its corners.
  [[nodiscard]] std::array<Vector3, 5> points(std::size_t module) const {
    const pixel::Topology& topology = conditions_.topology;
    const auto half = [&](const auto& sizes, int usual, int per_chip, int axis) {
      const int n = sizes.empty() ? usual : sizes[module];
      return 0.5F * pitch(module)[axis] * static_cast<float>(n + (per_chip > 0 ? 2 * n / per_chip : 0));
    };
    const float x = half(all_.n_rows, topology.n_rows, topology.rows_per_chip, 0),
                y = half(all_.n_cols, topology.n_cols, topology.cols_per_chip, 1);
    const auto at = [&](float local_x, float local_y) {
      Vector3 point{-conditions_.beam_spot.x, -conditions_.beam_spot.y, -conditions_.beam_spot.z};
      for (int i = 0; i < 3; ++i)
        point[i] += all_.centre[module][i] + local_x * all_.u[module][i] + local_y * all_.v[module][i];
      return point;
    };
    return {at(0, 0), at(-x, -y), at(-x, y), at(x, -y), at(x, y)};
  }

private:
  const pixel::Conditions& conditions_;
  const pixel::Modules& all_;
};

float radius_of(const Vector3& point) { return std::sqrt(point[0] * point[0] + point[1] * point[1]); }

/// A layer of the conditions that has modules.
struct Found {
  PixelLayer layer;
  std::size_t number, begin, end;
};

std::vector<Found> measure_layers(const pixel::Conditions& conditions, const ModuleShapes& shapes) {
  constexpr float margin = 0.05F, least_error = 8e-4F; // cm
  std::vector<Found> found;
  const auto& sizes = conditions.topology.layers.n_modules;
  for (std::size_t number = 0, end = 0; number < sizes.size(); ++number) {
    const std::size_t begin = std::exchange(end, end + sizes[number]);
    Interval r, z;
    std::size_t sample = end;
    for (std::size_t module = begin; module < end; ++module) {
      if (!shapes.is_present(module)) continue;
      sample = module;
      for (const Vector3& point : shapes.points(module)) r.widen(radius_of(point)), z.widen(point[2]);
    }
    if (sample == end) continue;
    const bool is_barrel = conditions.modules.is_barrel[sample] != 0;
    const Interval depth = is_barrel ? r : z, along = is_barrel ? z : r;
    const bool has_shape = depth.low * depth.high > 0 && along.high > along.low && r.high + z.high - z.low < 1e4F;
    if (!has_shape) {
      throw InputError(
          "layer " + std::to_string(number) +
          " is neither a barrel round the beam spot nor a disk on one side of it, so no tracks can be found");
    }
    const auto variance = [&](float share, int axis) {
      const float error = share * shapes.pitch(sample)[axis];
      return error * error + least_error * least_error;
    };
    found.push_back(
        {{is_barrel, (depth.low + depth.high) / 2, (depth.high - depth.low) / 2 + margin, along.low, along.high,
          PixelLayer::n_along / (along.high - along.low),
          is_barrel ? conditions.material.barrel : conditions.material.endcap, variance(0.1F, 0), variance(0.15F, 1)},
         number,
         begin,
         end});
  }
  std::ranges::stable_sort(found, {},
                           [](const Found& one) { return std::pair(one.layer.is_barrel, -std::abs(one.layer.depth)); });
  return found;
}

/// Straight lines from the beam show which layers follow each other, with at most one between them.
std::vector<PixelLayerPair> derive_pairs(const std::vector<PixelLayer>& layers, float z0_max) {
  constexpr float flattest = 0.05F, steepest = 60, step = 1.05F;
  std::vector<std::uint8_t> is_pair(layers.size() * layers.size());
  std::vector<std::size_t> crossed;
  const auto follow = [&](float z0, float tgl) {
    crossed.clear();
    for (std::size_t i = 0; i < layers.size(); ++i) {
      const PixelLayer& layer = layers[i];
      const float along = layer.is_barrel ? z0 + tgl * layer.depth : (layer.depth - z0) / tgl;
      if (along > layer.low && along < layer.high) crossed.push_back(i);
    }
    for (std::size_t outer = 0; outer < crossed.size(); ++outer) {
      for (std::size_t inner = outer + 1; inner <= outer + 2 && inner + 1 < crossed.size(); ++inner)
        is_pair[crossed[outer] * layers.size() + crossed[inner]] = 1;
    }
  };
  // NOLINTNEXTLINE(bugprone-float-loop-counter): the steps need not be exact.
  for (float tgl = flattest; tgl < steepest; tgl *= step) {
    for (const float z0 : {-z0_max / 2, 0.0F, z0_max / 2}) follow(z0, tgl), follow(z0, -tgl);
  }
  std::vector<PixelLayerPair> pairs;
  for (int i = 0, n = static_cast<int>(layers.size()); i < n * n; ++i) {
    if (is_pair[i] != 0) pairs.push_back({i / n, i % n});
  }
  return pairs;
}

std::vector<PixelLayerPair> stated_pairs(const pixel::LayerPairs& stated, const std::vector<Found>& layers) {
  const auto place_of = [&](std::size_t number) {
    return static_cast<int>(std::ranges::find(layers, number, &Found::number) - layers.begin());
  };
  std::set<std::pair<int, int>> unique;
  for (std::size_t row = 0; row < stated.size(); ++row)
    unique.insert(std::minmax({place_of(stated.inner[row]), place_of(stated.outer[row])}));
  std::vector<PixelLayerPair> pairs;
  for (const auto& [outer, inner] : unique) {
    if (std::cmp_less(inner, layers.size())) pairs.push_back({outer, inner});
  }
  return pairs;
}

void mark_cells(const PixelLayer& layer, const std::array<Vector3, 5>& points, std::uint8_t* cells) {
  constexpr float turn = 2 * std::numbers::pi_v<float>;
  const auto azimuth = [](const Vector3& point) { return std::atan2(point[1], point[0]); };
  Interval phi, along;
  for (const Vector3& point : points) {
    const float unwrapped = azimuth(points[0]) + std::remainder(azimuth(point) - azimuth(points[0]), turn);
    phi.widen((unwrapped / turn + 1.5F) * PixelLayer::n_phi);
    along.widen(((layer.is_barrel ? point[2] : radius_of(point)) - layer.low) * layer.cells_per_cm);
  }
  for (int row = static_cast<int>(phi.low); row <= static_cast<int>(phi.high); ++row) {
    for (int cell = static_cast<int>(along.low);
         cell <= std::min(static_cast<int>(along.high), PixelLayer::n_along - 1); ++cell)
      cells[row % PixelLayer::n_phi * PixelLayer::n_along + cell] = 1;
  }
}

} // namespace

PixelLayout::PixelLayout(const pixel::Conditions& conditions, float z0_max)
    : layer_of_module(conditions.modules.size(), -1), modules(conditions.modules.size()) {
  const pixel::Modules& all = conditions.modules;
  const ModuleShapes shapes(conditions);
  const std::vector<Found> found = measure_layers(conditions, shapes);
  for (const auto& [layer, number, begin, end] : found) {
    for (std::size_t module = begin; module < end; ++module) {
      if (!shapes.is_present(module)) continue;
      const bool runs_along_beam = layer.is_barrel && std::abs(all.v[module][2]) > 0.99F;
      layer_of_module[module] = static_cast<int>(layers.size());
      modules[module] = {all.u[module], all.v[module], layer.material,
                         runs_along_beam ? shapes.pitch(module)[1] / (8 * conditions.barrel_thickness) : 0};
    }
    layers.push_back(layer);
  }
  pairs =
      conditions.layer_pairs.size() > 0 ? stated_pairs(conditions.layer_pairs, found) : derive_pairs(layers, z0_max);
  is_dead.resize(layers.size() * PixelLayer::n_cells);
  for (const std::size_t module : conditions.dead_modules.module) {
    if (const int layer = layer_of_module[module]; layer >= 0)
      mark_cells(layers[layer], shapes.points(module), &is_dead[std::size_t{1} * layer * PixelLayer::n_cells]);
  }
}

} // namespace driftlane::lib
