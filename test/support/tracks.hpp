#pragma once

#include "sim/score.hpp"
#include "support/devices.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <cmath>
#include <numbers>
#include <numeric>

namespace driftlane::test {

using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;

struct Particle {
  double phi, tgl, q_pt;
  double time = 300;   ///< Of its collision.
  double length = 0;   ///< Of its flight in xy; 0 for as long as it moves outwards.
  double x = 0, z = 0; ///< Where it starts.
};

/// A cluster wherever the helix crosses the centre of a row, in the order of flight, with no errors.
inline tpc::Clusters ideal_clusters(const Particle& particle, const tpc::Conditions& conditions = in_alice) {
  constexpr double step = 0.002, sector_angle = std::numbers::pi / 9;
  const double curvature = -0.00299792458 * conditions.bz_tesla * particle.q_pt;
  const double length = particle.length > 0 ? particle.length : std::min(400.0, 3 / std::abs(curvature));
  std::vector<std::uint8_t> sectors, rows;
  std::vector<float> pads, times;
  double x = particle.x, y = 0, last_local_x = 0;
  for (int i = 0, last_sector = -1; i * step < length; ++i) {
    x += step * std::cos(particle.phi + curvature * step * (i + 0.5));
    y += step * std::sin(particle.phi + curvature * step * (i + 0.5));
    const double azimuth = std::atan2(-y, -x) + std::numbers::pi;
    const double z = particle.z + particle.tgl * step * (i + 1);
    const int sector = static_cast<int>(azimuth / sector_angle) % 18 + (z > 0 ? 0 : 18);
    const double local_x = std::hypot(x, y) * std::cos(azimuth - tpc::sector_azimuth(sector));
    const double local_y = std::hypot(x, y) * std::sin(azimuth - tpc::sector_azimuth(sector));
    const auto* const row =
        std::ranges::lower_bound(tpc::pad_rows, std::min(local_x, last_local_x), {}, &tpc::PadRow::x);
    if (sector == last_sector && row != tpc::pad_rows.end() && row->x < std::max(local_x, last_local_x)) {
      const double pad = tpc::side_of(sector) * local_y / row->pad_width + (row->n_pads - 1) / 2.0;
      if (pad >= 0 && pad <= row->n_pads - 1) {
        sectors.push_back(sector);
        rows.push_back(row - tpc::pad_rows.begin());
        pads.push_back(static_cast<float>(pad));
        times.push_back(static_cast<float>(particle.time + (250 - std::abs(z)) / conditions.drift_cm_per_bin));
      }
    }
    last_sector = sector;
    last_local_x = local_x;
  }
  const std::size_t n = rows.size();
  return {std::move(sectors),
          std::move(rows),
          std::move(pads),
          std::move(times),
          std::vector<float>(n, 0.5F),
          std::vector<float>(n, 0.5F),
          std::vector<std::uint16_t>(n, 25),
          std::vector<std::uint16_t>(n, 90),
          std::vector<std::uint8_t>(n)};
}

struct Reconstruction {
  sim::TpcFrame truth;
  tpc::Clusters clusters;
};

inline Reconstruction simulate(const sim::TpcSettings& settings, const tpc::Conditions& conditions = {}) {
  auto truth = sim::simulate_tpc(settings, conditions);
  auto clusters = tpc::ClusterFinder(Device::cpu())(truth.digits);
  return {std::move(truth), std::move(clusters)};
}

inline sim::PointEvents simulate_events(const sim::TpcSettings& settings, float bz_tesla = 0.5F) {
  return sim::simulate_points(settings, {.bz_tesla = bz_tesla, .detector = tpc::Detector::alice_run1()});
}

/// Half the central 68%.
inline double spread_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at(values.size() * 84 / 100) - values.at(values.size() * 16 / 100)) / 2;
}

inline bool is_finite(const tpc::Tracks& tracks) {
  bool finite = true;
  for_each_column(tracks, [&]<class T>(const auto& /*info*/, const Column<T>& column) {
    if constexpr (std::is_same_v<T, float>)
      finite = finite && std::ranges::all_of(column, [](float x) { return std::isfinite(x); });
  });
  return finite && std::ranges::all_of(
                       tracks.cov, [](const auto& cov) { return std::isfinite(std::reduce(cov.begin(), cov.end())); });
}

inline std::vector<std::size_t> first_rows(std::size_t n) {
  std::vector<std::size_t> rows(n);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

template <Table T> T joined(T first, const T& second) {
  for_each_column(first, [&](const auto& info, auto& column) {
    auto all = values(column);
    all.insert(all.end(), (second.*info.member).begin(), (second.*info.member).end());
    column = std::move(all);
  });
  return first;
}

} // namespace driftlane::test
