#pragma once

#include <driftlane/stage.hpp>
#include <driftlane/tpc/tracks.hpp>
#include <driftlane/tracks.hpp>

#include <array>
#include <cstdint>

namespace driftlane {

/// Candidates for a common vertex: two, three or four rows of the tracks each. The first two give the seeds.
struct Prongs {
  Column<std::uint32_t> first, second, third, fourth;
  Column<std::uint32_t> collision; ///< For the calls that take collisions.

  [[nodiscard]] std::size_t size() const { return first.size(); }
  static constexpr std::string_view name = "prongs";
  static constexpr auto columns() {
    using T = Prongs;
    return std::tuple{ColumnInfo{"first", &T::first}.rows_of("tracks"),
                      ColumnInfo{"second", &T::second}.rows_of("tracks"),
                      ColumnInfo{"third", &T::third}.rows_of("tracks").optional(),
                      ColumnInfo{"fourth", &T::fourth}.rows_of("tracks").optional(),
                      ColumnInfo{"collision", &T::collision}.rows_of("collisions").optional()};
  }
};

/// How far a fit came. Of two seeds, it is that of the one which came further.
enum class FitStatus : std::uint8_t {
  ok,
  unreachable,    ///< A track cannot be transported to the fitted vertex.
  large_chi2,     ///< It is not below `chi2_max`.
  no_minimum,     ///< The Hessian was singular, or the fit drifted to the other seed.
  bad_covariance, ///< Weights were needed, and a track's errors in y and z are not positive definite.
  no_seed,        ///< The first two tracks give none that passes the cuts on seeds.
  bad_track,      ///< One that `V0Finder` would skip, or the same row twice.
};

/// A row for each candidate. Unless its status is `ok`, all else is 0. Lengths in cm, momenta in GeV/c.
struct ProngVertices {
  Column<FitStatus> status;
  Column<float> x, y, z;
  Column<PointCovariance> cov;             ///< All 0 if a track's errors are not positive definite.
  Column<float> chi2;                      ///< The mean over the tracks; in cm^2 unless the distance is `weighted`.
  Column<std::array<float, 4>> px, py, pz; ///< Of each prong at the vertex, then 0.

  [[nodiscard]] std::size_t size() const { return status.size(); }
  static constexpr std::string_view name = "prong_vertices";
  static constexpr auto columns() {
    using T = ProngVertices;
    return std::tuple{ColumnInfo{"status", &T::status}, ColumnInfo{"x", &T::x},     ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},           ColumnInfo{"cov", &T::cov}, ColumnInfo{"chi2", &T::chi2},
                      ColumnInfo{"px", &T::px},         ColumnInfo{"py", &T::py},   ColumnInfo{"pz", &T::pz}};
  }
};

enum class ProngDistance : std::uint8_t { weighted, absolute, mixed };

/// The defaults are DCAFitterN's.
struct ProngSettings {
  ProngDistance distance = ProngDistance::weighted;
  bool collinear = false;
  float seed_r_max = 200;
  float seed_gap_xy = 4;
  float seed_gap_z = 4;
  float seed_x_min = -50;
  float chi2_max = 100;
  int rounds = 20;
  float step_min = 0.001F;
  float chi2_ratio = 0.9F;

  static constexpr std::string_view section = "prongs";
  static constexpr std::array<std::string_view, 3> distance_names{"weighted", "absolute", "mixed"};
  static constexpr auto settings() {
    using T = ProngSettings;
    return std::tuple{
        SettingInfo{"distance", &T::distance, distance_names,
                    "What is minimised; mixed minimises the absolute distance, and reports the weighted mean"},
        SettingInfo{"collinear", &T::collinear, false, true,
                    "Start where the first two tracks are parallel, for photon conversions"},
        SettingInfo{"seed_r_max", &T::seed_r_max, 0, 1e9F, "Largest radius of a seed, cm"},
        SettingInfo{"seed_gap_xy", &T::seed_gap_xy, 0, 1e9F, "Largest gap between separate circles, cm"},
        SettingInfo{"seed_gap_z", &T::seed_gap_z, 0, 1e9F, "Largest gap in z between two tracks at a seed, cm"},
        SettingInfo{"seed_x_min", &T::seed_x_min, -1e9F, 1000, "Smallest local x of a seed, cm"},
        SettingInfo{"chi2_max", &T::chi2_max, 0, 1e9F, "Limit on chi2"},
        SettingInfo{"rounds", &T::rounds, 1, 1000, "Most steps of Newton's method"},
        SettingInfo{"step_min", &T::step_min, 0, 1000, "It stops once every track's step is below this, cm"},
        SettingInfo{"chi2_ratio", &T::chi2_ratio, 0, 1, "It stops once a step leaves more than this share of chi2"}};
  }
};

/// Fits a vertex to each of many lists of tracks, as DCAFitterN does. It applies no physics cuts.
class ProngFitter : public Stage<ProngFitter, ProngSettings> {
public:
  using Stage::Stage;

  ProngVertices operator()(const TrackParameters& tracks, const Prongs& prongs, float bz_tesla) {
    return run<ProngVertices>(tracks, prongs, Column<float>{bz_tesla});
  }
  /// With a field for each candidate.
  ProngVertices operator()(const TrackParameters& tracks, const Prongs& prongs, const Column<float>& bz_tesla) {
    return run<ProngVertices>(tracks, prongs, bz_tesla);
  }
  /// The tracker's tracks are moved in z to the time of each candidate's collision.
  ProngVertices operator()(const tpc::Tracks& tracks, const Prongs& prongs, const Collisions& collisions,
                           const tpc::Conditions& conditions) {
    return run<ProngVertices>(tracks, prongs, collisions, conditions);
  }
  /// Throws `InputError` if their z holds only for a time, as in continuous readout.
  ProngVertices operator()(const tpc::Tracks& tracks, const Prongs& prongs, float bz_tesla) {
    return run<ProngVertices>(tracks, prongs, Column<float>{bz_tesla});
  }
  ProngVertices operator()(const tpc::Tracks& tracks, const Prongs& prongs, const Column<float>& bz_tesla) {
    return run<ProngVertices>(tracks, prongs, bz_tesla);
  }

  static constexpr std::string_view name = "ProngFitter";
  static constexpr std::string_view summary = "Fits a vertex to each of many lists of tracks, as DCAFitterN does.";
  static constexpr auto calls() {
    return std::tuple{
        CallInfo<ProngVertices(tpc::Tracks, Prongs, Column<float>)>{.callers = Callers::programs,
                                                                    .column_name = "bz_tesla"},
        CallInfo<ProngVertices(TrackParameters, Prongs, Column<float>)>{
            .meaning =
                "A vertex for each row of `prongs`; unless its `status` is 0, the fit failed. `prongs` names rows of "
                "the "
                "tracks in the columns `first`, `second`, and if need be `third` and `fourth`. `bz_tesla` is one "
                "field, or one for each row.",
            .callers = Callers::programs,
            .column_name = "bz_tesla"},
        CallInfo<ProngVertices(tpc::Tracks, Prongs, Collisions, tpc::Conditions)>{
            "The TPC tracker's tracks need `collisions` and `conditions` instead, and `prongs` a `collision`.",
            Callers::programs}};
  }
};

} // namespace driftlane
