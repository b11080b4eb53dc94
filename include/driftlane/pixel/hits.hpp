#pragma once

#include <driftlane/pixel/conditions.hpp>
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
  static constexpr auto members() { return std::tuple{MemberInfo{"n_events", &Digis::n_events}}; }
};

/// In a file: digis that are not calibrated yet.
struct InputDigis : Digis {
  static constexpr std::string_view name = "input_digis";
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

  static constexpr auto members() {
    using T = Damage;
    return std::tuple{
        MemberInfo{"errors", &T::errors, "A row for each error word"}.written(Stored::always).of_raw_data(),
        MemberInfo{"fragment_errors", &T::fragment_errors, "Faults in headers and trailers"}
            .written(Stored::if_any)
            .of_raw_data(),
        MemberInfo{"skipped_digis", &T::skipped_digis, "Rows of the input that name no pixel"}.left_out_of(
            Digis::name, "with unusable values")};
  }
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

  static constexpr auto members() {
    using T = HitIndex;
    return std::tuple{
        MemberInfo{"events", &T::events, "Each event's first row in the hits, and then their end"},
        MemberInfo{"modules", &T::modules, "For each event: each module's first hit, then the total"}.written_as(
            "module_offsets", "first_hit"),
        MemberInfo{"layers", &T::layers, "The same for the layers"}.written_as("layer_offsets", "first_hit"),
        MemberInfo{"by_phi", &T::by_phi, "Each event's hits by layer, then by azimuth"}.written_as("phi_index", "hit"),
        MemberInfo{"phi_bins", &T::phi_bins, "Where each layer's each bin begins in by_phi"}.written_as("phi_offsets",
                                                                                                        "first_entry"),
        MemberInfo{"bins_per_layer", &T::bins_per_layer, "128 or 256"}};
  }
};

struct FoundDigis : Digis {
  Damage damage;

  static constexpr auto members() {
    return std::tuple_cat(Digis::members(), std::tuple{MemberInfo{"damage", &FoundDigis::damage}});
  }
};

struct FoundHits : Hits {
  Damage damage;
  HitIndex index;
  Ladders ladders; ///< From the beam spot.
  Endcaps endcaps; ///< From the beam spot.

  static constexpr auto members() {
    using T = FoundHits;
    return std::tuple{MemberInfo{"damage", &T::damage}, MemberInfo{"index", &T::index},
                      MemberInfo{"ladders", &T::ladders}.written(Stored::once),
                      MemberInfo{"endcaps", &T::endcaps}.written(Stored::once)};
  }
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
class HitFinder : public Stage<HitFinder, HitSettings> {
public:
  using Stage::Stage;
  using Events = std::span<const RawEvent>;

  /// All four steps, without the tables between them.
  FoundHits operator()(Events events, const Conditions& conditions) { return run<FoundHits>(events, conditions); }

  FoundDigis unpack(Events events, const Conditions& conditions) {
    return run<FoundDigis>(Unpack{}, events, conditions);
  }
  /// From counts to electrons. A dead or noisy pixel loses its module.
  FoundDigis calibrate(const Digis& digis, const Conditions& conditions) {
    return run<FoundDigis>(Calibrate{}, digis, conditions);
  }
  /// Numbers the clusters that pass the charge cut. The other pixels lose their module.
  FoundDigis cluster(const Digis& digis, const Conditions& conditions) {
    return run<FoundDigis>(Cluster{}, digis, conditions);
  }
  /// CMSSW's getHits: a hit for each cluster number in use, with no cut. A number must be below the count of its
  /// module's clustered digis.
  FoundHits build_hits(const Digis& digis, const Conditions& conditions) {
    return run<FoundHits>(BuildHits{}, digis, conditions);
  }

  // clang-format off
  struct Unpack    { static constexpr std::string_view method = "unpack"; };
  struct Calibrate { static constexpr std::string_view method = "calibrate"; };
  struct Cluster   { static constexpr std::string_view method = "cluster"; };
  struct BuildHits { static constexpr std::string_view method = "build_hits"; };
  struct FindDigis { static constexpr std::string_view method = "find_digis"; }; ///< All steps but the last.
  // clang-format on

  static constexpr std::string_view name = "pixel::HitFinder";
  static constexpr std::string_view summary = "Turns a batch of events into hits, at once or step by step.";
  static constexpr auto calls() {
    using enum Callers;
    constexpr std::string_view for_digis =
        "layers common/drops_repeats common/electrons_per_count common/baseline common/kink common/mode";
    constexpr std::string_view of_tracks = "bz_tesla material dead_modules layer_pairs";
    return std::tuple{
        CallInfo<FoundHits(Events, Conditions)>{.meaning =
                                                    "The hits. An event is a dict from FED to bytes, or such pairs.",
                                                .ignored_conditions = of_tracks},
        CallInfo<FoundHits(Digis, Conditions)>{.callers = tool, .ignored_conditions = of_tracks},
        CallInfo<FoundHits(InputDigis, Conditions)>{.callers = tool, .ignored_conditions = of_tracks},
        CallInfo<FoundDigis(FindDigis, Events, Conditions)>{.callers = tool, .only_conditions = for_digis},
        CallInfo<FoundDigis(FindDigis, InputDigis, Conditions)>{.callers = tool, .only_conditions = for_digis},
        CallInfo<FoundDigis(FindDigis, Digis, Conditions)>{.callers = tool, .only_conditions = for_digis},
        CallInfo<FoundDigis(Unpack, Events, Conditions)>{"A digi for each data word.", programs},
        CallInfo<FoundDigis(Calibrate, Digis, Conditions)>{
            "From counts to electrons. A dead or noisy pixel gets the module 9999.", programs},
        CallInfo<FoundDigis(Cluster, Digis, Conditions)>{
            "Numbers the clusters that pass the charge cut. The other pixels get the module 9999.", programs},
        CallInfo<FoundHits(BuildHits, Digis, Conditions)>{"A hit for each cluster number in use, with no cut.",
                                                          programs}};
  }
};

} // namespace driftlane::pixel
