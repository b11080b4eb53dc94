#include "core/run_probe.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <array>
#include <cmath>

using namespace driftlane;
using namespace driftlane::test;
using Catch::Matchers::WithinAbs;

namespace {

using Parameters = std::array<double, 5>; // y, z, phi, tgl, q/pT at x = 0.

struct Point {
  double x, y, z, phi;
};

Point fly(const Parameters& track, double arc) {
  const auto [y, z, phi, tgl, q_pt] = track;
  const double curvature = -0.00299792458 * 0.5 * q_pt, end = phi + curvature * arc;
  return {(std::sin(end) - std::sin(phi)) / curvature, y - (std::cos(end) - std::cos(phi)) / curvature, z + arc * tgl,
          end};
}

/// Where a track crosses the plane across `reference`: y, z and phi there.
std::array<double, 3> crossing(const Parameters& track, double arc, const Point& reference) {
  Point point{};
  for (int i = 0; i < 10; ++i) {
    point = fly(track, arc);
    arc -= (point.x - reference.x) * std::cos(reference.phi) + (point.y - reference.y) * std::sin(reference.phi);
  }
  return {(point.y - reference.y) * std::cos(reference.phi) - (point.x - reference.x) * std::sin(reference.phi),
          point.z, point.phi};
}

} // namespace

TEST_CASE("a trajectory advances along its helix, with the Jacobian that differences give") {
  ON_EVERY_DEVICE();
  const Parameters track{0, 2, 0, 0.7, GENERATE(0.01, -3.0, 20.0)};
  const double arc = GENERATE(1.0, -60.0, 150.0);
  const Parameters deviation{0.3, -0.2, 0.004, 0.003, 0.05};
  WordColumns in;
  for (const double value : track) in.push_back({word(static_cast<float>(value))});
  in.push_back({word(static_cast<float>(arc))});
  for (const double value : deviation) in.push_back({word(static_cast<float>(value))});
  const auto out = probe(device, "advance", in);

  const Point end = fly(track, arc);
  const std::array expected{end.x, end.y, end.z, std::cos(end.phi), std::sin(end.phi)};
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK_THAT(real(out[i][0]), WithinAbs(expected[i], 1e-4));

  constexpr double step = 1e-3;
  Parameters varied = track;
  for (std::size_t i = 0; i < varied.size(); ++i) varied[i] += step * deviation[i];
  const auto before = crossing(track, arc, end), after = crossing(varied, arc, end);
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK_THAT(real(out[5 + i][0]) / deviation[4], WithinAbs((after[i] - before[i]) / step, i < 2 ? 2e-4 : 1e-5));
  }
}
