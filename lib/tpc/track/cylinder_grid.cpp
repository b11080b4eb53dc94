#include "tpc/track/cylinder_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

namespace driftlane::lib {
namespace {

using Columns = std::array<const Column<float>*, 3>;
constexpr float full_circle = 2 * std::numbers::pi_v<float>;

[[noreturn]] void refuse(std::string_view table, std::size_t row, std::string_view why) {
  throw InputError(std::string(table) + " row " + std::to_string(row) + " " + std::string(why));
}

/// The axis along which every `stride`-th row of the first `size` rises.
CylinderGrid::Axis axis_of(const Column<float>& places, std::size_t stride, std::size_t size) {
  std::size_t n = 1;
  while (n * stride < size && places[n * stride] > places[(n - 1) * stride]) ++n;
  return {static_cast<int>(n), places[0],
          n > 1 ? (places[(n - 1) * stride] - places[0]) / static_cast<float>(n - 1) : 1};
}

/// Throws unless every row lies where the grid has it.
void check_places(std::string_view table, const Columns& places, const CylinderGrid& grid) {
  for (std::size_t row = 0; row < places[0]->size(); ++row) {
    const std::size_t sector = grid.n_sectors > 0 ? row / grid.size() % grid.n_sectors : 0;
    std::size_t rest = row;
    for (int i = 0; const CylinderGrid::Axis& axis : {grid.r, grid.phi, grid.z}) {
      float miss = (*places[i])[row] - axis.first - axis.step * static_cast<float>(rest % axis.n);
      if (i++ == 1 && sector > 0)
        miss = std::remainder(miss - full_circle * static_cast<float>(sector) / grid.n_sectors, full_circle);
      if (!(std::abs(miss) < 0.01F * axis.step)) {
        refuse(table, row,
               std::string("is off the grid: r must change fastest, then phi, in equal steps and ") +
                   (grid.n_sectors > 0 ? "alike in every sector" : "round the full circle"));
      }
      rest /= axis.n;
    }
  }
}

CylinderGrid grid_of(std::string_view table, const Columns& places, std::size_t n_sides, int n_sectors) {
  const std::size_t size = places[0]->size(), n_grids = n_sides * std::max(n_sectors, 1);
  CylinderGrid grid{.n_sectors = n_sectors};
  auto& [r, phi, z, _] = grid;
  r = axis_of(*places[0], 1, size);
  phi = axis_of(*places[1], r.n, n_sectors > 0 ? size / n_grids : size);
  if (n_sectors == 0) phi.step = full_circle / static_cast<float>(phi.n);
  z = axis_of(*places[2], std::size_t{1} * r.n * phi.n, size);

  const std::size_t expected = n_grids * r.n * phi.n * z.n;
  if (size != expected)
    refuse(table, std::min(size, expected), "breaks off the regular grid that the first rows begin");
  check_places(table, places, grid);
  phi.first = std::remainder(phi.first, full_circle);
  return grid;
}

/// Adds `factor` times the values to the nodes.
void add_values(std::string_view table, const Columns& values, float factor, CylinderNodes& nodes) {
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    for (std::size_t row = 0; const float value : *values[axis]) {
      if (!(std::abs(value) <= 100)) refuse(table, row, "has a value that is not a number from -100 to 100");
      nodes.values[row++][axis] += factor * value;
    }
  }
}

/// Those of a side; 0 if the map has none.
int count_sectors(const tpc::DistortionMap& map) {
  const std::size_t n = map.sector.empty() ? 0 : map.sector[map.size() / 2 - 1] + 1;
  for (std::size_t row = 0; row < map.sector.size(); ++row) {
    if (map.sector[row] != 2 * n * row / map.size())
      refuse(tpc::DistortionMap::name, row,
             "has the wrong sector: each has as many rows, side A's from 0 and then side C's");
  }
  return static_cast<int>(n);
}

} // namespace

CylinderNodes field_nodes(const tpc::FieldMap& map) {
  check_shape(map);
  if (map.size() == 0) return {};
  CylinderNodes nodes{grid_of(map.name, {&map.r, &map.phi, &map.z}, 1, 0), decltype(nodes.values)(map.size())};
  add_values(map.name, {&map.b_r, &map.b_phi, &map.b_z}, 1, nodes);
  return nodes;
}

CylinderNodes distortion_nodes(const tpc::Conditions& conditions) {
  const tpc::DistortionMap& map = conditions.distortion_map;
  check_shape(map);
  if (map.size() == 0) return {};
  for (std::size_t row = 0; row < map.size(); ++row) {
    if (map.side[row] != (row < map.size() / 2 ? 1 : -1) || map.size() == 1)
      refuse(map.name, row, "has the wrong side: +1 in the first half of the rows, -1 in the second");
  }
  CylinderNodes nodes{grid_of(map.name, {&map.r, &map.phi, &map.drift}, 2, count_sectors(map)),
                      decltype(nodes.values)(map.size())};
  add_values(map.name, {&map.dr, &map.drphi, &map.dz}, conditions.distortion_scale, nodes);
  add_values(map.name, {&map.dr_change, &map.drphi_change, &map.dz_change}, conditions.distortion_change, nodes);
  return nodes;
}

} // namespace driftlane::lib
