#pragma once

#include <driftlane/pixel/topology.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace driftlane::pixel {

// The readout that FED words address: that of CMS's Phase-1 detector.
inline constexpr std::uint32_t first_fed = 1200;
inline constexpr int links_per_fed = 48;
inline constexpr int rocs_per_link = 8;
inline constexpr int chip_rows = 80;
inline constexpr int chip_columns = 52;
inline constexpr int module_rows = 2 * chip_rows;
inline constexpr int module_columns = 8 * chip_columns;

/// The module of a digi that is no pixel, or whose cluster was cut; also marks a slot with no chip.
inline constexpr std::uint16_t no_module = 9999;

/// One row per slot: 384 * (FED - 1200) + 8 * (link - 1) + roc, with link 1-48 and roc 1-8.
struct Cabling {
  Column<std::uint32_t> link;
  Column<std::uint32_t> roc;
  Column<std::uint32_t> raw_id;
  Column<std::uint32_t> chip;   ///< In its module, 0-15.
  Column<std::uint32_t> module; ///< A row of `Modules`.
  Column<std::uint8_t> is_bad;
  Column<std::uint8_t> is_skipped; ///< Not to be unpacked.
  std::uint32_t highest_slot = 0;  ///< The highest in use.

  [[nodiscard]] std::size_t size() const { return link.size(); }
  static constexpr std::string_view name = "cabling";
  static constexpr auto columns() {
    using T = Cabling;
    return std::tuple{ColumnInfo{"link", &T::link},
                      ColumnInfo{"roc", &T::roc},
                      ColumnInfo{"raw_id", &T::raw_id},
                      ColumnInfo{"chip", &T::chip},
                      ColumnInfo{"module", &T::module},
                      ColumnInfo{"is_bad", &T::is_bad},
                      ColumnInfo{"is_skipped", &T::is_skipped}};
  }
};

/// One row per module; further rows are ignored. A pixel's gain code and pedestal code are the two bytes of
/// `codes` at begin + column * ((end - begin) / n_columns) + 2 * (row / rows_per_block).
struct Gains {
  Column<std::uint32_t> begin;
  Column<std::uint32_t> end;
  Column<std::int32_t> n_columns;

  Column<std::uint8_t> codes;
  float gain_min = 0; ///< A value is code * step + min.
  float gain_step = 0;
  float pedestal_min = 0;
  float pedestal_step = 0;
  std::uint32_t rows_per_block = chip_rows;
  std::uint32_t dead_code = 255; ///< As a pedestal code.
  std::uint32_t noisy_code = 254;
  float electrons_per_vcal = 47; ///< A charge is (ADC - pedestal) * gain * this, plus the offset.
  float offset = -60;
  float layer1_electrons_per_vcal = 50;
  float layer1_offset = -670;

  [[nodiscard]] std::size_t size() const { return begin.size(); }
  static constexpr std::string_view name = "gains";
  static constexpr auto columns() {
    using T = Gains;
    return std::tuple{ColumnInfo{"begin", &T::begin}, ColumnInfo{"end", &T::end},
                      ColumnInfo{"n_columns", &T::n_columns}};
  }
};

/// One calibration for all pixels, as in CMS's Phase-2 detector.
struct UniformGain {
  float electrons_per_count = 1500;
  int baseline = 1000; ///< Electrons.
  int kink = 8;        ///< From this count on, each is worth more.
  int mode = 3;        ///< CMSSW's: from 2 on, the slope after the kink is (mode - 1)^2; below 0 there is no baseline.

  bool operator==(const UniformGain&) const = default;

  static constexpr std::string_view section = "uniform_gain";
  static constexpr auto settings() {
    using T = UniformGain;
    return std::tuple{SettingInfo{"electrons_per_count", &T::electrons_per_count, 0, 65535, "Of the ADC"},
                      SettingInfo{"baseline", &T::baseline, 0, 65535, "Electrons"},
                      SettingInfo{"kink", &T::kink, 0, 65535, "ADC counts"},
                      SettingInfo{"mode", &T::mode, -100, 100, "CMSSW's readout mode"}};
  }
};

using Vector2 = std::array<float, 2>;
using Vector3 = std::array<float, 3>;

/// One row per module.
struct Modules {
  Column<std::uint32_t> raw_id;
  Column<std::uint8_t> is_barrel;
  Column<std::uint16_t> layer; ///< Barrel layer or disk, from 1.
  Column<Vector2> shift;       ///< Lorentz shift in local x and y.
  /// In local x and y. If no module has one, nor a `raw_id`, a hit lies at the centroid of its edges' charges.
  Column<Vector2> charge_width;
  Column<Vector3> origin;  ///< The detector's centre in local coordinates.
  Column<Vector3> sigma_x; ///< For the standalone rules: the error for several pixels, one pixel and one big pixel.
  Column<Vector3> sigma_y;
  Column<Vector3> centre; ///< In global coordinates, as are the local axes u (x) and v (y).
  Column<Vector3> u;
  Column<Vector3> v;
  Column<std::uint16_t> n_rows, n_cols; ///< If they differ from the topology's; 0 for a module that is absent.

  // For the cmssw rules.
  Column<std::uint16_t> pixmx;        ///< The most that one pixel adds to the charge of a cluster's edge.
  Column<float> ape_xx, ape_yy;       ///< The alignment's variances.
  Column<std::uint8_t> sx2, sy1, sy2; ///< With `ErrorBins`: microns for one big pixel (2) or one plain one (1).

  Column<Vector2> pitch; ///< In local x and y, if it differs from that of the conditions.

  [[nodiscard]] std::size_t size() const { return is_barrel.size(); }
  static constexpr std::string_view name = "modules";
  static constexpr auto columns() {
    using T = Modules;
    return std::tuple{ColumnInfo{"raw_id", &T::raw_id}.optional(),
                      ColumnInfo{"is_barrel", &T::is_barrel},
                      ColumnInfo{"layer", &T::layer},
                      ColumnInfo{"shift", &T::shift},
                      ColumnInfo{"charge_width", &T::charge_width},
                      ColumnInfo{"origin", &T::origin},
                      ColumnInfo{"sigma_x", &T::sigma_x}.optional(),
                      ColumnInfo{"sigma_y", &T::sigma_y}.optional(),
                      ColumnInfo{"centre", &T::centre},
                      ColumnInfo{"u", &T::u},
                      ColumnInfo{"v", &T::v},
                      ColumnInfo{"n_rows", &T::n_rows}.optional(),
                      ColumnInfo{"n_cols", &T::n_cols}.optional(),
                      ColumnInfo{"pixmx", &T::pixmx}.optional(),
                      ColumnInfo{"ape_xx", &T::ape_xx}.optional(),
                      ColumnInfo{"ape_yy", &T::ape_yy}.optional(),
                      ColumnInfo{"sx2", &T::sx2}.optional(),
                      ColumnInfo{"sy1", &T::sy1}.optional(),
                      ColumnInfo{"sy2", &T::sy2}.optional(),
                      ColumnInfo{"pitch", &T::pitch}.optional()};
  }
};

/// CMSSW's errors in microns, 16 rows for each module: in x by position, and in y by size.
struct ErrorBins {
  static constexpr int per_module = 16;

  Column<std::uint8_t> sigma_x, sigma_x1, sigma_y; ///< `sigma_x1` is for one pixel.

  [[nodiscard]] std::size_t size() const { return sigma_x.size(); }
  static constexpr std::string_view name = "error_bins";
  static constexpr auto columns() {
    using T = ErrorBins;
    return std::tuple{ColumnInfo{"sigma_x", &T::sigma_x}, ColumnInfo{"sigma_x1", &T::sigma_x1},
                      ColumnInfo{"sigma_y", &T::sigma_y}};
  }
};

/// Factors on those errors by a cluster's charge, 5 rows for each module.
struct ChargeBins {
  static constexpr int per_module = 5;

  Column<float> x_fact, y_fact;
  Column<std::int32_t> min_charge;

  [[nodiscard]] std::size_t size() const { return x_fact.size(); }
  static constexpr std::string_view name = "charge_bins";
  static constexpr auto columns() {
    using T = ChargeBins;
    return std::tuple{ColumnInfo{"x_fact", &T::x_fact}, ColumnInfo{"y_fact", &T::y_fact},
                      ColumnInfo{"min_charge", &T::min_charge}};
  }
};

/// The average geometry of the barrel's ladders.
struct Ladders {
  Column<float> x, y, z, r, min_z, max_z;

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = "ladders";
  static constexpr auto columns() {
    using T = Ladders;
    return std::tuple{ColumnInfo{"x", &T::x}, ColumnInfo{"y", &T::y},         ColumnInfo{"z", &T::z},
                      ColumnInfo{"r", &T::r}, ColumnInfo{"min_z", &T::min_z}, ColumnInfo{"max_z", &T::max_z}};
  }
};

/// Where the first disk begins: on +z, then on -z.
struct Endcaps {
  Column<float> z;

  [[nodiscard]] std::size_t size() const { return z.size(); }
  static constexpr std::string_view name = "endcaps";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"z", &Endcaps::z}}; }
};

struct BeamSpot {
  float x = 0;
  float y = 0;
  float z = 0;
};

/// Modules that give no hits. It does not count against a track that it has none there.
struct DeadModules {
  Column<std::uint16_t> module;

  [[nodiscard]] std::size_t size() const { return module.size(); }
  static constexpr std::string_view name = "dead_modules";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"module", &DeadModules::module}}; }
};

/// The layers, counted from 0, in which a track's two outermost hits may lie.
struct LayerPairs {
  Column<std::uint16_t> inner, outer;

  [[nodiscard]] std::size_t size() const { return inner.size(); }
  static constexpr std::string_view name = "layer_pairs";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"inner", &LayerPairs::inner}, ColumnInfo{"outer", &LayerPairs::outer}};
  }
};

/// What scatters a track, in radiation lengths at right angles. The defaults are about CMS's.
struct Material {
  float barrel = 0.015F, endcap = 0.02F;
  float pipe = 0.0023F, pipe_radius = 2.2F;

  static constexpr std::string_view section = "material";
  static constexpr auto settings() {
    using T = Material;
    return std::tuple{SettingInfo{"barrel", &T::barrel, 0, 1, "A barrel module with its share of the supports"},
                      SettingInfo{"endcap", &T::endcap, 0, 1, "The same in a disk"},
                      SettingInfo{"pipe", &T::pipe, 0, 1, "The beam pipe"},
                      SettingInfo{"pipe_radius", &T::pipe_radius, 0, 100, "Its radius, cm"}};
  }
};

/// Everything that describes the detector. It comes with each call, and is cheap to copy.
struct Conditions {
  std::vector<std::uint32_t> feds; ///< The FEDs to unpack, in this order; others are ignored.
  Cabling cabling;
  Gains gains; ///< If there are none, `uniform_gain` holds; for Phase-1, only if it is not Phase-2's.
  UniformGain uniform_gain;
  Topology topology = Topology::phase1();
  Modules modules;
  ErrorBins error_bins;
  ChargeBins charge_bins;
  Ladders ladders;
  Endcaps endcaps;
  float barrel_thickness = 0.0285F;
  float endcap_thickness = 0.029F;
  float pitch_x = 0.01F;
  float pitch_y = 0.015F;
  BeamSpot beam_spot;

  // Only for tracks.
  float bz_tesla = unstated; ///< The field along +z, which is taken to be uniform.
  Material material;
  DeadModules dead_modules;
  LayerPairs layer_pairs; ///< If there are none, they follow from the modules' places.
};

/// Throws `InputError` if the tables do not fit each other. Every call of a stage does this.
DRIFTLANE_API void check_conditions(const Conditions& conditions);

/// Since 2022 CMS's gains are in electrons, and the first layer has the others' cut on a cluster's charge.
DRIFTLANE_API void use_run3_constants(Conditions& conditions);

/// Sets the ladders and the endcaps from the modules' centres and the topology.
DRIFTLANE_API void derive_average_geometry(Conditions& conditions);

} // namespace driftlane::pixel
