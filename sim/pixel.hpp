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

/// An ideal Phase-1 detector: 1856 aligned modules, all cabled and alive, around an off-centre beam spot.
[[nodiscard]] pixel::Conditions ideal_pixel_detector();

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

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "true_hits";
  static constexpr auto columns() {
    using T = TrueHits;
    return std::tuple{ColumnInfo{"event", &T::event}, ColumnInfo{"module", &T::module},
                      ColumnInfo{"x_local", &T::x_local}, ColumnInfo{"y_local", &T::y_local}};
  }
};

/// A batch of simulated events, with their conditions and truth.
struct PixelBatch {
  pixel::Conditions conditions; ///< Those of `ideal_pixel_detector()`.
  std::vector<PixelEvent> events;
  TrueHits true_hits;

  /// The input of `pixel::HitFinder`; valid as long as `events` is.
  [[nodiscard]] std::vector<pixel::RawEvent> views() const;
};

struct PixelSettings {
  int seed = 1;
  int events = 10;
  float pile_up = 65;
  float threshold = 1500;

  static constexpr std::string_view section = "sim_pixel";
  static constexpr auto settings() {
    using T = PixelSettings;
    return std::tuple{
        SettingInfo{"seed", &T::seed, 0, std::numeric_limits<int>::max(), "The same seed gives the same events"},
        SettingInfo{"events", &T::events, 0, 1000000, "Events in the batch"},
        SettingInfo{"pile_up", &T::pile_up, 0, 1000, "Mean number of pp collisions in an event"},
        SettingInfo{"threshold", &T::threshold, 500, 100000, "Pixels below this charge are not read out, electrons"}};
  }
};

/// Simulates events in the ideal detector on the calling thread. Throws `SettingError` for a setting out of range.
[[nodiscard]] PixelBatch simulate_pixels(const PixelSettings& settings = {});

} // namespace driftlane::sim
