#include "sim/pixel_phase2.hpp"

#include <numbers>
#include <span>

namespace driftlane::sim {
namespace {

constexpr double full_circle = 2 * std::numbers::pi;
constexpr int narrow_rows = 672, wide_rows = 1344, n_columns = 434;

PixelModule module_at(Vector centre, Vector v, Vector w, int n_rows, bool is_barrel, int layer) {
  return {.centre = centre,
          .u = cross(v, w),
          .v = v,
          .w = w,
          .raw_id = 0,
          .is_barrel = is_barrel,
          .layer = layer,
          .first_link = 0,
          .chips_per_link = 0,
          .n_pitches_x = n_rows,
          .n_pitches_y = n_columns,
          .pitch_x = 0.0025,
          .pitch_y = 0.01};
}

void place_barrel(std::vector<PixelModule>& modules, int layer, double radius, int n_ladders) {
  constexpr double stagger = 0.15, ladder_length = 39.4; // cm
  const int per_ladder = layer == 1 ? 18 : 9;
  for (int ladder = 0; ladder < n_ladders; ++ladder) {
    const double azimuth = full_circle * (ladder + 0.5) / n_ladders, facing = ladder % 2 == 0 ? 1 : -1;
    for (int place = 0; place < per_ladder; ++place) {
      const Vector centre =
          from_cylindrical(radius + facing * stagger, azimuth, ladder_length * ((place + 0.5) / per_ladder - 0.5));
      PixelModule& module = modules.emplace_back(module_at(centre, {0, 0, -1}, from_cylindrical(facing, azimuth, 0),
                                                           layer <= 2 ? narrow_rows : wide_rows, true, layer));
      if (layer == 1) module.n_pitches_x /= 2, module.pitch_x = module.pitch_y = 0.005;
    }
  }
}

struct Ring {
  int n_modules, n_rows;
  double radius;
};

/// Neighbours lie on the two faces of a support, and neighbouring rings on two supports.
void place_disk(std::vector<PixelModule>& modules, int disk, double z, std::span<const Ring> rings) {
  for (double support = -0.5; const Ring& ring : rings) {
    for (int i = 0; i < ring.n_modules; ++i) {
      const double azimuth = full_circle * i / ring.n_modules, face = i % 2 == 0 ? 1 : -1;
      modules.push_back(module_at(from_cylindrical(ring.radius, azimuth, z + support + 0.2 * face),
                                  from_cylindrical(1, azimuth, 0), {0, 0, face}, ring.n_rows, false, disk));
    }
    support = -support;
  }
}

} // namespace

void place_phase2(std::vector<PixelLayer>& layers, std::vector<PixelModule>& modules) {
  const auto close_layer = [&](double radius, double z) {
    const int first = layers.empty() ? 0 : layers.back().first_module + layers.back().n_modules;
    layers.push_back({first, static_cast<int>(modules.size()) - first, radius, z, 0});
  };
  for (int layer = 1; const auto& [radius, n_ladders] : {std::pair{3.0, 12}, {6.15, 24}, {10.45, 20}, {14.65, 28}}) {
    place_barrel(modules, layer++, radius, n_ladders);
    close_layer(radius, 0);
  }
  constexpr std::array<Ring, 4> small{
      {{20, narrow_rows, 5.3}, {32, narrow_rows, 8.1}, {24, wide_rows, 11}, {32, wide_rows, 14.2}}};
  constexpr std::array<Ring, 5> large{
      {{20, wide_rows, 8.5}, {28, wide_rows, 12.5}, {36, wide_rows, 16.3}, {44, wide_rows, 20}, {48, wide_rows, 23.3}}};
  constexpr int n_small = 8;
  for (const double side : {1, -1}) {
    for (int disk = 1;
         const double z : {25.3, 32.3, 41.2, 52.6, 67.2, 84.2, 109.6, 139.7, 175.0, 201.0, 231.0, 265.0}) {
      place_disk(modules, disk, side * z, disk <= n_small ? std::span<const Ring>(small) : large);
      close_layer(0, side * z);
      ++disk;
    }
  }
}

} // namespace driftlane::sim
