#pragma once

#include <driftlane/v0.hpp>

namespace driftlane {

/// Decays into a Lambda and a bachelor track, ordered by `v0` and `bachelor`. Lengths in cm, momenta and masses in GeV.
struct Cascades {
  Column<std::uint32_t> collision;
  Column<std::uint32_t> v0;
  Column<std::uint32_t> neg, pos; ///< The V0's daughters.
  Column<std::uint32_t> bachelor; ///< Its row in the tracks.
  Column<std::int8_t> charge;     ///< The bachelor's: -1 with a Lambda, +1 with an anti-Lambda.
  Column<float> x, y, z;
  Column<PointCovariance> cov; ///< All 0 where the vertex is a plain midpoint.
  Column<float> dca;           ///< Between the bachelor and the V0's line of flight.
  Column<float> cos_pa;        ///< Cosine between the summed momentum and the line from the collision.
  Column<float> decay_length;  ///< From the collision.
  Column<float> bachelor_px, bachelor_py, bachelor_pz;
  Column<float> mass_xi, mass_omega; ///< With the V0 at the Lambda's mass.
  Column<float> px, py, pz, pt, radius;
  Column<float> rapidity_xi, rapidity_omega;
  Column<float> impact_xy, impact_z; ///< As for V0s, but of the cascade's helix.
  Column<float> bachelor_impact_xy, bachelor_impact_z;
  // After a refit:
  Column<float> chi2; ///< Of both vertices and the Lambda's mass: three degrees of freedom.
  Column<float> sigma_mass_xi, sigma_mass_omega;
  // With labelled tracks and their particles:
  Column<std::int32_t> true_mother; ///< The particle that decayed into them all, or -1.
  Column<std::int32_t> true_pdg;    ///< Its code, or 0.

  [[nodiscard]] std::size_t size() const { return bachelor.size(); }
  static constexpr std::string_view name = "cascades";
  static constexpr auto columns() {
    using T = Cascades;
    return std::tuple{ColumnInfo{"collision", &T::collision}.rows_of("collisions"),
                      ColumnInfo{"v0", &T::v0}.rows_of("v0s").optional(),
                      ColumnInfo{"neg", &T::neg}.rows_of("tracks"),
                      ColumnInfo{"pos", &T::pos}.rows_of("tracks"),
                      ColumnInfo{"bachelor", &T::bachelor}.rows_of("tracks"),
                      ColumnInfo{"charge", &T::charge}.optional(),
                      ColumnInfo{"x", &T::x},
                      ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},
                      ColumnInfo{"cov", &T::cov}.optional(),
                      ColumnInfo{"dca", &T::dca},
                      ColumnInfo{"cos_pa", &T::cos_pa},
                      ColumnInfo{"decay_length", &T::decay_length}.optional(),
                      ColumnInfo{"bachelor_px", &T::bachelor_px},
                      ColumnInfo{"bachelor_py", &T::bachelor_py},
                      ColumnInfo{"bachelor_pz", &T::bachelor_pz},
                      ColumnInfo{"mass_xi", &T::mass_xi},
                      ColumnInfo{"mass_omega", &T::mass_omega},
                      ColumnInfo{"px", &T::px}.optional(),
                      ColumnInfo{"py", &T::py}.optional(),
                      ColumnInfo{"pz", &T::pz}.optional(),
                      ColumnInfo{"pt", &T::pt}.optional(),
                      ColumnInfo{"radius", &T::radius}.optional(),
                      ColumnInfo{"rapidity_xi", &T::rapidity_xi}.optional(),
                      ColumnInfo{"rapidity_omega", &T::rapidity_omega}.optional(),
                      ColumnInfo{"impact_xy", &T::impact_xy}.optional(),
                      ColumnInfo{"impact_z", &T::impact_z}.optional(),
                      ColumnInfo{"bachelor_impact_xy", &T::bachelor_impact_xy}.optional(),
                      ColumnInfo{"bachelor_impact_z", &T::bachelor_impact_z}.optional(),
                      ColumnInfo{"chi2", &T::chi2}.optional(),
                      ColumnInfo{"sigma_mass_xi", &T::sigma_mass_xi}.optional(),
                      ColumnInfo{"sigma_mass_omega", &T::sigma_mass_omega}.optional(),
                      ColumnInfo{"true_mother", &T::true_mother}.labels().optional(),
                      ColumnInfo{"true_pdg", &T::true_pdg}.optional()};
  }
};

/// Triples to fit in place of a search. Each takes its collision from the V0 of `neg` and `pos`, and needs that.
struct CascadeCandidates {
  Column<std::uint32_t> neg, pos, bachelor;

  [[nodiscard]] std::size_t size() const { return neg.size(); }
  static constexpr std::string_view name = "cascade_candidates";
  static constexpr auto columns() {
    using T = CascadeCandidates;
    return std::tuple{ColumnInfo{"neg", &T::neg}.rows_of("tracks"), ColumnInfo{"pos", &T::pos}.rows_of("tracks"),
                      ColumnInfo{"bachelor", &T::bachelor}.rows_of("tracks")};
  }
};

struct FoundCascades : Cascades {
  Column<std::uint32_t> skipped_tracks; ///< As in `FoundV0s`, and so are the next.
  std::size_t n_unassigned_tracks = 0, n_dropped_candidates = 0;

  static constexpr auto members() {
    return left_out_members<FoundCascades, CascadeCandidates>("with no collision; see cascade.try_unassigned");
  }
};

enum class CascadeMethod : std::uint8_t { aliroot, aliroot_legacy };

/// Cuts that are `unstated` follow the tracks, as in `V0Settings`.
struct CascadeSettings {
  CascadeMethod method = CascadeMethod::aliroot;
  float v0_d_min = 0.01F;
  float lambda_window = 0.008F;
  float d_min = 0.01F;
  float d_min_sigmas = unstated;
  float dz_max = unstated;
  float dca_max = 2;
  float cos_pa_min = 0.98F;
  float miss_max = unstated;
  float r_min = 0.2F;
  float r_max = 100;
  float xi_window = unstated;
  float omega_window = unstated;
  bool try_unassigned = false;
  bool exhaustive = false;
  Refit refit = Refit::automatic;

  [[nodiscard]] static constexpr CascadeSettings preset(CutSet cuts) {
    if (cuts != CutSet::high_flux) return {};
    return {.v0_d_min = 0.05F, .d_min = 0.03F, .dca_max = 0.3F, .cos_pa_min = 0.999F, .r_min = 0.9F};
  }

  [[nodiscard]] CascadeSettings for_tracks(bool are_of_tpc) const {
    CascadeSettings cuts = *this;
    const bool has_window = is_stated(xi_window) || is_stated(omega_window);
    fall_back(cuts.d_min_sigmas, are_of_tpc ? 2.5F : 0);
    fall_back(cuts.dz_max, are_of_tpc ? 15 : 0);
    fall_back(cuts.miss_max, are_of_tpc ? 1 : 0);
    fall_back(cuts.xi_window, are_of_tpc && !has_window ? 0.05F : 0);
    fall_back(cuts.omega_window, are_of_tpc && !has_window ? 0.05F : 0);
    return cuts;
  }

  static constexpr std::string_view section = "cascade";
  static constexpr std::array<std::string_view, 2> method_names{"aliroot", "aliroot_legacy"};
  static constexpr auto settings() {
    using T = CascadeSettings;
    return std::tuple{
        SettingInfo{"method", &T::method, method_names, "AliCascadeVertexer's improved or legacy mode"},
        SettingInfo{"v0_d_min", &T::v0_d_min, 0, 1000, "Smallest distance of the V0's line from the collision, cm"},
        SettingInfo{"lambda_window", &T::lambda_window, 0, 10, "Largest distance of the V0 from the Lambda mass, GeV"},
        SettingInfo{"d_min", &T::d_min, 0, 1000, "Smallest impact parameter of the bachelor in xy, cm"},
        SettingInfo{"d_min_sigmas", &T::d_min_sigmas, 0, 1000, "As v0.d_min_sigmas, for the bachelor"}.optional(),
        SettingInfo{"dz_max", &T::dz_max, 0, 1000, "Largest impact parameter of the bachelor in z, cm; 0 is off"}
            .optional(),
        SettingInfo{"dca_max", &T::dca_max, 0, 1000, "Largest distance between the bachelor and the V0's line, cm"},
        SettingInfo{"cos_pa_min", &T::cos_pa_min, -1, 1, "Smallest cosine of the pointing angle"},
        SettingInfo{"miss_max", &T::miss_max, 0, 1000,
                    "Largest distance of the line of flight from the collision, cm; 0 is off"}
            .optional(),
        SettingInfo{"r_min", &T::r_min, 0, 1000, "Smallest radius of the vertex, cm"},
        SettingInfo{"r_max", &T::r_max, 0, 1000, "Largest radius of the vertex, cm"},
        SettingInfo{"xi_window", &T::xi_window, 0, 10,
                    "Largest distance from the Xi mass, GeV; if either window is above 0, a cascade must lie in one"}
            .optional(),
        SettingInfo{"omega_window", &T::omega_window, 0, 10, "The same for the Omega"}.optional(),
        SettingInfo{"try_unassigned", &T::try_unassigned, false, true,
                    "Try bachelors that have no collision under every one, rather than leave them out"},
        SettingInfo{"refit", &T::refit, refit_names, "As v0.refit, with the Lambda's mass constrained"},
        SettingInfo{"exhaustive", &T::exhaustive, false, true, "Fit even the pairs that their tangents rule out"}};
  }
};

/// Tries every Lambda with every negative track of its collision, and every anti-Lambda with every positive one.
///
/// The V0s may come from elsewhere, without their optional columns; without `cov` the vertex is a midpoint.
class CascadeFinder : public Stage<CascadeFinder, CascadeSettings> {
public:
  using Stage::Stage;

  FoundCascades operator()(const V0s& v0s, const Tracks& tracks, const Collisions& collisions,
                           const std::optional<tpc::Conditions>& conditions = {},
                           const std::optional<Ancestry>& particles = {},
                           const std::optional<CascadeCandidates>& candidates = {}) {
    return run<FoundCascades>(v0s, tracks, collisions, conditions, particles, candidates);
  }
  FoundCascades operator()(const V0s& v0s, const tpc::Tracks& tracks, const Collisions& collisions,
                           const tpc::Conditions& conditions, const std::optional<Ancestry>& particles = {},
                           const std::optional<CascadeCandidates>& candidates = {}) {
    return run<FoundCascades>(v0s, tracks, collisions, conditions, particles, candidates);
  }

  static constexpr std::string_view name = "CascadeFinder";
  static constexpr std::string_view summary = "Tries every Lambda with every track of its collision.";
  static constexpr auto calls() {
    return std::tuple{
        CallInfo<FoundCascades(V0s, Tracks, Collisions, std::optional<tpc::Conditions>, std::optional<Ancestry>,
                               std::optional<CascadeCandidates>)>{"The other arguments are as for `V0Finder`."},
        CallInfo<FoundCascades(V0s, tpc::Tracks, Collisions, tpc::Conditions, std::optional<Ancestry>,
                               std::optional<CascadeCandidates>)>{}};
  }
};

} // namespace driftlane
