#pragma once

#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>
#include <driftlane/tpc/detector.hpp>
#include <driftlane/tpc/geometry.hpp>

#include <cstdint>
#include <optional>

namespace driftlane::tpc {

/// No rows, or one for each pad: by sector, row and pad.
struct PadGains {
  Column<float> gain; ///< Charges are divided by it, but at most doubled. Up to 1e-5 it counts as 1.

  [[nodiscard]] std::size_t size() const { return gain.size(); }
  static constexpr std::string_view name = "pad_gains";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"gain", &PadGains::gain}}; }
};

/// The magnetic field at the nodes of a regular grid: by z, then phi, then r. The nodes in phi go round the full
/// circle, so one alone means a symmetric field. It is linear between the nodes, and constant beyond them.
struct DRIFTLANE_API FieldMap {
  Column<float> r, phi, z;       ///< cm, rad, cm
  Column<float> b_r, b_phi, b_z; ///< tesla

  /// `b_z` at the node that is nearest to the origin; `unstated` if there is none.
  [[nodiscard]] float at_centre() const;
  /// Whether that is within 10% of this field, or either is unstated.
  [[nodiscard]] bool agrees_with(float bz_tesla) const;

  [[nodiscard]] std::size_t size() const { return r.size(); }
  static constexpr std::string_view name = "field_map";
  static constexpr auto columns() {
    using T = FieldMap;
    return std::tuple{ColumnInfo{"r", &T::r},     ColumnInfo{"phi", &T::phi},     ColumnInfo{"z", &T::z},
                      ColumnInfo{"b_r", &T::b_r}, ColumnInfo{"b_phi", &T::b_phi}, ColumnInfo{"b_z", &T::b_z}};
  }
};

/// What to add to a cluster's measured place to get its true one. It has a grid like that of `FieldMap` for side A,
/// then the same for side C.
///
/// A map that jumps at the sectors' edges has `sector`, and a grid for each in turn. Its nodes in phi span that sector.
struct DistortionMap {
  Column<std::int8_t> side;    ///< +1, then -1.
  Column<float> r, phi, drift; ///< As measured. The drift is the distance from the pads, in cm.
  Column<float> dr, drphi, dz; ///< cm
  Column<std::uint8_t> sector;
  Column<float> dr_change, drphi_change, dz_change; ///< A second map, for `Conditions::distortion_change`.

  [[nodiscard]] std::size_t size() const { return r.size(); }
  static constexpr std::string_view name = "distortion_map";
  static constexpr auto columns() {
    using T = DistortionMap;
    return std::tuple{ColumnInfo{"side", &T::side},
                      ColumnInfo{"r", &T::r},
                      ColumnInfo{"phi", &T::phi},
                      ColumnInfo{"drift", &T::drift},
                      ColumnInfo{"dr", &T::dr},
                      ColumnInfo{"drphi", &T::drphi},
                      ColumnInfo{"dz", &T::dz},
                      ColumnInfo{"sector", &T::sector}.optional(),
                      ColumnInfo{"dr_change", &T::dr_change}.optional(),
                      ColumnInfo{"drphi_change", &T::drphi_change}.optional(),
                      ColumnInfo{"dz_change", &T::dz_change}.optional()};
  }
};

/// Pads that give no signal, so that a track which leaves no cluster on them is followed on.
struct DeadPads {
  Column<std::uint8_t> sector; ///< Side A's (z > 0) from 0, then side C's.
  Column<std::uint16_t> row;
  Column<std::uint16_t> pad; ///< Without this column, whole rows are dead.

  [[nodiscard]] std::size_t size() const { return sector.size(); }
  static constexpr std::string_view name = "dead_pads";
  static constexpr auto columns() {
    using T = DeadPads;
    return std::tuple{ColumnInfo{"sector", &T::sector}, ColumnInfo{"row", &T::row},
                      ColumnInfo{"pad", &T::pad}.optional()};
  }
};

/// Tesla. Where no detector is stated, a field beyond it is taken to be in kilogauss: ALICE runs at 2 or 5 of those.
inline constexpr float strongest_in_alice = 1;

/// What changes during a run, and so comes with each call.
struct Conditions {
  float bz_tesla = unstated; ///< Tracks and all that follows need it, or a `field_map`.
  float drift_cm_per_bin = 0.516F;
  float time_offset = 0;
  // NOLINTBEGIN(readability-redundant-member-init): with them, users may leave members out and get no warning.
  PadGains pad_gains{};
  FieldMap field_map{}; ///< For the tracks' fit. With no rows, the field is `bz_tesla` everywhere.
  DistortionMap distortion_map{};
  DeadPads dead_pads{};
  float beam_x_cm = 0, beam_y_cm = 0, beam_width_cm = 0;
  std::optional<Detector> detector{}; ///< Points need it. Without it, clusters are of ALICE's Run 3.
  // NOLINTEND(readability-redundant-member-init)
  float distortion_scale = 1, distortion_change = 0;
  /// `CollisionFinder` refuses the default drift velocity if the tracks contradict it, unless this is set.
  bool drift_is_checked_by_caller = false;

  [[nodiscard]] float drift_length_cm() const { return detector ? detector->drift_length_cm : drift_length; }
  [[nodiscard]] bool states_beam() const { return beam_x_cm != 0 || beam_y_cm != 0 || beam_width_cm != 0; }

  static constexpr std::string_view section = "tpc";
  static constexpr auto settings() {
    using T = Conditions;
    return std::tuple{
        SettingInfo{"bz_tesla", &T::bz_tesla, -10, 10, "The physical field along +z, tesla"}.optional(),
        SettingInfo{"drift_cm_per_bin", &T::drift_cm_per_bin, 0.01F, 10, "Drift velocity, cm per time bin"},
        SettingInfo{"time_offset", &T::time_offset, -1000, 1000,
                    "How much later clusters come than their drift explains, time bins"},
        SettingInfo{"beam_x_cm", &T::beam_x_cm, -20, 20, "Where the beam is, cm"},
        SettingInfo{"beam_y_cm", &T::beam_y_cm, -20, 20, "Likewise"},
        SettingInfo{"beam_width_cm", &T::beam_width_cm, 0, 5,
                    "Standard deviation of the collisions' x and y, cm. With all three 0, the beam is not stated"},
        SettingInfo{"distortion_scale", &T::distortion_scale, -100, 100, "The factor on the distortion map"},
        SettingInfo{"distortion_change", &T::distortion_change, -100, 100,
                    "The factor on its columns dr_change, drphi_change and dz_change, which are added"}};
  }
};

/// Throws `SettingError` for a value that is out of its range, or in the wrong unit. Every call of a stage does this.
DRIFTLANE_API void check_conditions(const Conditions& conditions);

/// `bz_tesla`, or else the field map's value at the centre. Throws `SettingError` if there is neither, or they
/// disagree.
[[nodiscard]] DRIFTLANE_API float field_of(const Conditions& conditions);

} // namespace driftlane::tpc
