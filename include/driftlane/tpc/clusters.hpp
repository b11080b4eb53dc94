#pragma once

#include <driftlane/stage.hpp>
#include <driftlane/tpc/conditions.hpp>
#include <driftlane/tpc/digits.hpp>
#include <driftlane/tpc/geometry.hpp>
#include <driftlane/tpc/labels.hpp>
#include <driftlane/tpc/pages.hpp>

#include <array>
#include <cstdint>

namespace driftlane::tpc {

/// The time bins between which a frame has all the charge that arrived. Tracks and collisions that may reach beyond
/// them are flagged.
struct Recording {
  static constexpr float endless = std::numeric_limits<float>::infinity();

  float since = 0, until = endless;
};

/// Exactly the values that O2's `ClusterNative` packs, in O2's deterministic order: by sector, row,
/// time, pad, sigma_time, sigma_pad, q_max, q_tot and flags.
struct Clusters {
  static constexpr int split_in_pad = 1;
  static constexpr int split_in_time = 2;
  static constexpr int at_edge = 4;
  static constexpr int single = 8; ///< One pad or one time bin wide.

  Column<std::uint8_t> sector;
  Column<std::uint8_t> row;
  Column<float> pad;           ///< Pads, in steps of 1/64.
  Column<float> time;          ///< Time bins, in steps of 1/64.
  Column<float> sigma_pad;     ///< Pads, in steps of 1/32.
  Column<float> sigma_time;    ///< Time bins, in steps of 1/32.
  Column<std::uint16_t> q_max; ///< ADC counts.
  Column<std::uint16_t> q_tot; ///< ADC counts.
  Column<std::uint8_t> flags;  ///< A sum of the constants above.

  Recording recording;

  static constexpr auto members() { return std::tuple{MemberInfo{"recording", &Clusters::recording}}; }

  [[nodiscard]] std::size_t size() const { return sector.size(); }
  static constexpr std::string_view name = "clusters";
  static constexpr auto columns() {
    using T = Clusters;
    return std::tuple{ColumnInfo{"sector", &T::sector},
                      ColumnInfo{"row", &T::row},
                      ColumnInfo{"pad", &T::pad},
                      ColumnInfo{"time", &T::time},
                      ColumnInfo{"sigma_pad", &T::sigma_pad},
                      ColumnInfo{"sigma_time", &T::sigma_time},
                      ColumnInfo{"q_max", &T::q_max},
                      ColumnInfo{"q_tot", &T::q_tot},
                      ColumnInfo{"flags", &T::flags}};
  }
};

struct FoundClusters : Clusters {
  PageFaults faults;             ///< Empty when the input was digits.
  Triggers triggers;             ///< Likewise.
  ClusterLabels labels;          ///< Empty unless the digits came with labels.
  std::size_t n_late_digits = 0; ///< Ignored, because the settings end the frame before them.

  static constexpr auto members() {
    using T = FoundClusters;
    return std::tuple_cat(
        Clusters::members(), findings_in_pages<T>(),
        std::tuple{MemberInfo{"labels", &T::labels}.written(Stored::if_any),
                   MemberInfo{"n_late_digits", &T::n_late_digits}.left_out_of(
                       "digits", "after the end of the frame; see cluster.orbits and cluster.triggered")});
  }
};

/// Which peaks count as being at a row's edge.
enum class EdgeRule : std::uint8_t {
  o2_2024,  ///< Those on the two outermost pads. Their cluster's pad is kept from moving inwards.
  two_pads, ///< The same, but the second pad only if the outermost has charge at the peak's time.
  one_pad,  ///< Those on the outermost pad, with no correction.
};

/// Which fragments are searched for noisy pads.
enum class NoisyPadTest : std::uint8_t {
  first_fragment, ///< Its verdict holds for the whole frame.
  every_fragment, ///< A pad is noisy from the first fragment in which it fails.
  off,
};

/// The defaults are O2's.
struct ClusterSettings {
  int peak_cut = 3;
  int total_cut = 5;
  int one_time_cut = 0;
  int one_pad_cut = 0;
  int inner_cut = 0;
  int min_split = 1;
  int dip = 10;
  int dip_relative = 76;
  float time_shift = 0;
  int fragment_length = 1000;
  int busy_per_mille = 500;
  int busy_run = 200;
  int saturation = 700;
  NoisyPadTest noisy_pad_test = NoisyPadTest::first_fragment;
  EdgeRule edge_rule = EdgeRule::o2_2024;
  float threshold = 2;
  int orbits = max_orbits;
  bool triggered = false;

  static constexpr std::string_view section = "cluster";
  static constexpr std::array<std::string_view, 3> noisy_pad_test_names{"first_fragment", "every_fragment", "off"};
  static constexpr std::array<std::string_view, 3> edge_rule_names{"o2_2024", "two_pads", "one_pad"};
  static constexpr auto settings() {
    using T = ClusterSettings;
    return std::tuple{
        SettingInfo{"peak_cut", &T::peak_cut, 0, 255, "A peak's charge must exceed this, ADC"},
        SettingInfo{"total_cut", &T::total_cut, 0, 255, "A cluster's total charge must exceed this, ADC"},
        SettingInfo{"one_time_cut", &T::one_time_cut, 0, 255,
                    "The peak of a cluster in one time bin must exceed this, ADC"},
        SettingInfo{"one_pad_cut", &T::one_pad_cut, 0, 255, "The peak of a cluster on one pad must exceed this, ADC"},
        SettingInfo{"inner_cut", &T::inner_cut, 0, 255,
                    "A cell next to the peak must exceed this for those behind it to count, ADC"},
        SettingInfo{"min_split", &T::min_split, 0, 255, "Shared cells that set a split flag"},
        SettingInfo{"dip", &T::dip, 0, 255, "Depth that a valley between two peaks must exceed, ADC"},
        SettingInfo{"dip_relative", &T::dip_relative, 0, 255, "The same in 1/255 of the lower peak"},
        SettingInfo{"time_shift", &T::time_shift, -1000, 1000, "Subtracted from every cluster's time, time bins"},
        SettingInfo{"fragment_length", &T::fragment_length, 20, 16000,
                    "O2's fragment length, which matters only for noisy pads, time bins"},
        SettingInfo{"busy_per_mille", &T::busy_per_mille, 0, 1000,
                    "A pad with charge in this share of a fragment's bins is noisy; 0 is off"},
        SettingInfo{"busy_run", &T::busy_run, 0, 65535, "So is one with charge in this many bins running; 0 is off"},
        SettingInfo{"saturation", &T::saturation, 0, 65535,
                    "But no pad that reaches this charge is noisy, ADC; 0 is off"},
        SettingInfo{"noisy_pad_test", &T::noisy_pad_test, noisy_pad_test_names, "Where noisy pads are looked for"},
        SettingInfo{"edge_rule", &T::edge_rule, edge_rule_names,
                    "Which peaks are at a row's edge; the later two are O2's since March 2025"},
        SettingInfo{"threshold", &T::threshold, 0, 1024,
                    "Digits below this charge are left out, unless they come from pages, ADC; 0 is off"},
        SettingInfo{"orbits", &T::orbits, 1, max_orbits, "The length of a time frame"},
        SettingInfo{"triggered", &T::triggered, false, true,
                    "The frame is one triggered event: 601 time bins, or one fragment if that is longer"}};
  }
};

/// Finds O2's clusters, bit for bit. Of digits in the same cell, the one with the most charge counts, and
/// of equal ones the last.
class ClusterFinder : public Stage<ClusterFinder, ClusterSettings> {
public:
  using Stage::Stage;

  FoundClusters operator()(const Pages& pages, const Conditions& conditions = {}) {
    return run<FoundClusters>(pages, conditions);
  }
  FoundClusters operator()(const Digits& digits, const Conditions& conditions = {}, const DigitLabels& labels = {}) {
    return run<FoundClusters>(digits, conditions, std::optional(labels));
  }

  static constexpr std::string_view name = "tpc::ClusterFinder";
  static constexpr std::string_view summary = "Finds O2's clusters, bit for bit.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<FoundClusters(Pages, Conditions)>{.meaning = "One time frame's clusters.",
                                                                 .only_conditions = "pad_gains"},
                      CallInfo<FoundClusters(Digits, Conditions, std::optional<DigitLabels>)>{
                          .meaning = "The `labels` of digits have the columns `digit` and `particle`.",
                          .only_conditions = "pad_gains"}};
  }
};

} // namespace driftlane::tpc
