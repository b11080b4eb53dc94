#pragma once

#include <driftlane/pixel/conditions.hpp>
#include <driftlane/pixel/hits.hpp>
#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace driftlane::sim {

enum class PixelDetectorKind : std::uint8_t { phase1, phase2 };

/// Aligned modules, all alive, around an off-centre beam spot: 1856 with their cabling, or 4000 without.
[[nodiscard]] pixel::Conditions ideal_pixel_detector(PixelDetectorKind kind = PixelDetectorKind::phase1);

/// One event's fragments, with their bytes.
struct PixelEvent {
  struct Fragment {
    std::uint32_t fed = 0;
    std::vector<std::byte> bytes;
  };

  std::vector<Fragment> fragments;

  /// Valid as long as this event is.
  [[nodiscard]] pixel::RawEvent view() const;
};

/// Where particles crossed the middle plane of a sensor, by event and module.
struct TrueHits {
  Column<std::uint32_t> event;
  Column<std::uint16_t> module;
  Column<float> x_local, y_local; ///< cm
  Column<std::uint32_t> particle;

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "true_hits";
  static constexpr auto columns() {
    using T = TrueHits;
    return std::tuple{ColumnInfo{"event", &T::event}, ColumnInfo{"module", &T::module},
                      ColumnInfo{"x_local", &T::x_local}, ColumnInfo{"y_local", &T::y_local},
                      ColumnInfo{"particle", &T::particle}.optional()};
  }
};

/// The charged ones. Positions are from the beam spot.
struct PixelParticles {
  Column<std::int32_t> collision, pdg;
  Column<std::int8_t> charge;
  Column<std::uint8_t> is_primary;
  Column<std::uint8_t> n_layers,
      n_dead; ///< The layers in which it crossed a live module; the dead modules that it crossed.
  Column<float> vx, vy, vz, px, py, pz; ///< At birth.

  [[nodiscard]] std::size_t size() const { return pdg.size(); }
  static constexpr std::string_view name = "particles";
  static constexpr auto columns() {
    using T = PixelParticles;
    return std::tuple{ColumnInfo{"collision", &T::collision}.rows_of("collisions"),
                      ColumnInfo{"pdg", &T::pdg},
                      ColumnInfo{"charge", &T::charge},
                      ColumnInfo{"is_primary", &T::is_primary},
                      ColumnInfo{"n_layers", &T::n_layers},
                      ColumnInfo{"n_dead", &T::n_dead},
                      ColumnInfo{"vx", &T::vx},
                      ColumnInfo{"vy", &T::vy},
                      ColumnInfo{"vz", &T::vz},
                      ColumnInfo{"px", &T::px},
                      ColumnInfo{"py", &T::py},
                      ColumnInfo{"pz", &T::pz}};
  }
};

struct PixelCollisions {
  Column<std::uint32_t> event;
  Column<float> x, y, z; ///< From the beam spot.

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "collisions";
  static constexpr auto columns() {
    using T = PixelCollisions;
    return std::tuple{ColumnInfo{"event", &T::event}, ColumnInfo{"x", &T::x}, ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z}};
  }
};

/// A batch of simulated events, with their conditions and truth.
struct PixelBatch {
  pixel::Conditions conditions;   ///< Those of `ideal_pixel_detector`, with the field and the dead modules.
  std::vector<PixelEvent> events; ///< Of Phase-1.
  TrueHits true_hits;
  pixel::InputDigis digis; ///< Of Phase-2.
  PixelParticles particles;
  PixelCollisions collisions;

  /// The input of `pixel::HitFinder`; valid as long as `events` is.
  [[nodiscard]] std::vector<pixel::RawEvent> views() const;
};

struct PixelSettings {
  int seed = 1;
  int events = 10;
  float pile_up = 65;
  float threshold = 1500;
  PixelDetectorKind detector = PixelDetectorKind::phase1;
  float multiplicity = 7;
  float bz_tesla = 3.8F;
  float material = 1;
  float dead_share = 0;

  static constexpr std::string_view section = "sim_pixel";
  static constexpr std::array<std::string_view, 2> detector_names{"phase1", "phase2"};
  static constexpr auto settings() {
    using T = PixelSettings;
    return std::tuple{
        SettingInfo{"seed", &T::seed, 0, std::numeric_limits<int>::max(), "The same seed gives the same events"},
        SettingInfo{"events", &T::events, 0, 1000000, "Events in the batch"},
        SettingInfo{"pile_up", &T::pile_up, 0, 1000, "Mean number of pp collisions in an event"},
        SettingInfo{"threshold", &T::threshold, 500, 100000, "Pixels below this charge are not read out, electrons"},
        SettingInfo{"detector", &T::detector, detector_names, "Phase-1 gives FED words, and Phase-2 digis"},
        SettingInfo{"multiplicity", &T::multiplicity, 0, 3000,
                    "A collision's charged particles in a unit of pseudorapidity"},
        SettingInfo{"bz_tesla", &T::bz_tesla, -10, 10, "The field along +z"},
        SettingInfo{"material", &T::material, 0, 10,
                    "A factor on the material in which particles scatter and interact"},
        SettingInfo{"dead_share", &T::dead_share, 0, 1, "Of the modules"}};
  }
};

/// Simulates events in the ideal detector on the calling thread. Throws `SettingError` for a setting out of range.
[[nodiscard]] PixelBatch simulate_pixels(const PixelSettings& settings = {});

} // namespace driftlane::sim
