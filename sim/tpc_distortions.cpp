#include "sim/tpc_distortions.hpp"

#include "sim/column_of.hpp"

#include <driftlane/tpc/geometry.hpp>

#include <numbers>
#include <vector>

namespace driftlane::sim {
namespace {

using std::numbers::pi;
constexpr double length = tpc::drift_length;

struct Node {
  int side;
  double r, phi, z;
};

/// What to add along r, phi and z to a measured place, whose `z` is its drift.
Vector correction(double largest, const Node& place) {
  const double outwards = (place.r - 85) / 162, drift = place.z / length;
  const double radial = -0.94 * largest * drift * std::cos(pi * outwards) * (0.8 + 0.2 * std::cos(place.phi));
  return {radial, 0.35 * place.side * radial, place.side * largest * drift * (1 - drift) * std::sin(pi * outwards)};
}

} // namespace

Vector Distortions::measured(Vector position, int side) const {
  Vector guess = position;
  for (int i = 0; i < 6 && largest != 0; ++i) {
    const double phi = std::atan2(guess.y, guess.x);
    const Vector shift = correction(largest, {side, transverse(guess), phi, length - side * guess.z});
    guess = position - from_cylindrical(shift.x, phi, shift.z) - from_cylindrical(shift.y, phi + pi / 2, 0);
  }
  return guess;
}

tpc::DistortionMap Distortions::map() const {
  std::vector<Node> nodes;
  for (const int side : {1, -1}) {
    for (int drift = 0; drift <= 250 && largest != 0; drift += 10) {
      for (int step = 0; step < 36; ++step) {
        for (int r = 80; r <= 255; r += 5) nodes.push_back({side, 1.0 * r, step * pi / 18, 1.0 * drift});
      }
    }
  }
  const auto component = [&](double Vector::* axis) {
    return column_of<float>(nodes, [&](const Node& node) { return correction(largest, node).*axis; });
  };
  return {column_of<std::int8_t>(nodes, &Node::side),
          column_of<float>(nodes, &Node::r),
          column_of<float>(nodes, &Node::phi),
          column_of<float>(nodes, &Node::z),
          component(&Vector::x),
          component(&Vector::y),
          component(&Vector::z)};
}

} // namespace driftlane::sim
