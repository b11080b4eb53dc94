#pragma once

#include <driftlane/export.hpp>
#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>

#include <array>
#include <cstdint>

namespace driftlane::tpc {

/// The pad rows of one sector, from the inside out. Lengths are in cm.
struct DetectorRows {
  static constexpr int fewest = 12, most = 512;

  Column<float> radius;         ///< Of the pads' centres. For a flat row, its distance from the axis.
  Column<float> pad_length;     ///< By default the distance to the nearest row, up to 2 cm.
  Column<float> pad_width;      ///< Needed for clusters, and to name single dead pads; not for points.
  Column<std::uint16_t> n_pads; ///< Likewise.

  [[nodiscard]] std::size_t size() const { return radius.size(); }
  static constexpr std::string_view name = "detector_rows";
  static constexpr auto columns() {
    using T = DetectorRows;
    return std::tuple{ColumnInfo{"radius", &T::radius}, ColumnInfo{"pad_length", &T::pad_length}.optional(),
                      ColumnInfo{"pad_width", &T::pad_width}.optional(), ColumnInfo{"n_pads", &T::n_pads}.optional()};
  }

  DRIFTLANE_API static DetectorRows alice_run3();
};

/// What lies between the beam and the first row, as thin cylinders with the drift gas between them. With no rows it is
/// ALICE's in Run 3, at radii that are scaled with the first pad row's.
struct DetectorMaterial {
  Column<float> radius;      ///< cm
  Column<float> thickness;   ///< In radiation lengths.
  Column<float> energy_loss; ///< At minimum ionisation, GeV; by default 0.045 for each radiation length.

  [[nodiscard]] std::size_t size() const { return radius.size(); }
  static constexpr std::string_view name = "detector_material";
  static constexpr auto columns() {
    using T = DetectorMaterial;
    return std::tuple{ColumnInfo{"radius", &T::radius}, ColumnInfo{"thickness", &T::thickness},
                      ColumnInfo{"energy_loss", &T::energy_loss}.optional()};
  }
};

enum class RowShape : std::uint8_t { flat, round };
inline constexpr std::array<std::string_view, 2> row_shape_names{"flat", "round"};

/// A cylindrical TPC with a central electrode at z = 0 and pads at both ends. By default it is ALICE's in Run 3.
/// docs/tpc-points.md gives the formula that the errors enter, and where their defaults come from.
struct Detector {
  DetectorRows rows = DetectorRows::alice_run3();
  DetectorMaterial material;

  RowShape row_shape = RowShape::flat;
  int sectors_per_side = 18;
  float first_sector_phi = 0;
  float blind_edge_cm = 1.5F;
  float drift_length_cm = 250;
  float gas_radiation_length_cm = 28800;
  float gas_energy_loss = 1.6e-6F;

  float cluster_error_y = 0, cluster_error_z = 0;
  float point_error_y = 0.08F, point_error_z = 0.12F;
  float diffusion_error_y = 0.007F, diffusion_error_z = 0.0085F;
  float angle_error_y = 0.184F, angle_error_z = 0.165F;
  float faint_charge = 30;
  float split_variance = 3, edge_variance = 2;
  float minimum_dedx = unstated;

  static Detector alice_run3() { return {}; }
  /// With the wire chambers of Runs 1 and 2. It has no pads, and so takes points.
  DRIFTLANE_API static Detector alice_run1();

  static constexpr std::string_view section = "detector";
  static constexpr auto settings() {
    using T = Detector;
    return std::tuple{
        SettingInfo{"row_shape", &T::row_shape, row_shape_names, "Straight in each sector, or circles round the axis"},
        SettingInfo{"sectors_per_side", &T::sectors_per_side, 3, 64, "Equal sectors at each end"},
        SettingInfo{"first_sector_phi", &T::first_sector_phi, -7, 7, "The azimuth at which sector 0 begins, rad"},
        SettingInfo{"blind_edge_cm", &T::blind_edge_cm, 0, 20,
                    "From a flat row's end to its sector's edge, if the rows state no pads, cm"},
        SettingInfo{"drift_length_cm", &T::drift_length_cm, 1, 1000, "From the central electrode to the pads, cm"},
        SettingInfo{"gas_radiation_length_cm", &T::gas_radiation_length_cm, 100, 1e18F, "Of the drift gas, cm"},
        SettingInfo{"gas_energy_loss", &T::gas_energy_loss, 0, 1e-3F, "In the gas, at minimum ionisation, GeV per cm"},
        SettingInfo{"cluster_error_y", &T::cluster_error_y, 0, 2,
                    "Added in quadrature to each cluster's error across the track, cm"},
        SettingInfo{"cluster_error_z", &T::cluster_error_z, 0, 2, "The same in z, cm"},
        SettingInfo{"point_error_y", &T::point_error_y, 0, 2,
                    "The same across the track for points that state no errors, cm"},
        SettingInfo{"point_error_z", &T::point_error_z, 0, 2, "The same in z, cm"},
        SettingInfo{"diffusion_error_y", &T::diffusion_error_y, 1e-4F, 1,
                    "Error along the row per root of drift over pad length, cm"},
        SettingInfo{"diffusion_error_z", &T::diffusion_error_z, 1e-4F, 1, "The same in z, cm"},
        SettingInfo{"angle_error_y", &T::angle_error_y, 0, 2,
                    "Error along the row on a pad of 1 cm, for a track at 45 degrees to it, cm"},
        SettingInfo{"angle_error_z", &T::angle_error_z, 0, 2, "The same in z, cm"},
        SettingInfo{"faint_charge", &T::faint_charge, 0, 1000,
                    "A cluster's variances scale with 0.6 + this / q_tot, ADC counts"},
        SettingInfo{"split_variance", &T::split_variance, 1, 10, "Factor on the variances of a split cluster"},
        SettingInfo{"edge_variance", &T::edge_variance, 1, 10, "Factor on the variances of a cluster at a row's end"},
        SettingInfo{"minimum_dedx", &T::minimum_dedx, 0, 1e20F,
                    "A track's dedx at minimum ionisation, by which the fit tells its mass; 0 takes all for pions. "
                    "Clusters have 40 by default, and points 0"}
            .optional()};
  }
};

/// Its material with every column, from the inside out.
[[nodiscard]] DRIFTLANE_API DetectorMaterial material_of(const Detector& detector);

/// Throws `SettingError` or `InputError`, with the cause, for a detector that cannot be.
DRIFTLANE_API void check_detector(const Detector& detector);

} // namespace driftlane::tpc
