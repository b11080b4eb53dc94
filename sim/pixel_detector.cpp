#include "sim/pixel_detector.hpp"

#include "sim/column_of.hpp"
#include "sim/pixel_phase2.hpp"
#include "sim/random.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <span>

namespace driftlane::sim {
namespace {

constexpr double full_circle = 2 * std::numbers::pi;
constexpr int modules_per_ladder = 8;
constexpr double module_length = 6.7; // cm, with its rim
constexpr std::uint32_t barrel_id = 1U << 28 | 1U << 25;
constexpr std::uint32_t endcap_id = 1U << 28 | 2U << 25;

/// Ladders alternate between two radii so that they overlap, and the inner ones face the other way.
void place_barrel(std::vector<PixelModule>& modules, const PixelLayer& layer, int number) {
  constexpr double stagger = 0.15; // cm
  const int n_ladders = layer.n_modules / modules_per_ladder;
  for (int ladder = 0; ladder < n_ladders; ++ladder) {
    const double azimuth = full_circle * (ladder + 0.5) / n_ladders;
    const double facing = ladder % 2 == 0 ? 1 : -1;
    const Vector v{0, 0, -1}, w = from_cylindrical(facing, azimuth, 0);
    for (int place = 1; place <= modules_per_ladder; ++place) {
      const double z = module_length * (place - (modules_per_ladder + 1) / 2.0);
      modules.push_back({.centre = from_cylindrical(layer.radius + facing * stagger, azimuth, z),
                         .u = cross(v, w),
                         .v = v,
                         .w = w,
                         .raw_id = barrel_id | number << 20 | (ladder + 1) << 12 | place << 2,
                         .is_barrel = true,
                         .layer = number});
    }
  }
}

/// Two rings of blades, turned like a turbine's, with a module on either face.
void place_disk(std::vector<PixelModule>& modules, const PixelLayer& layer, int number) {
  struct Ring {
    int n_blades;
    double radius;
    double offset; // Away from the collisions, cm.
  };
  constexpr std::array<Ring, 2> rings{{{22, 7.8, 0.9}, {34, 12.85, -0.9}}};
  constexpr double blade_turn = full_circle * 20 / 360, blade_thickness = 0.6;
  const int outwards = layer.z > 0 ? 1 : -1;
  const std::uint32_t disk_id = endcap_id | (outwards > 0 ? 2 : 1) << 23 | number << 18;
  for (int blade = 1; const Ring& ring : rings) {
    for (int i = 0; i < ring.n_blades; ++i, ++blade) {
      for (const int panel : {1, 2}) {
        const double azimuth = full_circle * (i + (panel - 1) / 2.0) / ring.n_blades;
        const double z = layer.z + outwards * (ring.offset + blade_thickness * (panel - 1.5));
        const Vector v = from_cylindrical(1, azimuth, 0);
        const Vector normal = from_cylindrical(std::sin(blade_turn), azimuth + full_circle / 4, std::cos(blade_turn));
        const Vector w = (panel == 1 ? -outwards : outwards) * normal;
        modules.push_back({.centre = from_cylindrical(ring.radius, azimuth, z),
                           .u = cross(v, w),
                           .v = v,
                           .w = w,
                           .raw_id = disk_id | blade << 12 | panel << 10 | 1 << 2,
                           .is_barrel = false,
                           .layer = number});
      }
    }
  }
}

pixel::Cabling cable(const std::vector<PixelModule>& modules) {
  constexpr std::uint32_t unused = pixel::no_module;
  struct Slot {
    std::uint32_t link = unused, roc = unused, raw_id = unused, chip = unused, module = unused;
  };
  constexpr int n_slots = 150 * pixel::links_per_fed * pixel::rocs_per_link; // As in CMS's files.
  std::vector<Slot> slots(n_slots);
  std::uint32_t slot = 0;
  for (std::uint32_t index = 0; index < modules.size(); ++index) {
    const PixelModule& module = modules[index];
    for (std::uint32_t chip = 0; chip < chips_per_module; ++chip) {
      const std::uint32_t link = module.first_link + chip / module.chips_per_link;
      const std::uint32_t roc = chip % module.chips_per_link + 1;
      slot = link * pixel::rocs_per_link + roc;
      slots[slot] = {link % pixel::links_per_fed + 1, roc, module.raw_id, chip, index};
    }
  }
  const auto is_empty = column_of<std::uint8_t>(slots, [](const Slot& s) { return s.module == unused; });
  return {.link = column_of<std::uint32_t>(slots, &Slot::link),
          .roc = column_of<std::uint32_t>(slots, &Slot::roc),
          .raw_id = column_of<std::uint32_t>(slots, &Slot::raw_id),
          .chip = column_of<std::uint32_t>(slots, &Slot::chip),
          .module = column_of<std::uint32_t>(slots, &Slot::module),
          .is_bad = is_empty,
          .is_skipped = is_empty,
          .highest_slot = slot};
}

/// Gains and pedestals differ from column to column, so that a calibration that reads the wrong ones shows.
pixel::Gains calibrate(std::size_t n_modules) {
  constexpr std::uint32_t bytes_per_module = 2 * pixel::module_columns * (pixel::module_rows / pixel::chip_rows);
  constexpr int n_live_codes = 250;
  std::vector<std::uint8_t> codes(n_modules * bytes_per_module);
  std::ranges::generate(codes, [random = Random(0)]() mutable { return random.bits() % n_live_codes; });
  std::vector<std::uint32_t> indices(n_modules);
  std::iota(indices.begin(), indices.end(), 0);
  return {.begin = column_of<std::uint32_t>(indices, [](std::uint32_t i) { return i * bytes_per_module; }),
          .end = column_of<std::uint32_t>(indices, [](std::uint32_t i) { return (i + 1) * bytes_per_module; }),
          .n_columns = std::vector<std::int32_t>(n_modules, pixel::module_columns),
          .codes = std::move(codes),
          .gain_min = 2.8F,
          .gain_step = 0.004F,
          .pedestal_min = 5,
          .pedestal_step = 0.08F};
}

pixel::Vector3 narrow(Vector a) { return {static_cast<float>(a.x), static_cast<float>(a.y), static_cast<float>(a.z)}; }

pixel::Modules describe(const std::vector<PixelModule>& modules, const pixel::Conditions& conditions) {
  using pixel::Vector2, pixel::Vector3;
  // How far the field moves charge that drifts through `share` of the sensor.
  const auto lorentz_drift = [&](double share) {
    return column_of<Vector2>(modules, [&](const PixelModule& m) {
      constexpr double hall_mobility = 0.106; // 1 / tesla
      const double thickness = m.is_barrel ? conditions.barrel_thickness : conditions.endcap_thickness;
      const Vector3 field = narrow(m.to_local({0, 0, share * thickness * hall_mobility * cms_field_tesla}));
      return Vector2{field[1], -field[0]};
    });
  };
  const auto errors = [&](Vector3 barrel, Vector3 endcap) {
    return column_of<Vector3>(modules, [&](const PixelModule& m) { return m.is_barrel ? barrel : endcap; });
  };
  return {.raw_id = column_of<std::uint32_t>(modules, &PixelModule::raw_id),
          .is_barrel = column_of<std::uint8_t>(modules, &PixelModule::is_barrel),
          .layer = column_of<std::uint16_t>(modules, &PixelModule::layer),
          .shift = lorentz_drift(0.5),
          .charge_width = lorentz_drift(1),
          .origin = column_of<Vector3>(modules, [](const PixelModule& m) { return narrow(m.to_local(-1 * m.centre)); }),
          .sigma_x = errors({0.0012F, 0.0015F, 0.003F}, {0.0015F, 0.002F, 0.004F}),
          .sigma_y = errors({0.0022F, 0.0035F, 0.007F}, {0.002F, 0.003F, 0.006F}),
          .centre = column_of<Vector3>(modules, [](const PixelModule& m) { return narrow(m.centre); }),
          .u = column_of<Vector3>(modules, [](const PixelModule& m) { return narrow(m.u); }),
          .v = column_of<Vector3>(modules, [](const PixelModule& m) { return narrow(m.v); })};
}

constexpr pixel::BeamSpot beam_spot{0.08F, -0.05F, 0.6F};

void build_phase1(PixelDetector& detector) {
  constexpr int n_barrel_layers = 4, disks_per_side = 3;
  auto& [layers, modules, conditions] = detector;
  layers = {{0, 96, 2.9, 0, 2},       {96, 224, 6.8, 0, 4},    {320, 352, 10.9, 0, 8}, {672, 512, 16, 0, 8},
            {1184, 112, 0, 32, 8},    {1296, 112, 0, 39.5, 8}, {1408, 112, 0, 49, 8},  {1520, 112, 0, -32, 8},
            {1632, 112, 0, -39.5, 8}, {1744, 112, 0, -49, 8}};
  for (int i = 0, link = 0; const PixelLayer& layer : layers) {
    if (layer.is_barrel()) {
      place_barrel(modules, layer, i + 1);
    } else {
      place_disk(modules, layer, (i - n_barrel_layers) % disks_per_side + 1);
    }
    for (PixelModule& module : std::span(modules).subspan(layer.first_module)) {
      module.first_link = link;
      module.chips_per_link = layer.chips_per_link;
      link += chips_per_module / layer.chips_per_link;
    }
    ++i;
  }
  conditions = {.feds = std::vector<std::uint32_t>(modules.back().first_link / pixel::links_per_fed + 1),
                .cabling = cable(modules),
                .gains = calibrate(modules.size())};
  std::iota(conditions.feds.begin(), conditions.feds.end(), pixel::first_fed);
  conditions.modules = describe(modules, conditions);
}

void build_phase2(PixelDetector& detector) {
  auto& [layers, modules, conditions] = detector;
  place_phase2(layers, modules);
  conditions = {.topology = pixel::Topology::phase2_split(), .barrel_thickness = 0.015F, .endcap_thickness = 0.015F};
  pixel::Modules& all = conditions.modules = describe(modules, conditions);
  all.sigma_x = all.sigma_y = {};
  all.n_rows = column_of<std::uint16_t>(modules, &PixelModule::n_pitches_x);
  all.n_cols = column_of<std::uint16_t>(modules, &PixelModule::n_pitches_y);
  all.pitch = column_of<pixel::Vector2>(modules, [](const PixelModule& m) {
    return pixel::Vector2{static_cast<float>(m.pitch_x), static_cast<float>(m.pitch_y)};
  });
}

} // namespace

PixelDetector::PixelDetector(PixelDetectorKind kind) {
  kind == PixelDetectorKind::phase1 ? build_phase1(*this) : build_phase2(*this);
  conditions.beam_spot = beam_spot;
  conditions.bz_tesla = cms_field_tesla;
  pixel::derive_average_geometry(conditions);
}

pixel::Conditions ideal_pixel_detector(PixelDetectorKind kind) { return PixelDetector(kind).conditions; }

} // namespace driftlane::sim
