#pragma once

#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>
#include <driftlane/tpc/conditions.hpp>
#include <driftlane/tpc/digits.hpp>
#include <driftlane/tpc/geometry.hpp>
#include <driftlane/tpc/points.hpp>
#include <driftlane/tracks.hpp>

#include <cstdint>
#include <limits>
#include <memory>

namespace driftlane::sim {

/// Every simulated particle; mothers come before their daughters. Global frame, cm and GeV/c.
struct Particles {
  static constexpr std::int32_t no_mother = -1;

  Column<std::int32_t> collision;
  Column<std::int32_t> pdg;
  Column<std::int8_t> charge;
  Column<std::int32_t> mother;
  Column<std::uint8_t> is_primary;
  Column<float> vx, vy, vz;             ///< Where it was born.
  Column<float> px, py, pz;             ///< At birth.
  Column<float> tpc_x, tpc_y, tpc_z;    ///< Where it entered the gas over the pads; NaN if neutral, or if it did not.
  Column<float> tpc_px, tpc_py, tpc_pz; ///< At that point.
  Column<float> turns;                  ///< The angle that it turned in that gas, in full circles.

  [[nodiscard]] std::size_t size() const { return pdg.size(); }
  static constexpr std::string_view name = "particles";
  static constexpr auto columns() {
    using T = Particles;
    return std::tuple{ColumnInfo{"collision", &T::collision}.rows_of("collisions"),
                      ColumnInfo{"pdg", &T::pdg},
                      ColumnInfo{"charge", &T::charge},
                      ColumnInfo{"mother", &T::mother}.rows_of("particles"),
                      ColumnInfo{"is_primary", &T::is_primary},
                      ColumnInfo{"vx", &T::vx},
                      ColumnInfo{"vy", &T::vy},
                      ColumnInfo{"vz", &T::vz},
                      ColumnInfo{"px", &T::px},
                      ColumnInfo{"py", &T::py},
                      ColumnInfo{"pz", &T::pz},
                      ColumnInfo{"tpc_x", &T::tpc_x},
                      ColumnInfo{"tpc_y", &T::tpc_y},
                      ColumnInfo{"tpc_z", &T::tpc_z},
                      ColumnInfo{"tpc_px", &T::tpc_px},
                      ColumnInfo{"tpc_py", &T::tpc_py},
                      ColumnInfo{"tpc_pz", &T::tpc_pz},
                      ColumnInfo{"turns", &T::turns}};
  }
};

/// What each particle gave to each digit: by digit, the largest share first. A digit of pure noise has no row.
struct DigitLabels {
  Column<std::uint32_t> digit;
  Column<std::int32_t> particle;
  Column<float> adc; ///< Before noise and saturation.

  [[nodiscard]] std::size_t size() const { return digit.size(); }
  static constexpr std::string_view name = "digit_labels";
  static constexpr auto columns() {
    using T = DigitLabels;
    return std::tuple{ColumnInfo{"digit", &T::digit}.rows_of("digits"), ColumnInfo{"particle", &T::particle}.labels(),
                      ColumnInfo{"adc", &T::adc}};
  }
};

/// One simulated time frame, with its truth.
struct TpcFrame {
  tpc::Digits digits;    ///< By sector, time, row and pad.
  Collisions collisions; ///< By time.
  Particles particles;
  DigitLabels digit_labels;
  tpc::Conditions conditions; ///< Those that were given, with the simulated field, distortions, dead pads and beam.
};

/// The defaults give pp collisions at a rate of about 50 kHz.
struct TpcSettings {
  int seed = 1;
  int collisions = 20;
  float rate_khz = 0;
  int time_bins = 2500;
  int frames = 1;
  float multiplicity = 7;
  bool minimum_bias = false;
  float strangeness = 1;
  float material = 1;
  float loopers = 0;
  float noise = 0.6F;
  float threshold = 2.5F;
  float field_drop = 0;
  float distortion = 0;
  float streaks = 0;
  float lost_clusters = 0;
  float stray_clusters = 0;
  float beam_x = 0, beam_y = 0;
  int dead_regions = 0;
  int noisy_pads = 0;

  /// With the flaws that recorded pp events have; docs/simulation.md compares the two.
  static TpcSettings realistic() {
    return {.loopers = 1,
            .streaks = 1,
            .lost_clusters = 0.095F,
            .stray_clusters = 0.05F,
            .beam_x = -0.05F,
            .beam_y = 0.17F,
            .dead_regions = 4,
            .noisy_pads = 12};
  }

  /// The length of each of several frames.
  [[nodiscard]] int orbits() const { return static_cast<int>(static_cast<float>(time_bins) / tpc::bins_per_orbit); }

  /// A frame of 32 orbits, at ALICE's rate for Pb-Pb.
  static TpcSettings pb_pb() { return {.rate_khz = 50, .time_bins = 14256, .multiplicity = 500, .minimum_bias = true}; }

  static constexpr std::string_view section = "sim_tpc";
  static constexpr auto settings() {
    using T = TpcSettings;
    return std::tuple{
        SettingInfo{"seed", &T::seed, 0, std::numeric_limits<int>::max(), "The same seed gives the same frame"},
        SettingInfo{"collisions", &T::collisions, 0, 100000, "Collisions in each frame, unless there is a rate"},
        SettingInfo{"rate_khz", &T::rate_khz, 0, 5000, "If above 0, collisions come at random with this mean rate"},
        SettingInfo{"time_bins", &T::time_bins, 1, 114048,
                    "A frame's length; the last collisions leave room for the full drift if it allows, time bins"},
        SettingInfo{"frames", &T::frames, 1, 1000000,
                    "Frames that follow each other with no gap; time_bins must then be a multiple of 891, two orbits"},
        SettingInfo{"multiplicity", &T::multiplicity, 0, 10000,
                    "Mean charged primaries per unit of pseudorapidity: 7 in pp, 2000 in central Pb-Pb"},
        SettingInfo{"minimum_bias", &T::minimum_bias, false, true,
                    "Spread the multiplicity as Pb-Pb's centralities do, from 0 to 4 times its mean of about 500"},
        SettingInfo{"strangeness", &T::strangeness, 0, 1000, "Factor on the yields of K0S, Lambda, Xi and Omega"},
        SettingInfo{"material", &T::material, 0, 10,
                    "Factor on the material, gas included, for scattering, energy loss and conversions"},
        SettingInfo{"loopers", &T::loopers, 0, 10000, "Mean number of extra soft electrons in the gas, per collision"},
        SettingInfo{"noise", &T::noise, 0, 10, "Standard deviation of a sample's noise, ADC"},
        SettingInfo{"threshold", &T::threshold, 0.25F, 1023, "Samples below this charge are suppressed, ADC"},
        SettingInfo{"field_drop", &T::field_drop, 0, 0.2F,
                    "The share by which the field is lower on the axis at the pad planes"},
        SettingInfo{"distortion", &T::distortion, 0, 10, "The largest displacement of a cluster, cm"},
        SettingInfo{"streaks", &T::streaks, 0, 10000,
                    "Mean number of electrons of a few MeV that spiral along the field, per collision"},
        SettingInfo{"lost_clusters", &T::lost_clusters, 0, 1, "The share of a track's rows that get no signal"},
        SettingInfo{"stray_clusters", &T::stray_clusters, 0, 1, "The share that get a second cluster nearby"},
        SettingInfo{"beam_x", &T::beam_x, -1, 1, "Where the beam is, cm"},
        SettingInfo{"beam_y", &T::beam_y, -1, 1, "Likewise"},
        SettingInfo{"dead_regions", &T::dead_regions, 0, 360,
                    "Readout regions, each a tenth of a sector's rows, that give nothing"},
        SettingInfo{"noisy_pads", &T::noisy_pads, 0, 10000, "Pads that fire by themselves, every 10 cm of drift"}};
  }
};

/// Simulates one time frame on the calling thread. Throws `SettingError` for a setting or condition out of range.
[[nodiscard]] TpcFrame simulate_tpc(const TpcSettings& settings = {}, const tpc::Conditions& conditions = {});

/// Simulates the settings' frames one after the other. Charge that drifts over a frame's end arrives in the next.
class TpcStream {
public:
  explicit TpcStream(const TpcSettings& settings, const tpc::Conditions& conditions = {});
  TpcStream(TpcStream&& other) noexcept;
  ~TpcStream();

  /// None after the last. A frame has the collisions that happen in it, and their particles. Its labels count the
  /// particles of all frames so far.
  [[nodiscard]] std::optional<TpcFrame> next();

private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Triggered events, with their truth.
struct PointEvents {
  tpc::Points points;                  ///< With their rows and charges.
  Column<std::int32_t> point_particle; ///< By point: whose it is, or -1 for noise.
  Collisions collisions;               ///< One for each event.
  Particles particles;
  tpc::Conditions conditions; ///< As in `TpcFrame`.
};

/// Simulates each collision as an event of its own, in the conditions' detector. Each crossing of a row gives a point,
/// with Gaussian errors, so `time_bins`, `frames`, `noise`, `threshold` and `distortion` play no part.
[[nodiscard]] PointEvents simulate_points(const TpcSettings& settings, const tpc::Conditions& given);

} // namespace driftlane::sim
