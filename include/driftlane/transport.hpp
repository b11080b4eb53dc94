#pragma once

#include <driftlane/masses.hpp>
#include <driftlane/stage.hpp>
#include <driftlane/tpc/conditions.hpp>
#include <driftlane/tracks.hpp>

namespace driftlane {

/// Places in xy, in cm: one for all tracks, or one for each.
struct Targets {
  Column<float> x, y;

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = "targets";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"x", &Targets::x}, ColumnInfo{"y", &Targets::y}}; }
};

/// Row for row, each in the frame along its flight.
struct MovedTracks : TrackParameters {
  /// If 0, the row is as it was: the track is unusable, does not get there, or stops on the way.
  Column<std::uint8_t> has_arrived;
  Column<float> impact_xy; ///< From the target or the axis, in cm: positive if the track passes to its left.

  static constexpr std::string_view name = "moved_tracks";
  static constexpr auto columns() {
    return std::tuple_cat(TrackParameters::columns(), std::tuple{ColumnInfo{"has_arrived", &MovedTracks::has_arrived},
                                                                 ColumnInfo{"impact_xy", &MovedTracks::impact_xy}});
  }
};

/// Tracks where they are stored, in the global frame: cm and GeV/c. All is 0 for one that `V0Finder` would skip.
struct Momenta {
  Column<float> x, y, z;
  Column<float> px, py, pz, pt, p;

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = "momenta";
  static constexpr auto columns() {
    using T = Momenta;
    return std::tuple{ColumnInfo{"x", &T::x},   ColumnInfo{"y", &T::y},   ColumnInfo{"z", &T::z},
                      ColumnInfo{"px", &T::px}, ColumnInfo{"py", &T::py}, ColumnInfo{"pz", &T::pz},
                      ColumnInfo{"pt", &T::pt}, ColumnInfo{"p", &T::p}};
  }
};

struct TransportSettings {
  float mass = mass::pion;
  int charge = 1;
  bool material = true;

  static constexpr std::string_view section = "transport";
  static constexpr auto settings() {
    using T = TransportSettings;
    return std::tuple{
        SettingInfo{"mass", &T::mass, 1e-4F, 100, "GeV"},
        SettingInfo{"charge", &T::charge, 0, 8, "In e; the track gives the sign. 0 is for neutral mothers"},
        SettingInfo{"material", &T::material, false, true,
                    "Allow for energy loss and scattering in the conditions' detector"}};
  }
};

/// Moves tracks through the conditions' field and material, by at most half a turn either way.
class Transporter : public Stage<Transporter, TransportSettings> {
public:
  using Stage::Stage;

  /// To the closest approach in xy.
  MovedTracks operator()(const TrackParameters& tracks, const Targets& targets, const tpc::Conditions& conditions) {
    return run<MovedTracks>(tracks, targets, conditions);
  }
  /// To where each crosses a cylinder about the axis on its way out. There is one radius, or one for each track.
  MovedTracks to_radius(const TrackParameters& tracks, const Column<float>& radius, const tpc::Conditions& conditions) {
    return run<MovedTracks>(ToRadius{}, tracks, radius, conditions);
  }
  Momenta momenta(const TrackParameters& tracks) { return run<Momenta>(OfTracks{}, tracks); }

  // clang-format off
  struct ToRadius { static constexpr std::string_view method = "to_radius"; };
  struct OfTracks { static constexpr std::string_view method = "momenta"; };
  // clang-format on

  static constexpr std::string_view name = "Transporter";
  static constexpr std::string_view summary = "Moves tracks through the conditions' field and material.";
  static constexpr auto calls() {
    return std::tuple{
        CallInfo<MovedTracks(TrackParameters, Targets, tpc::Conditions)>{
            "To the closest approach to `targets`, which has `x` and `y`: one row, or one for each track.",
            Callers::programs},
        CallInfo<MovedTracks(ToRadius, TrackParameters, Column<float>, tpc::Conditions)>{
            .meaning = "To where each crosses a cylinder about the axis on its way out: one radius, or one for each.",
            .callers = Callers::programs,
            .column_name = "radius"},
        CallInfo<Momenta(OfTracks, TrackParameters)>{"Each track's place and momentum in the global frame.",
                                                     Callers::programs}};
  }
};

} // namespace driftlane
