#pragma once

#include <driftlane/device.hpp>
#include <driftlane/pixel/conditions.hpp>
#include <driftlane/settings.hpp>
#include <driftlane/stage.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace driftlane::pixel {

/// What one FED sent for one event, headers and trailers included, viewed in the caller's memory.
struct Fragment {
  std::uint32_t fed = 0;
  std::span<const std::byte> bytes;
};

using RawEvent = std::vector<Fragment>;

/// One row per data word, in the order of `Conditions::feds`.
struct Digis {
  Column<std::uint32_t> event;
  Column<std::uint16_t> module; ///< `no_module` if the word is no pixel, or its cluster was cut.
  Column<std::uint16_t> row;
  Column<std::uint16_t> col;
  Column<std::uint16_t> adc;    ///< The calibrated charge.
  Column<std::int32_t> cluster; ///< Its number in the module, or -1.

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "digis";
  static constexpr auto columns() {
    using T = Digis;
    return std::tuple{ColumnInfo{"event", &T::event}, ColumnInfo{"module", &T::module},
                      ColumnInfo{"row", &T::row},     ColumnInfo{"col", &T::col},
                      ColumnInfo{"adc", &T::adc},     ColumnInfo{"cluster", &T::cluster}};
  }
};

/// One row per cluster, by event, module and cluster number.
struct Hits {
  Column<std::uint32_t> event;
  Column<std::uint16_t> module;
  Column<std::int32_t> charge;
  Column<std::int16_t> size_x, size_y; ///< Eighths of a pitch; negative at the module's edge.
  Column<float> x_local, y_local;
  Column<float> xerr_local, yerr_local; ///< Variances.
  Column<float> x, y, z, r;             ///< From the beam spot.
  Column<std::int16_t> iphi;            ///< Azimuth; 32768 is pi.

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "hits";
  static constexpr auto columns() {
    using T = Hits;
    return std::tuple{ColumnInfo{"event", &T::event},
                      ColumnInfo{"module", &T::module},
                      ColumnInfo{"charge", &T::charge},
                      ColumnInfo{"size_x", &T::size_x},
                      ColumnInfo{"size_y", &T::size_y},
                      ColumnInfo{"x_local", &T::x_local},
                      ColumnInfo{"y_local", &T::y_local},
                      ColumnInfo{"xerr_local", &T::xerr_local},
                      ColumnInfo{"yerr_local", &T::yerr_local},
                      ColumnInfo{"x", &T::x},
                      ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},
                      ColumnInfo{"r", &T::r},
                      ColumnInfo{"iphi", &T::iphi}};
  }
};

/// One row per error word, in word order.
struct Errors {
  Column<std::uint32_t> event;
  Column<std::uint32_t> raw_id; ///< 0xFFFFFFFF if there is none.
  Column<std::uint32_t> word;
  Column<std::uint8_t> type; ///< CMS's error number.
  Column<std::uint8_t> fed;  ///< Less 1200.

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "errors";
  static constexpr auto columns() {
    using T = Errors;
    return std::tuple{ColumnInfo{"event", &T::event}, ColumnInfo{"raw_id", &T::raw_id}, ColumnInfo{"word", &T::word},
                      ColumnInfo{"type", &T::type}, ColumnInfo{"fed", &T::fed}};
  }
};

/// Fragments that were left out whole: a CRC fault, or no room for their headers and trailers.
struct DroppedFragments {
  Column<std::uint32_t> event;
  Column<std::uint8_t> fed; ///< Less 1200.

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "dropped_fragments";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"event", &DroppedFragments::event}, ColumnInfo{"fed", &DroppedFragments::fed}};
  }
};

struct FoundHits : Hits {
  Digis digis;
  Errors errors;
  DroppedFragments dropped_fragments;
  Ladders ladders; ///< From the beam spot.
  Endcaps endcaps; ///< From the beam spot.
};

enum class Rules : std::uint8_t { standalone };

struct HitSettings {
  Rules rules = Rules::standalone;

  static constexpr std::string_view section = "pixel";
  static constexpr std::array<std::string_view, 1> rules_names{"standalone"};
  static constexpr auto settings() {
    using T = HitSettings;
    return std::tuple{
        SettingInfo{"rules", &T::rules, rules_names, "Whose results to give; standalone is pixeltrack-standalone"}};
  }
};

/// Turns a batch of events into digis, clusters and hits. `event` columns count from 0 in the batch.
class DRIFTLANE_API HitFinder {
public:
  explicit HitFinder(const Device& device, const HitSettings& settings = {});

  FoundHits operator()(std::span<const RawEvent> events, const Conditions& conditions);

private:
  detail::EnginePointer engine_;
};

} // namespace driftlane::pixel
