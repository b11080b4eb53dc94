#include "tpc/track/cylinder_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

namespace driftlane::lib {
namespace {

using Columns = std::array<const Column<float>*, 3>;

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

CylinderNodes nodes_of(std::string_view table, const Columns& places, const Columns& values, std::size_t n_grids) {
  const std::size_t size = places[0]->size();
  if (size == 0) return {};
  CylinderNodes nodes;
  auto& [r, phi, z] = nodes.grid;
  r = axis_of(*places[0], 1, size);
  phi = axis_of(*places[1], r.n, size);
  phi.step = 2 * std::numbers::pi_v<float> / static_cast<float>(phi.n);
  z = axis_of(*places[2], std::size_t{1} * r.n * phi.n, size);

  const std::size_t expected = n_grids * r.n * phi.n * z.n;
  if (size != expected)
    refuse(table, std::min(size, expected), "breaks off the regular grid that the first rows begin");
  for (std::size_t row = 0; row < size; ++row) {
    std::size_t rest = row;
    for (int i = 0; const CylinderGrid::Axis& axis : {r, phi, z}) {
      const float due = axis.first + axis.step * static_cast<float>(rest % axis.n);
      if (!(std::abs((*places[i++])[row] - due) < 0.01F * axis.step)) {
        refuse(table, row,
               "is off the grid: r must change fastest, then phi, in equal steps and round the full circle");
      }
      rest /= axis.n;
    }
    for (const float value :
         nodes.values.emplace_back(std::array{(*values[0])[row], (*values[1])[row], (*values[2])[row]})) {
      if (!(std::abs(value) <= 100)) refuse(table, row, "has a value that is not a number from -100 to 100");
    }
  }
  phi.first = std::remainder(phi.first, 2 * std::numbers::pi_v<float>);
  return nodes;
}

} // namespace

CylinderNodes field_nodes(const tpc::FieldMap& map) {
  check_shape(map);
  return nodes_of(tpc::FieldMap::name, {&map.r, &map.phi, &map.z}, {&map.b_r, &map.b_phi, &map.b_z}, 1);
}

CylinderNodes distortion_nodes(const tpc::DistortionMap& map) {
  check_shape(map);
  for (std::size_t row = 0; row < map.size(); ++row) {
    if (map.side[row] != (2 * row < map.size() ? 1 : -1)) {
      refuse(tpc::DistortionMap::name, row, "has the wrong side: +1 in the first half of the rows, -1 in the second");
    }
  }
  return nodes_of(tpc::DistortionMap::name, {&map.r, &map.phi, &map.drift}, {&map.dr, &map.drphi, &map.dz}, 2);
}

} // namespace driftlane::lib
