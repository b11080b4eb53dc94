#pragma once

#include <driftlane/stage.hpp>
#include <driftlane/tpc/conditions.hpp>
#include <driftlane/tpc/tracks.hpp>
#include <driftlane/tracks.hpp>

#include <array>
#include <cstdint>

namespace driftlane {

/// Two-prong decay vertices, ordered by collision, `neg` and `pos`. Lengths in cm, momenta and masses in GeV.
struct V0s {
  Column<std::uint32_t> collision;
  Column<std::uint32_t> neg;  ///< The negative daughter's row in the tracks; of a like-sign pair, the lower row.
  Column<std::uint32_t> pos;  ///< The other daughter's.
  Column<std::int8_t> charge; ///< The daughters' sum: 0 unless they are of like sign.
  Column<float> x, y, z;
  Column<PointCovariance> cov; ///< All 0 if a daughter's errors are not positive definite.
  Column<float> dca;           ///< The daughters' distance, as the method defines it.
  Column<float> chi2;
  Column<float> cos_pa;       ///< Cosine between the summed momentum and the line from the collision.
  Column<float> decay_length; ///< From the collision.
  Column<float> neg_px, neg_py, neg_pz;
  Column<float> pos_px, pos_py, pos_pz;
  Column<float> mass_k0s, mass_lambda, mass_antilambda, mass_photon;
  Column<float> armenteros_alpha; ///< (pos - neg) / (pos + neg), of the momenta along their sum.
  Column<float> armenteros_qt;    ///< Either momentum across their sum.
  /// 1 if it misses its collision by more than `miss_max`, and is kept as a Lambda that a cascade may have.
  Column<std::uint8_t> is_for_cascade;
  Column<float> pt, radius; ///< The radius is from the z axis.
  Column<float> rapidity_k0s, rapidity_lambda;
  /// Where the line of flight passes the collision in xy: how far to its left, and how far above it.
  Column<float> impact_xy, impact_z;
  Column<float> neg_impact_xy, neg_impact_z, pos_impact_xy, pos_impact_z; ///< The same for the daughters' helices.
  // After a refit:
  Column<std::int32_t> fitted_as; ///< The PDG code for which the vertex and the momenta hold: 310, 3122, -3122 or 22.
  Column<float> sigma_mass_k0s, sigma_mass_lambda, sigma_mass_antilambda;
  // With labelled tracks and their particles:
  Column<std::int32_t> true_mother; ///< The particle that decayed into them all, or -1.
  Column<std::int32_t> true_pdg;    ///< Its code, or 0.

  [[nodiscard]] std::size_t size() const { return neg.size(); }
  static constexpr std::string_view name = "v0s";
  static constexpr auto columns() {
    using T = V0s;
    return std::tuple{ColumnInfo{"collision", &T::collision}.rows_of("collisions"),
                      ColumnInfo{"neg", &T::neg}.rows_of("tracks"),
                      ColumnInfo{"pos", &T::pos}.rows_of("tracks"),
                      ColumnInfo{"charge", &T::charge}.optional(),
                      ColumnInfo{"x", &T::x},
                      ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},
                      ColumnInfo{"cov", &T::cov}.optional(),
                      ColumnInfo{"dca", &T::dca}.optional(),
                      ColumnInfo{"chi2", &T::chi2}.optional(),
                      ColumnInfo{"cos_pa", &T::cos_pa}.optional(),
                      ColumnInfo{"decay_length", &T::decay_length}.optional(),
                      ColumnInfo{"neg_px", &T::neg_px},
                      ColumnInfo{"neg_py", &T::neg_py},
                      ColumnInfo{"neg_pz", &T::neg_pz},
                      ColumnInfo{"pos_px", &T::pos_px},
                      ColumnInfo{"pos_py", &T::pos_py},
                      ColumnInfo{"pos_pz", &T::pos_pz},
                      ColumnInfo{"mass_k0s", &T::mass_k0s}.optional(),
                      ColumnInfo{"mass_lambda", &T::mass_lambda}.optional(),
                      ColumnInfo{"mass_antilambda", &T::mass_antilambda}.optional(),
                      ColumnInfo{"mass_photon", &T::mass_photon}.optional(),
                      ColumnInfo{"armenteros_alpha", &T::armenteros_alpha}.optional(),
                      ColumnInfo{"armenteros_qt", &T::armenteros_qt}.optional(),
                      ColumnInfo{"is_for_cascade", &T::is_for_cascade}.optional(),
                      ColumnInfo{"pt", &T::pt}.optional(),
                      ColumnInfo{"radius", &T::radius}.optional(),
                      ColumnInfo{"rapidity_k0s", &T::rapidity_k0s}.optional(),
                      ColumnInfo{"rapidity_lambda", &T::rapidity_lambda}.optional(),
                      ColumnInfo{"impact_xy", &T::impact_xy}.optional(),
                      ColumnInfo{"impact_z", &T::impact_z}.optional(),
                      ColumnInfo{"neg_impact_xy", &T::neg_impact_xy}.optional(),
                      ColumnInfo{"neg_impact_z", &T::neg_impact_z}.optional(),
                      ColumnInfo{"pos_impact_xy", &T::pos_impact_xy}.optional(),
                      ColumnInfo{"pos_impact_z", &T::pos_impact_z}.optional(),
                      ColumnInfo{"fitted_as", &T::fitted_as}.optional(),
                      ColumnInfo{"sigma_mass_k0s", &T::sigma_mass_k0s}.optional(),
                      ColumnInfo{"sigma_mass_lambda", &T::sigma_mass_lambda}.optional(),
                      ColumnInfo{"sigma_mass_antilambda", &T::sigma_mass_antilambda}.optional(),
                      ColumnInfo{"true_mother", &T::true_mother}.labels().optional(),
                      ColumnInfo{"true_pdg", &T::true_pdg}.optional()};
  }
};

/// Pairs to fit in place of a search, as an AO2D stores them.
struct V0Candidates {
  Column<std::uint32_t> collision, neg, pos;

  [[nodiscard]] std::size_t size() const { return neg.size(); }
  static constexpr std::string_view name = "v0_candidates";
  static constexpr auto columns() {
    using T = V0Candidates;
    return std::tuple{ColumnInfo{"collision", &T::collision}.rows_of("collisions"),
                      ColumnInfo{"neg", &T::neg}.rows_of("tracks"), ColumnInfo{"pos", &T::pos}.rows_of("tracks")};
  }
};

/// The members of a result that tell what it left out.
template <class T, class Candidates> constexpr auto left_out_members(std::string_view why_unassigned) {
  return std::tuple{
      MemberInfo{"skipped_tracks", &T::skipped_tracks}.left_out_of(Tracks::name, "with unusable values"),
      MemberInfo{"n_unassigned_tracks", &T::n_unassigned_tracks}.left_out_of(Tracks::name, why_unassigned),
      MemberInfo{"n_dropped_candidates", &T::n_dropped_candidates}.left_out_of(Candidates::name,
                                                                               "for the fit, a cut, or a better twin")};
}

struct FoundV0s : V0s {
  /// Rows of the tracks that could not be used: a value that is not finite or absurdly large, |snp| >= 1,
  /// q_pt = 0, a negative variance, or none in y or z.
  Column<std::uint32_t> skipped_tracks;
  /// The tracks that were left out because they have no collision.
  std::size_t n_unassigned_tracks = 0;
  std::size_t n_dropped_candidates = 0; ///< Of those that were given.

  static constexpr auto members() {
    return left_out_members<FoundV0s, V0Candidates>("with no collision; see v0.try_unassigned");
  }
};

enum class V0Method : std::uint8_t { aliroot, aliroot_legacy, dcafitter, dcafitter_weighted };

/// Whether what a search finds is fitted anew, through the material. By default it is where the detector is known.
enum class Refit : std::uint8_t { automatic, always, never };
inline constexpr std::array<std::string_view, 3> refit_names{"auto", "always", "never"};

/// AliRoot's sets of cuts: today's defaults, those until May 2010, and those for central heavy-ion collisions.
enum class CutSet : std::uint8_t { standard, thesis, high_flux };
inline constexpr std::array<std::string_view, 3> cut_set_names{"default", "thesis", "high_flux"};

/// Cuts that are `unstated` follow the tracks. Those that know their collision get none of them, as in AliRoot.
struct V0Settings {
  V0Method method = V0Method::aliroot;
  float d_min = 0.05F;
  float d_min_neg = 0;
  float d_min_pos = 0;
  float d_min_sigmas = unstated;
  float dz_max = unstated;
  float dca_max = 1.5F;
  float cos_pa_min = unstated;
  float loosen_below = unstated;
  float loosen_qt = 0.211F;
  float loosen_angle = 0.03F;
  float miss_max = unstated;
  float cascade_miss_max = unstated;
  float photon_miss_max = unstated;
  float r_min = 0.2F;
  float r_max = 200;
  float overshoot_max = 5;
  float chi2_max = 33;
  float weighted_chi2_max = 100;
  float seed_gap_xy = 4;
  float seed_gap_z = 4;
  float seed_x_min = -50;
  bool collinear = false;
  float k0s_window = unstated;
  float lambda_window = unstated;
  float photon_window = unstated;
  bool like_sign = false;
  bool try_unassigned = false;
  bool best_collision_only = true;
  bool exhaustive = false;
  float preset_cos_pa = 0.9F;
  Refit refit = Refit::automatic;

  [[nodiscard]] static constexpr V0Settings preset(CutSet cuts) {
    if (cuts == CutSet::thesis) return {.dca_max = 0.5F, .r_max = 100, .preset_cos_pa = 0.99F};
    if (cuts == CutSet::high_flux)
      return {.d_min = 0.1F, .dca_max = 1, .r_min = 0.9F, .r_max = 100, .preset_cos_pa = 0.998F};
    return {};
  }

  /// With a value for each cut that is `unstated`. docs/v0s.md says where those for the TPC's tracks come from.
  [[nodiscard]] V0Settings for_tracks(bool are_of_tpc) const {
    V0Settings cuts = *this;
    const bool has_window = is_stated(k0s_window) || is_stated(lambda_window) || is_stated(photon_window);
    // A cut that is stated means what it says.
    fall_back(cuts.loosen_below, is_stated(cos_pa_min) ? 0 : 1.5F);
    fall_back(cuts.cascade_miss_max, is_stated(miss_max) ? 0 : 3);
    fall_back(cuts.photon_miss_max, is_stated(miss_max) ? 0 : 3);
    fall_back(cuts.cos_pa_min, preset_cos_pa);
    fall_back(cuts.d_min_sigmas, are_of_tpc ? 1.5F : 0);
    fall_back(cuts.dz_max, are_of_tpc ? 25 : 0);
    fall_back(cuts.miss_max, are_of_tpc ? 1 : 0);
    fall_back(cuts.k0s_window, are_of_tpc && !has_window ? 0.08F : 0);
    fall_back(cuts.lambda_window, are_of_tpc && !has_window ? 0.03F : 0);
    fall_back(cuts.photon_window, are_of_tpc && !has_window ? 0.06F : 0);
    return cuts;
  }

  static constexpr std::string_view section = "v0";
  static constexpr std::array<std::string_view, 4> method_names{"aliroot", "aliroot_legacy", "dcafitter",
                                                                "dcafitter_weighted"};
  static constexpr auto settings() {
    using T = V0Settings;
    return std::tuple{
        SettingInfo{"method", &T::method, method_names, "How a pair is fitted: as AliV0vertexer or as DCAFitterN does"},
        SettingInfo{"d_min", &T::d_min, 0, 1000, "Smallest impact parameter of a daughter in xy, cm"},
        SettingInfo{"d_min_neg", &T::d_min_neg, 0, 1000, "The same for negative daughters, where it is above d_min"},
        SettingInfo{"d_min_pos", &T::d_min_pos, 0, 1000, "The same for positive daughters, where it is above d_min"},
        SettingInfo{
            "d_min_sigmas", &T::d_min_sigmas, 0, 1000,
            "A track that passes any collision within so many of its errors, in xy and z together, is a primary"}
            .optional(),
        SettingInfo{"dz_max", &T::dz_max, 0, 1000, "Largest impact parameter of a daughter in z, cm; 0 is off"}
            .optional(),
        SettingInfo{"dca_max", &T::dca_max, 0, 1000, "Largest distance between the daughters, cm"},
        SettingInfo{"cos_pa_min", &T::cos_pa_min, -1, 1, "Smallest cosine of the pointing angle"}.optional(),
        SettingInfo{"preset_cos_pa", &T::preset_cos_pa, -1, 1,
                    "Without cos_pa_min: AliRoot's cut, which loosens below 1.5 GeV/c"},
        SettingInfo{"loosen_below", &T::loosen_below, 0, 1000,
                    "Below this momentum p, in GeV/c, the pointing cut follows cos(atan(loosen_qt / p) + "
                    "loosen_angle); 0 keeps it flat"}
            .optional(),
        SettingInfo{"loosen_qt", &T::loosen_qt, 0, 10, "See loosen_below, GeV/c"},
        SettingInfo{"loosen_angle", &T::loosen_angle, 0, 0.5F, "See loosen_below, rad"},
        SettingInfo{"miss_max", &T::miss_max, 0, 1000,
                    "Largest distance of the line of flight from the collision, cm; 0 is off"}
            .optional(),
        SettingInfo{"cascade_miss_max", &T::cascade_miss_max, 0, 1000,
                    "The same for a V0 near the Lambda's mass, which beyond miss_max gets is_for_cascade"}
            .optional(),
        SettingInfo{"photon_miss_max", &T::photon_miss_max, 0, 1000,
                    "The same for a V0 whose mass as a pair of electrons is below 30 MeV"}
            .optional(),
        SettingInfo{"r_min", &T::r_min, 0, 1000, "Smallest radius of the vertex, cm"},
        SettingInfo{"r_max", &T::r_max, 0, 1000, "Largest radius of the vertex and impact parameter of a daughter, cm"},
        SettingInfo{"overshoot_max", &T::overshoot_max, 0, 1000,
                    "TPC tracks: how far the vertex's radius may exceed that of a daughter's first cluster, cm"},
        SettingInfo{"chi2_max", &T::chi2_max, 0, 1e9F, "Largest chi2 of the method aliroot"},
        SettingInfo{"weighted_chi2_max", &T::weighted_chi2_max, 0, 1e9F, "Largest chi2 of dcafitter_weighted"},
        SettingInfo{"seed_gap_xy", &T::seed_gap_xy, 0, 1e9F, "dcafitter: largest gap between separate circles, cm"},
        SettingInfo{"seed_gap_z", &T::seed_gap_z, 0, 1e9F, "dcafitter: largest gap in z at a seed, cm"},
        SettingInfo{"seed_x_min", &T::seed_x_min, -1e9F, 1000, "dcafitter: smallest local x of a seed, cm"},
        SettingInfo{"collinear", &T::collinear, false, true, "dcafitter: search only where the daughters are parallel"},
        SettingInfo{"k0s_window", &T::k0s_window, 0, 10,
                    "Largest distance from the K0S mass, GeV; if any window is above 0, a V0 must lie in one"}
            .optional(),
        SettingInfo{"lambda_window", &T::lambda_window, 0, 10, "The same for the Lambda and the anti-Lambda"}
            .optional(),
        SettingInfo{"photon_window", &T::photon_window, 0, 10, "The same for the photon"}.optional(),
        SettingInfo{"like_sign", &T::like_sign, false, true, "Pair equal charges instead, to estimate the background"},
        SettingInfo{"try_unassigned", &T::try_unassigned, false, true,
                    "Try tracks that have no collision under every one, rather than leave them out"},
        SettingInfo{"best_collision_only", &T::best_collision_only, false, true,
                    "Of a pair's V0s under several collisions, keep the one that points best"},
        SettingInfo{"refit", &T::refit, refit_names,
                    "Fit what is found anew, through the material; auto does where the detector is known"},
        SettingInfo{"exhaustive", &T::exhaustive, false, true, "Fit even the pairs that their tangents rule out"}};
  }
};

/// Tries every negative track with every positive one of the same collision, or fits only the `candidates`. With the
/// `particles` that the tracks' labels name, each V0 gets its true mother.
class V0Finder : public Stage<V0Finder, V0Settings> {
public:
  using Stage::Stage;

  /// The field is each collision's `bz_tesla`. The detector is that of the `conditions`; without them it is ALICE's in
  /// Run 3 for tracks with times, and else unknown.
  FoundV0s operator()(const Tracks& tracks, const Collisions& collisions,
                      const std::optional<tpc::Conditions>& conditions = {},
                      const std::optional<Ancestry>& particles = {},
                      const std::optional<V0Candidates>& candidates = {}) {
    return run<FoundV0s>(tracks, collisions, conditions, particles, candidates);
  }

  /// Each track is tried with the collisions that its time allows, shifted in z for each.
  FoundV0s operator()(const tpc::Tracks& tracks, const Collisions& collisions, const tpc::Conditions& conditions,
                      const std::optional<Ancestry>& particles = {},
                      const std::optional<V0Candidates>& candidates = {}) {
    return run<FoundV0s>(tracks, collisions, conditions, particles, candidates);
  }

  static constexpr std::string_view name = "V0Finder";
  static constexpr std::string_view summary =
      "Tries every negative track with every positive one of the same collision.";
  static constexpr auto calls() {
    return std::tuple{
        CallInfo<FoundV0s(Tracks, Collisions, std::optional<tpc::Conditions>, std::optional<Ancestry>,
                          std::optional<V0Candidates>)>{
            "Each track names its `collision`, and each collision has its `bz_tesla`; `conditions` may give the "
            "material. With the `particles` that the tracks' labels name, V0s get their true mothers. With "
            "`v0_candidates`, only those are fitted."},
        CallInfo<FoundV0s(tpc::Tracks, Collisions, tpc::Conditions, std::optional<Ancestry>,
                          std::optional<V0Candidates>)>{
            "The TPC tracker's tracks need their `conditions`, and each collision its `time` or `event`."}};
  }
};

} // namespace driftlane
