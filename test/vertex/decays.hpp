#pragma once

// Decays worked by hand, and checks that the vertex tests share.

#include "sim/particle.hpp"
#include "sim/tracks.hpp"
#include "support/devices.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <numeric>

namespace driftlane::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;

inline constexpr std::array all_methods{V0Method::aliroot, V0Method::aliroot_legacy, V0Method::dcafitter,
                                        V0Method::dcafitter_weighted};

using Vector = std::array<double, 3>;

struct Flight {
  int charge;
  Vector birth, momentum;
  std::int32_t collision = 0;
};

/// Each is given `arc` cm after its birth, in a frame that is `off` rad from its flight.
inline Tracks tracks_of(const std::vector<Flight>& particles, double bz_tesla, double arc = -3, double off = 0.1) {
  std::vector<float> x, alpha, y, z, snp, tgl, q_pt;
  std::vector<std::int32_t> collision;
  for (const auto& [charge, birth, p, its_collision] : particles) {
    const double pt = std::hypot(p[0], p[1]), half_turn = -0.00299792458 * bz_tesla * charge / pt * arc / 2;
    const double phi = std::atan2(p[1], p[0]), chord = half_turn == 0 ? arc : arc * std::sin(half_turn) / half_turn;
    const double global_x = birth[0] + chord * std::cos(phi + half_turn),
                 global_y = birth[1] + chord * std::sin(phi + half_turn);
    const double frame = phi + 2 * half_turn - off;
    x.push_back(static_cast<float>(global_x * std::cos(frame) + global_y * std::sin(frame)));
    alpha.push_back(static_cast<float>(frame));
    y.push_back(static_cast<float>(global_y * std::cos(frame) - global_x * std::sin(frame)));
    z.push_back(static_cast<float>(birth[2] + arc * p[2] / pt));
    snp.push_back(static_cast<float>(std::sin(off)));
    tgl.push_back(static_cast<float>(p[2] / pt));
    q_pt.push_back(static_cast<float>(charge / pt));
    collision.push_back(its_collision);
  }
  constexpr TrackCovariance cov{0.01F, 0, 0.01F, 0, 0, 1e-6F, 0, 0, 0, 1e-6F, 0, 0, 0, 0, 1e-4F};
  return {{std::move(x), std::move(alpha), std::move(y), std::move(z), std::move(snp), std::move(tgl), std::move(q_pt),
           std::vector(particles.size(), cov)},
          std::move(collision)};
}

inline Collisions at_origin(float bz_tesla, std::size_t n = 1) {
  const auto all = [n](float value) { return std::vector(n, value); };
  return {all(0), all(0), all(0), {}, all(bz_tesla)};
}

/// A K0S that flies along (0.8, 0, 0.6) and decays across its flight, 25 cm out. Each pion has 206 MeV/c there.
inline const std::vector<Flight> k0s{{+1, {20, 0, 15}, {0.8, 0.20597, 0.6}}, {-1, {20, 0, 15}, {0.8, -0.20597, 0.6}}};

template <Table T> bool all_finite(const T& table) {
  bool are_finite = true;
  for_each_column(table, [&]<class Value>(const auto& /*info*/, const Column<Value>& column) {
    for (const Value& value : column) {
      if constexpr (std::is_floating_point_v<Value>)
        are_finite = are_finite && std::isfinite(value);
      else if constexpr (std::is_class_v<Value>)
        are_finite = are_finite && std::isfinite(std::reduce(value.begin(), value.end()));
    }
  });
  return are_finite;
}

inline float median(std::vector<float> values) {
  REQUIRE_FALSE(values.empty());
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// A busy collision in which every third track has one value that no fit should give.
inline sim::SimulatedTracks hostile_tracks(double bz_tesla) {
  auto event = sim::simulate_tracks({.multiplicity = 150, .strangeness = 10, .bz_tesla = bz_tesla, .strays = 0.3});
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::array values{std::nanf(""), infinity, -infinity, 0.0F,  -1.0F, 0.99999994F,
                          1e-30F,        9e5F,     -9e17F,    9e17F, 3e38F, 2e-6F};
  Tracks& tracks = event.tracks;
  const std::array columns{&tracks.x, &tracks.alpha, &tracks.y, &tracks.z, &tracks.snp, &tracks.tgl, &tracks.q_pt};
  sim::Random random(1);
  for (std::size_t row = 0; row < tracks.size(); row += 3) {
    const float value = values[random.bits() % values.size()];
    if (random.chance(0.5)) {
      set(*columns[random.bits() % columns.size()], row, value);
    } else {
      TrackCovariance cov = tracks.cov[row];
      cov[random.bits() % cov.size()] = value;
      set(tracks.cov, row, cov);
    }
  }
  std::vector<std::size_t> rows(tracks.size() + 20); // Some come twice.
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = i % tracks.size();
  tracks = rows_of(tracks, rows);
  return event;
}

} // namespace driftlane::test
