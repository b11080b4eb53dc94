#pragma once

#include <driftlane/stage.hpp>

namespace driftlane {

/// What tells a track's species. The tracker's tracks have these columns, but for the last.
struct Ionisations {
  Column<float> q_pt, tgl;
  Column<float> dedx;             ///< In any unit.
  Column<std::uint32_t> n_fitted; ///< The clusters that gave it; 100 if this is left out.
  Column<float> inner_p;          ///< Momentum over charge in the gas, GeV/c, if it differs from the track's.

  [[nodiscard]] std::size_t size() const { return dedx.size(); }
  static constexpr std::string_view name = "tracks";
  static constexpr auto columns() {
    using T = Ionisations;
    return std::tuple{ColumnInfo{"q_pt", &T::q_pt}, ColumnInfo{"tgl", &T::tgl}, ColumnInfo{"dedx", &T::dedx},
                      ColumnInfo{"n_fitted", &T::n_fitted}.optional(), ColumnInfo{"inner_p", &T::inner_p}.optional()};
  }
};

/// The expected dE/dx is `minimum` times a power of Bethe's curve, which is 1 at its lowest. What is `unstated` is
/// fitted.
struct DedxSettings {
  float minimum = unstated;
  float fall = unstated;
  float rise = unstated;
  float resolution = unstated;

  static constexpr std::string_view section = "dedx";
  static constexpr auto settings() {
    using T = DedxSettings;
    return std::tuple{
        SettingInfo{"minimum", &T::minimum, 1e-20F, 1e20F, "The dE/dx at minimum ionisation"}.optional(),
        SettingInfo{"fall", &T::fall, 0, 3, "The power below the minimum, and on the square of the charge"}.optional(),
        SettingInfo{"rise", &T::rise, 0, 3, "The power above it"}.optional(),
        SettingInfo{"resolution", &T::resolution, 0.001F, 1, "Of the logarithm of dE/dx, with 100 clusters"}
            .optional()};
  }
};

/// For each track and species: the expected dE/dx, and by how many errors the measured one lies above it. Where a
/// track has no dE/dx or no momentum, they are 0 and `no_measurement`.
struct Identities {
  static constexpr float no_measurement = -999;

  Column<float> expected_electron, expected_muon, expected_pion, expected_kaon, expected_proton, expected_deuteron,
      expected_triton, expected_helium3;
  Column<float> n_sigma_electron, n_sigma_muon, n_sigma_pion, n_sigma_kaon, n_sigma_proton, n_sigma_deuteron,
      n_sigma_triton, n_sigma_helium3;
  DedxSettings curve; ///< All stated: for a `DedxFitter` that is to apply it to other tracks.

  static constexpr auto members() { return std::tuple{MemberInfo{"curve", &Identities::curve}}; }

  [[nodiscard]] std::size_t size() const { return expected_pion.size(); }
  static constexpr std::string_view name = "identities";
  static constexpr auto columns() {
    using T = Identities;
    return std::tuple{
        ColumnInfo{"expected_electron", &T::expected_electron}, ColumnInfo{"n_sigma_electron", &T::n_sigma_electron},
        ColumnInfo{"expected_muon", &T::expected_muon},         ColumnInfo{"n_sigma_muon", &T::n_sigma_muon},
        ColumnInfo{"expected_pion", &T::expected_pion},         ColumnInfo{"n_sigma_pion", &T::n_sigma_pion},
        ColumnInfo{"expected_kaon", &T::expected_kaon},         ColumnInfo{"n_sigma_kaon", &T::n_sigma_kaon},
        ColumnInfo{"expected_proton", &T::expected_proton},     ColumnInfo{"n_sigma_proton", &T::n_sigma_proton},
        ColumnInfo{"expected_deuteron", &T::expected_deuteron}, ColumnInfo{"n_sigma_deuteron", &T::n_sigma_deuteron},
        ColumnInfo{"expected_triton", &T::expected_triton},     ColumnInfo{"n_sigma_triton", &T::n_sigma_triton},
        ColumnInfo{"expected_helium3", &T::expected_helium3},   ColumnInfo{"n_sigma_helium3", &T::n_sigma_helium3}};
  }
};

/// Fits the curve of dE/dx to the tracks themselves, most of which must be pions, and compares each track with it.
class DedxFitter : public Stage<DedxFitter, DedxSettings> {
public:
  using Stage::Stage;

  /// Throws `InputError` if something is to be fitted, and fewer than 100 tracks are fit for that.
  Identities operator()(const Ionisations& tracks) { return run<Identities>(tracks); }

  static constexpr std::string_view name = "DedxFitter";
  static constexpr std::string_view summary = "Fits the curve of dE/dx to the tracks, and compares each with it.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<Identities(Ionisations)>{
        "The tracks have `q_pt`, `tgl` and `dedx`, and may have `n_fitted` and `inner_p`.", Callers::programs}};
  }
};

} // namespace driftlane
