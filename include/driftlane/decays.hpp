#pragma once

#include <driftlane/masses.hpp>
#include <driftlane/prongs.hpp>

namespace driftlane {

/// A row for each candidate: the mother as a track at its decay, with `q_pt` = 1 / pT if it is neutral. Unless `status`
/// is `ok`, all else is 0. Lengths in cm, momenta and masses in GeV.
struct Mothers : TrackParameters {
  Column<FitStatus> status;
  Column<std::int8_t> charge;
  Column<float> mass, sigma_mass; ///< Before any constraint on it.
  Column<float> vx, vy, vz;
  Column<PointCovariance> vertex_cov;
  Column<float> px, py, pz;
  Column<std::array<float, 4>> prong_px, prong_py, prong_pz; ///< Of each prong at the vertex, then 0.
  Column<float> chi2;                                        ///< Of the vertex and the constraints together.
  Column<std::uint8_t> ndf;
  Column<float> impact_xy, impact_z;              ///< As for V0s; before any constraint to the collision.
  Column<float> decay_length, sigma_decay_length; ///< Negative behind the collision.

  static constexpr std::string_view name = "mothers";
  static constexpr auto columns() {
    using T = Mothers;
    return std::tuple_cat(TrackParameters::columns(),
                          std::tuple{ColumnInfo{"status", &T::status},
                                     ColumnInfo{"charge", &T::charge},
                                     ColumnInfo{"mass", &T::mass}.optional(),
                                     ColumnInfo{"sigma_mass", &T::sigma_mass}.optional(),
                                     ColumnInfo{"vx", &T::vx},
                                     ColumnInfo{"vy", &T::vy},
                                     ColumnInfo{"vz", &T::vz},
                                     ColumnInfo{"vertex_cov", &T::vertex_cov}.optional(),
                                     ColumnInfo{"px", &T::px}.optional(),
                                     ColumnInfo{"py", &T::py}.optional(),
                                     ColumnInfo{"pz", &T::pz}.optional(),
                                     ColumnInfo{"prong_px", &T::prong_px}.optional(),
                                     ColumnInfo{"prong_py", &T::prong_py}.optional(),
                                     ColumnInfo{"prong_pz", &T::prong_pz}.optional(),
                                     ColumnInfo{"chi2", &T::chi2}.optional(),
                                     ColumnInfo{"ndf", &T::ndf}.optional(),
                                     ColumnInfo{"impact_xy", &T::impact_xy}.optional(),
                                     ColumnInfo{"impact_z", &T::impact_z}.optional(),
                                     ColumnInfo{"decay_length", &T::decay_length}.optional(),
                                     ColumnInfo{"sigma_decay_length", &T::sigma_decay_length}.optional()});
  }
};

struct DecaySettings {
  float first_mass = mass::pion, second_mass = mass::pion, third_mass = mass::pion, fourth_mass = mass::pion;
  int first_charge = 1, second_charge = 1, third_charge = 1, fourth_charge = 1;
  float mother_mass = unstated;
  bool from_collision = false;
  bool collinear = false;

  static constexpr std::string_view section = "decay";
  static constexpr auto settings() {
    using T = DecaySettings;
    return std::tuple{
        SettingInfo{"first_mass", &T::first_mass, 1e-4F, 100, "Of the first prong, GeV"},
        SettingInfo{"second_mass", &T::second_mass, 1e-4F, 100, "Likewise"},
        SettingInfo{"third_mass", &T::third_mass, 1e-4F, 100, "Likewise"},
        SettingInfo{"fourth_mass", &T::fourth_mass, 1e-4F, 100, "Likewise"},
        SettingInfo{"first_charge", &T::first_charge, 1, 8, "Of the first prong, in e. Its track gives the sign"},
        SettingInfo{"second_charge", &T::second_charge, 1, 8, "Likewise"},
        SettingInfo{"third_charge", &T::third_charge, 1, 8, "Likewise"},
        SettingInfo{"fourth_charge", &T::fourth_charge, 1, 8, "Likewise"},
        SettingInfo{"mother_mass", &T::mother_mass, 0.01F, 1000, "Constrain the mother to this mass, GeV"}.optional(),
        SettingInfo{"from_collision", &T::from_collision, false, true,
                    "Constrain the mother to come from its collision"},
        SettingInfo{"collinear", &T::collinear, false, true,
                    "Constrain the first two prongs to begin parallel, as in a photon's conversion"}};
  }
};

/// Fits the vertex and the momenta of each of many decays, with any masses and charges. It applies no cuts.
///
/// With `mothers`, the first prong is a row of that earlier result, and has its charge.
class DecayFitter : public Stage<DecayFitter, DecaySettings> {
public:
  using Stage::Stage;

  /// The material is corrected for as by `V0Finder`.
  Mothers operator()(const Tracks& tracks, const Prongs& prongs, const Collisions& collisions,
                     const std::optional<tpc::Conditions>& conditions = {},
                     const std::optional<Mothers>& mothers = {}) {
    return run<Mothers>(tracks, prongs, collisions, conditions, mothers);
  }
  Mothers operator()(const tpc::Tracks& tracks, const Prongs& prongs, const Collisions& collisions,
                     const tpc::Conditions& conditions, const std::optional<Mothers>& mothers = {}) {
    return run<Mothers>(tracks, prongs, collisions, conditions, mothers);
  }

  static constexpr std::string_view name = "DecayFitter";
  static constexpr std::string_view summary =
      "Fits the vertex and the momenta of each of many decays, with any masses and constraints.";
  static constexpr auto calls() {
    return std::tuple{
        CallInfo<Mothers(Tracks, Prongs, Collisions, std::optional<tpc::Conditions>, std::optional<Mothers>)>{
            "A mother for each row of `prongs`, which has `first`, `second`, `collision`, and if need be `third` and "
            "`fourth`. With `mothers`, `first` names rows of that earlier result. The other arguments are as for "
            "`V0Finder`.",
            Callers::programs},
        CallInfo<Mothers(tpc::Tracks, Prongs, Collisions, tpc::Conditions, std::optional<Mothers>)>{
            .callers = Callers::programs}};
  }
};

} // namespace driftlane
