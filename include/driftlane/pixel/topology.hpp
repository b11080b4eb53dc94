#pragma once

#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>

#include <cstdint>
#include <numeric>

/// Pixel detectors such as CMS's. Lengths are in cm and charges in electrons. A module's rows count along its local
/// x, its columns along local y.
namespace driftlane::pixel {

/// Each holds the next so many modules. The first is the barrel's innermost.
struct Layers {
  Column<std::uint16_t> n_modules;
  Column<std::int32_t> charge_cut; ///< On a cluster.

  [[nodiscard]] std::size_t size() const { return n_modules.size(); }
  [[nodiscard]] std::size_t total_modules() const {
    return std::accumulate(n_modules.begin(), n_modules.end(), std::size_t{0});
  }
  static constexpr std::string_view name = "layers";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"n_modules", &Layers::n_modules}, ColumnInfo{"charge_cut", &Layers::charge_cut}};
  }
};

/// A hit's error for 1, 2, ... pixels spanned. The last row holds for all longer clusters.
struct ErrorsBySize {
  Column<float> barrel_x, barrel_y, endcap_x, endcap_y;

  [[nodiscard]] std::size_t size() const { return barrel_x.size(); }
  static constexpr std::string_view name = "errors_by_size";
  static constexpr auto columns() {
    using T = ErrorsBySize;
    return std::tuple{ColumnInfo{"barrel_x", &T::barrel_x}, ColumnInfo{"barrel_y", &T::barrel_y},
                      ColumnInfo{"endcap_x", &T::endcap_x}, ColumnInfo{"endcap_y", &T::endcap_y}};
  }
};

/// What is fixed when a detector is built.
struct DRIFTLANE_API Topology {
  Layers layers;
  ErrorsBySize errors; ///< For conditions that bring none of their own.
  int n_rows = 1;      ///< Of the largest module.
  int n_cols = 1;
  int rows_per_chip = 0; ///< Where two chips meet, the pixels on both sides are big: twice the pitch. 0 for none.
  int cols_per_chip = 0;
  bool outer_rows_are_big = false; ///< The module's first and last too.
  bool outer_cols_are_big = false;
  int largest_size = 2047;
  bool drops_repeats = false;
  int modules_per_ladder = 1;
  float module_length = 0;
  float endcap_correction = 0;

  [[nodiscard]] static Topology phase1();
  [[nodiscard]] static Topology phase2();
  /// With 4000 modules, since those of the first layer are halved.
  [[nodiscard]] static Topology phase2_split();

  static constexpr std::string_view section = "topology";
  static constexpr auto settings() {
    using T = Topology;
    return std::tuple{
        SettingInfo{"n_rows", &T::n_rows, 1, 4096, "Of the largest module"},
        SettingInfo{"n_cols", &T::n_cols, 1, 4096, "Of the largest module"},
        SettingInfo{"rows_per_chip", &T::rows_per_chip, 0, 4096, "Rows are big where chips meet; 0 if none is"},
        SettingInfo{"cols_per_chip", &T::cols_per_chip, 0, 4096, "Columns are big where chips meet; 0 if none is"},
        SettingInfo{"outer_rows_are_big", &T::outer_rows_are_big, false, true, "So are the first and the last row"},
        SettingInfo{"outer_cols_are_big", &T::outer_cols_are_big, false, true, "So are the first and the last column"},
        SettingInfo{"largest_size", &T::largest_size, 1, 32767, "Of a hit, in eighths of a pitch"},
        SettingInfo{"drops_repeats", &T::drops_repeats, false, true,
                    "The cmssw rules drop all copies of a repeated pixel"},
        SettingInfo{"modules_per_ladder", &T::modules_per_ladder, 1, 9998, "In the barrel"},
        SettingInfo{"module_length", &T::module_length, 0, 1000, "Along the beam, cm"},
        SettingInfo{"endcap_correction", &T::endcap_correction, 0, 1000,
                    "How much nearer than its outermost module the first disk begins, cm"}};
  }
};

} // namespace driftlane::pixel
