#pragma once

#include <driftlane/pixel/hits.hpp>

namespace driftlane::pixel {

/// By event, the surest first. Nearest to the beam line, a track is at (-d0 sin phi, d0 cos phi, z0) from the beam
/// spot.
struct Tracks {
  Column<std::uint32_t> event;
  Column<float> d0, z0, phi;
  Column<float> tgl;                 ///< pz / pT
  Column<float> q_pt;                ///< Charge / pT, in c/GeV; 0 if there is no field.
  Column<std::array<float, 15>> cov; ///< Of those five: the lower triangle, row by row.
  Column<float> chi2;                ///< For 2 * `n_hits` - 5 degrees of freedom.
  Column<std::uint32_t> n_hits;

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "pixel_tracks";
  static constexpr auto columns() {
    using T = Tracks;
    return std::tuple{ColumnInfo{"event", &T::event}.rows_of("events"),
                      ColumnInfo{"d0", &T::d0},
                      ColumnInfo{"z0", &T::z0},
                      ColumnInfo{"phi", &T::phi},
                      ColumnInfo{"tgl", &T::tgl},
                      ColumnInfo{"q_pt", &T::q_pt},
                      ColumnInfo{"cov", &T::cov},
                      ColumnInfo{"chi2", &T::chi2}.optional(),
                      ColumnInfo{"n_hits", &T::n_hits}.optional()};
  }
};

/// By track, then along its flight.
struct TrackHits {
  Column<std::uint32_t> track, hit;

  [[nodiscard]] std::size_t size() const { return track.size(); }
  static constexpr std::string_view name = "track_hits";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"track", &TrackHits::track}.rows_of(Tracks::name),
                      ColumnInfo{"hit", &TrackHits::hit}.rows_of(Hits::name)};
  }
};

struct FoundTracks : Tracks {
  TrackHits hits;
  Column<std::uint32_t> skipped_hits;

  static constexpr auto members() {
    using T = FoundTracks;
    return std::tuple{MemberInfo{"hits", &T::hits, "Each track's hits, along its flight"}.written(Stored::always),
                      MemberInfo{"skipped_hits", &T::skipped_hits, "Rows of the input"}.left_out_of(
                          Hits::name, "with unusable values")};
  }
};

struct TrackerSettings {
  float pt_min = 0.5F;
  float z0_max = 15;
  float d0_spread = 0.04F;
  float score_min = 0;
  bool uses_sizes = true;

  static constexpr std::string_view section = "pixel_track";
  static constexpr auto settings() {
    using T = TrackerSettings;
    return std::tuple{
        SettingInfo{"pt_min", &T::pt_min, 0.15F, 100,
                    "The lowest pT that is sought, GeV/c; tracks a little below it are found too"},
        SettingInfo{"z0_max", &T::z0_max, 0.1F, 100, "How far along the beam from the beam spot a track may start, cm"},
        SettingInfo{"d0_spread", &T::d0_spread, 0, 0.5F,
                    "The impact parameter of charm and beauty daughters; tracks are sought to about 4 times this, cm"},
        SettingInfo{"score_min", &T::score_min, -20, 100,
                    "The least logarithm of a track's odds against chance; higher gives fewer fakes and fewer tracks"},
        SettingInfo{"uses_sizes", &T::uses_sizes, false, true,
                    "Whether a barrel cluster's length must fit the track's slope"}};
  }
};

/// Finds tracks that come from near the beam line and have hits in three layers or more, and fits them.
class Tracker : public Stage<Tracker, TrackerSettings> {
public:
  using Stage::Stage;

  /// The hits come by event. The conditions must state the field.
  FoundTracks operator()(const Hits& hits, const Conditions& conditions) { return run<FoundTracks>(hits, conditions); }

  static constexpr std::string_view name = "pixel::Tracker";
  static constexpr std::string_view summary = "Finds and fits tracks of three pixel hits or more.";
  static constexpr auto calls() {
    return std::tuple{
        CallInfo<FoundTracks(Hits, Conditions)>{"The tracks, by event. The conditions must state the field."}};
  }
};

/// Collisions on the beam line: by event, then by falling `sum_pt2`.
struct Vertices {
  Column<std::uint32_t> event;
  Column<float> z, z_var; ///< From the beam spot, and its variance.
  Column<float> chi2;     ///< Of its tracks' z0.
  Column<std::uint32_t> n_tracks;
  Column<float> sum_pt2; ///< A pT counts as no higher than its track can measure.

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "vertices";
  static constexpr auto columns() {
    using T = Vertices;
    return std::tuple{ColumnInfo{"event", &T::event}.rows_of("events"),
                      ColumnInfo{"z", &T::z},
                      ColumnInfo{"z_var", &T::z_var},
                      ColumnInfo{"chi2", &T::chi2},
                      ColumnInfo{"n_tracks", &T::n_tracks},
                      ColumnInfo{"sum_pt2", &T::sum_pt2}};
  }
};

struct AssignedTracks : Tracks {
  Column<std::int32_t> vertex; ///< -1 for none.

  static constexpr auto columns() {
    return std::tuple_cat(Tracks::columns(),
                          std::tuple{ColumnInfo{"vertex", &AssignedTracks::vertex}.rows_of(Vertices::name)});
  }
};

struct FoundVertices : Vertices {
  AssignedTracks tracks;

  static constexpr auto members() {
    return std::tuple{MemberInfo{"tracks", &FoundVertices::tracks, "The same tracks, each with its `vertex`"}.written(
        Stored::always)};
  }
};

struct VertexSettings {
  float gain_min = 4;

  static constexpr std::string_view section = "pixel_vertex";
  static constexpr auto settings() {
    return std::tuple{SettingInfo{"gain_min", &VertexSettings::gain_min, 0, 1000,
                                  "How much a vertex must add to the logarithm of its tracks' likelihood"}};
  }
};

/// Finds primary vertices along the beam line.
class VertexFinder : public Stage<VertexFinder, VertexSettings> {
public:
  using Stage::Stage;

  FoundVertices operator()(const Tracks& tracks) { return run<FoundVertices>(tracks); }

  static constexpr std::string_view name = "pixel::VertexFinder";
  static constexpr std::string_view summary = "Finds primary vertices along the beam line.";
  static constexpr auto calls() {
    return std::tuple{CallInfo<FoundVertices(Tracks)>{"The vertices: by event, then by falling `sum_pt2`."}};
  }
};

} // namespace driftlane::pixel
