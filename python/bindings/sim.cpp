#include "modules.hpp"
#include "record.hpp"
#include "sim/pixel_score.hpp"
#include "sim/score.hpp"

namespace driftlane::python {

template <>
inline constexpr auto members<sim::TpcFrame> = [] {
  using T = sim::TpcFrame;
  return std::tuple{
      MemberInfo{"digits", &T::digits, "By sector, time, row and pad"},
      MemberInfo{"collisions", &T::collisions, "By time"},
      MemberInfo{"particles", &T::particles, "Mothers come before their daughters"},
      MemberInfo{"digit_labels", &T::digit_labels, "What each particle gave to each digit"},
      MemberInfo{"conditions", &T::conditions, "With the simulated field, distortions, dead pads and beam"}};
}();

template <>
inline constexpr auto members<sim::PointEvents> = [] {
  using T = sim::PointEvents;
  return std::tuple{MemberInfo{"points", &T::points, "With their rows and charges"},
                    MemberInfo{"point_particle", &T::point_particle, "By point: whose it is, or -1 for noise"},
                    MemberInfo{"collisions", &T::collisions, "One for each event"},
                    MemberInfo{"particles", &T::particles, "Mothers come before their daughters"},
                    MemberInfo{"conditions", &T::conditions, "With the simulated field, dead pads and beam"}};
}();

template <>
inline constexpr auto members<sim::TrackScore> = [] {
  using T = sim::TrackScore;
  return std::tuple{MemberInfo{"particle", &T::particle, "By track: the particle that it matches, or -1"},
                    MemberInfo{"is_findable", &T::is_findable, "By particle"},
                    MemberInfo{"findable", &T::findable, "The findable primaries"},
                    MemberInfo{"found", &T::found, "Those of them that have a track"},
                    MemberInfo{"efficiency", &T::efficiency, "Their share"},
                    MemberInfo{"fake_rate", &T::fake_rate, "Per findable primary"},
                    MemberInfo{"clone_rate", &T::clone_rate, "Per findable primary"},
                    MemberInfo{"pt_resolution", &T::pt_resolution, "Relative"}};
}();

namespace {

void bind_tpc_simulator(nb::module_& scope) {
  using Options = sim::TpcSettings;
  bind_record<Options>(scope, "TpcSettings", "The settings of `simulate_tpc`; the defaults give pp collisions.")
      .def_static("realistic", &Options::realistic, "With the flaws that recorded events have.")
      .def_static("pb_pb", &Options::pb_pb, "A frame of 32 orbits, at ALICE's rate for Pb-Pb.");
  bind_record<sim::PointEvents>(scope, "PointEvents", "Simulated triggered events, with their truth.");
  bind_record<sim::TpcFrame>(scope, "TpcFrame", "One simulated time frame, with its truth.");
  const Keywords keywords = Keywords::of<Options>(false);
  scope.def(
      "simulate_tpc",
      [](const std::optional<Options>& given, const std::optional<tpc::Conditions>& conditions,
         const nb::kwargs& changes) {
        const Options settings = changed(given.value_or(Options{}), changes);
        return without_gil([&] { return sim::simulate_tpc(settings, conditions.value_or(tpc::Conditions{})); });
      },
      "settings"_a = nb::none(), "conditions"_a = nb::none(), "changes"_a,
      nb::sig(("def simulate_tpc(" + settings_parameter<Options>() + ", conditions: " +
               annotation<tpc::Conditions>(true) + " | None = None, *" + keywords.parameters + ") -> TpcFrame")
                  .c_str()),
      ("Simulates one time frame." + keywords.description).c_str());
  nb::class_<sim::TpcStream>(scope, "TpcStream",
                             "Gives the settings' `frames` in turn. Labels count the particles of all.")
      .def(
          "__init__",
          [](sim::TpcStream* self, const Options& settings, const std::optional<tpc::Conditions>& conditions) {
            new (self) sim::TpcStream(settings, conditions.value_or(tpc::Conditions{}));
          },
          "settings"_a, "conditions"_a = nb::none())
      .def(
          "__iter__", [](nb::handle self) { return self; }, nb::sig("def __iter__(self) -> typing.Self"))
      .def("__next__", [](sim::TpcStream& self) {
        std::optional<sim::TpcFrame> frame = self.next();
        return frame ? *frame : throw nb::stop_iteration();
      });
  scope.def(
      "simulate_points",
      [](const tpc::Conditions& conditions, const std::optional<Options>& given, const nb::kwargs& changes) {
        const Options settings = changed(given.value_or(Options{}), changes);
        return without_gil([&] { return sim::simulate_points(settings, conditions); });
      },
      "conditions"_a, "settings"_a = nb::none(), "changes"_a,
      nb::sig(("def simulate_points(conditions: " + annotation<tpc::Conditions>(true) + ", " +
               settings_parameter<Options>() + ", *" + keywords.parameters + ") -> PointEvents")
                  .c_str()),
      ("Simulates triggered events in the conditions' detector." + keywords.description).c_str());
}

void bind_pixel_simulator(nb::module_& scope) {
  using Options = sim::PixelSettings;
  bind_record<Options>(scope, "PixelSettings", "The settings of `simulate_pixels`.");
  nb::class_<sim::PixelBatch>(scope, "PixelBatch", "Simulated events, with their conditions and truth.")
      .def_prop_ro("events", [](const sim::PixelBatch& batch) { return events_to_python(batch.views()); })
      .def_prop_ro("conditions", [](const sim::PixelBatch& batch) { return batch.conditions; })
      .def_prop_ro("true_hits", [](const sim::PixelBatch& batch) { return TableOut(to_python(batch.true_hits)); })
      .def_prop_ro("digis", [](const sim::PixelBatch& batch) { return TableOut(to_python(pixel::Digis(batch.digis))); })
      .def_prop_ro("particles", [](const sim::PixelBatch& batch) { return TableOut(to_python(batch.particles)); })
      .def_prop_ro("collisions", [](const sim::PixelBatch& batch) { return TableOut(to_python(batch.collisions)); })
      .def(
          "labels_of",
          [](const sim::PixelBatch& batch, const TableIn& hits) {
            return TableOut(to_python(sim::label_hits(batch, table_from<pixel::Hits>(hits))));
          },
          "hits"_a, "The particles that made each of these hits.");
  const Keywords keywords = Keywords::of<Options>(false);
  scope.def(
      "simulate_pixels",
      [](const std::optional<Options>& given, const nb::kwargs& changes) {
        const Options settings = changed(given.value_or(Options{}), changes);
        return without_gil([&] { return sim::simulate_pixels(settings); });
      },
      "settings"_a = nb::none(), "changes"_a,
      nb::sig(("def simulate_pixels(" + settings_parameter<Options>() + ", *" + keywords.parameters + ") -> PixelBatch")
                  .c_str()),
      ("Simulates events in an ideal Phase-1 or Phase-2 detector." + keywords.description).c_str());
}

sim::TrackScore score_tracks(const sim::TpcFrame& truth, const TableIn& its_clusters, const TableIn& its_tracks,
                             const TableIn& track_clusters) {
  const auto clusters = table_from<tpc::Clusters>(its_clusters);
  const tpc::FoundTracks tracks{
      table_from<tpc::Tracks>(its_tracks), {}, table_from<tpc::TrackClusters>(track_clusters)};
  return without_gil([&] { return sim::score_tracks(truth, clusters, tracks); });
}

sim::TrackScore score_point_tracks(const sim::PointEvents& truth, const TableIn& its_tracks,
                                   const TableIn& track_clusters) {
  const tpc::FoundTracks tracks{
      table_from<tpc::Tracks>(its_tracks), {}, table_from<tpc::TrackClusters>(track_clusters)};
  return without_gil([&] { return sim::score_tracks(truth, tracks); });
}

} // namespace

void bind_sim(nb::module_ scope) {
  bind_tpc_simulator(scope);
  bind_pixel_simulator(scope);
  bind_record<sim::TrackScore>(scope, "TrackScore", "How well tracks match the truth.");
  scope.def("score_tracks", &score_tracks, "truth"_a, "clusters"_a, "tracks"_a, "track_clusters"_a,
            "Compares tracks, and the clusters from which they were made, with a simulation's truth.");
  scope.def("score_point_tracks", &score_point_tracks, "truth"_a, "tracks"_a, "track_clusters"_a,
            "The same for the tracks of simulated points.");
}

} // namespace driftlane::python
