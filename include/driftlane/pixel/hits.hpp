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

/// In one call. Each takes its share of the index, empty or not.
inline constexpr std::size_t max_events = 65536;

/// What one FED sent for one event, headers and trailers included, viewed in the caller's memory. It must
/// be aligned as a 32-bit word.
struct Fragment {
  std::uint32_t fed = 0;
  std::span<const std::byte> bytes;
};

using RawEvent = std::vector<Fragment>;

/// Pixels in any order. Those from FED words have a row for each data word, in the order of `Conditions::feds`.
struct Digis {
  Column<std::uint32_t> event;  ///< Empty if there is only one.
  Column<std::uint16_t> module; ///< `no_module` if the row is no pixel, or its cluster was cut.
  Column<std::uint16_t> row;
  Column<std::uint16_t> col;
  Column<std::uint16_t> adc;    ///< Counts, or electrons once it is calibrated.
  Column<std::int32_t> cluster; ///< Its number in the module, or -1. Empty before clustering.
  std::size_t n_events = 1;     ///< At least; only empty events at the end need it.

  [[nodiscard]] std::size_t size() const { return module.size(); }
  static constexpr std::string_view name = "digis";
  static constexpr auto columns() {
    using T = Digis;
    return std::tuple{ColumnInfo{"event", &T::event}.rows_of("events").optional(),
                      ColumnInfo{"module", &T::module},
                      ColumnInfo{"row", &T::row},
                      ColumnInfo{"col", &T::col},
                      ColumnInfo{"adc", &T::adc},
                      ColumnInfo{"cluster", &T::cluster}.optional()};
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
  /// Under the cmssw rules only, and 0 without `ErrorBins`. Bit 0: x is one big pixel or at the edge; 1: x is one
  /// pixel; 2 and 3: the same for y; 4 to 6: 4 less the charge bin.
  Column<std::uint8_t> status;

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "hits";
  static constexpr auto columns() {
    using T = Hits;
    return std::tuple{ColumnInfo{"event", &T::event}.rows_of("events"),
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
                      ColumnInfo{"iphi", &T::iphi},
                      ColumnInfo{"status", &T::status}.optional()};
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
    return std::tuple{ColumnInfo{"event", &T::event}.rows_of("events"), ColumnInfo{"raw_id", &T::raw_id},
                      ColumnInfo{"word", &T::word}, ColumnInfo{"type", &T::type}, ColumnInfo{"fed", &T::fed}};
  }
};

/// One row for each fault in a fragment's headers and trailers.
struct FragmentErrors {
  Column<std::uint32_t> event;
  Column<std::uint8_t> fed;  ///< Less 1200.
  Column<std::uint8_t> type; ///< CMS's error number: 32 wrong source, 33 wrong trailer, 34 wrong length, 39 CRC fault.
  Column<std::uint8_t> is_dropped; ///< 1 for a CRC fault, or if there is no room for the headers and trailers.

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "fragment_errors";
  static constexpr auto columns() {
    using T = FragmentErrors;
    return std::tuple{ColumnInfo{"event", &T::event}.rows_of("events"), ColumnInfo{"fed", &T::fed},
                      ColumnInfo{"type", &T::type}, ColumnInfo{"is_dropped", &T::is_dropped}};
  }
};

/// What a call could not use.
struct Damage {
  Errors errors;
  FragmentErrors fragment_errors;
  Column<std::uint32_t> skipped_digis; ///< Rows of the input that name no pixel of the detector, nor `no_module`.
};

/// Where to find hits, as track seeding needs it. Apart from `events`, each column holds one array for each event, end
/// to end, whose hits count from that event's first. Each array of offsets ends with the event's number of hits.
struct HitIndex {
  Column<std::uint32_t> events;  ///< Each event's first row in the hits, and then their end.
  Column<std::uint32_t> modules; ///< Each module's first hit.
  Column<std::uint32_t> layers;  ///< Each layer's first hit.
  Column<std::uint32_t> by_phi;  ///< The hits by layer, then by the top bits of `iphi` read as unsigned, then in order.
  Column<std::uint32_t> phi_bins; ///< Where each layer's each bin begins in `by_phi`.
  int bins_per_layer = 0;         ///< 128 under the standalone rules, and 256 under CMSSW's.
};

struct FoundDigis : Digis {
  Damage damage;
};

struct FoundHits : Hits {
  Damage damage;
  HitIndex index;
  Ladders ladders; ///< From the beam spot.
  Endcaps endcaps; ///< From the beam spot.
};

enum class Rules : std::uint8_t { standalone, cmssw };

struct HitSettings {
  Rules rules = Rules::standalone;

  static constexpr std::string_view section = "pixel";
  static constexpr std::array<std::string_view, 2> rules_names{"standalone", "cmssw"};
  static constexpr auto settings() {
    using T = HitSettings;
    return std::tuple{SettingInfo{"rules", &T::rules, rules_names,
                                  "Whose results to give: pixeltrack-standalone's, or those of CMSSW 13"}};
  }
};

/// Turns a batch of events into hits, at once or step by step. `event` columns count from 0 in the batch. The steps
/// keep the rows of the digis.
class DRIFTLANE_API HitFinder {
public:
  explicit HitFinder(const Device& device, const HitSettings& settings = {});

  /// All four steps, without the tables between them.
  FoundHits operator()(std::span<const RawEvent> events, const Conditions& conditions);

  FoundDigis unpack(std::span<const RawEvent> events, const Conditions& conditions);
  /// From counts to electrons. A dead or noisy pixel loses its module.
  FoundDigis calibrate(const Digis& digis, const Conditions& conditions);
  /// Numbers the clusters that pass the charge cut. The other pixels lose their module.
  FoundDigis cluster(const Digis& digis, const Conditions& conditions);
  /// CMSSW's getHits: a hit for each cluster number in use, with no cut. A number must be below the count of its
  /// module's clustered digis.
  FoundHits build_hits(const Digis& digis, const Conditions& conditions);

private:
  detail::EnginePointer engine_;
};

} // namespace driftlane::pixel
