#include "modules.hpp"
#include "stage.hpp"

namespace driftlane::python {
namespace {

using OptionalConditions = std::optional<tpc::Conditions>;
using FieldIn = Typed<nb::detail::const_name("numpy.typing.ArrayLike")>;

/// Calls the stage with `first...`, then the tracks of either kind and what those need.
template <class Stage, class... First>
TableOut run_on_tracks(Stage& stage, const TableIn& source, const TableIn& its_collisions,
                       const OptionalConditions& conditions, const First&... first) {
  const auto collisions = table_from<Collisions>(its_collisions);
  if (conditions) {
    const auto tracks = table_from<tpc::Tracks>(source);
    return stage.run([&](auto& find) { return find(first..., tracks, collisions, *conditions); });
  }
  const auto names =
      nb::cast<std::vector<std::string>>(imported("driftlane._columns", "column_names")(source, Tracks::name));
  if (std::ranges::count(names, "time0") > std::ranges::count(names, "collision"))
    throw InputError("tracks from the TPC's tracker need its conditions; pass those after the collisions");
  const auto tracks = table_from<Tracks>(source);
  return stage.run([&](auto& find) { return find(first..., tracks, collisions); });
}

template <class T> void bind_settings_with_presets(nb::module_& scope, const char* name, const char* summary) {
  struct Holder {
    CutSet cuts;
  };
  static constexpr SettingInfo cuts{"cuts", &Holder::cuts, cut_set_names, ""};
  bind_record<T>(scope, name, summary)
      .def_static(
          "preset", [](nb::handle given) { return T::preset(member_from_python(cuts, given, "cuts")); }, "cuts"_a,
          nb::sig(("def preset(cuts: " + annotation_of(cuts, true) + ") -> " + name).c_str()),
          "One of AliRoot's sets of cuts.");
}

void bind_v0_finder(nb::module_& scope) {
  using Stage = Hosted<V0Finder, V0Settings>;
  bind_settings_with_presets<V0Settings>(scope, "V0Settings", "The settings of `V0Finder`.");
  bind_stage<Stage>(scope, "V0Finder", "Tries every negative track with every positive one of the same collision.")
      .def(
          "__call__",
          [](Stage& stage, const TableIn& tracks, const TableIn& collisions, const OptionalConditions& conditions) {
            return run_on_tracks(stage, tracks, collisions, conditions);
          },
          "tracks"_a, "collisions"_a, "conditions"_a = nb::none(),
          "The V0s, with `skipped_tracks` and `n_unassigned_tracks` attached.\n\n"
          "Without `conditions`, each track names its `collision`, and each collision has its `bz_tesla`. With them, "
          "the tracks are the TPC tracker's, and each collision has its `time`.");
}

void bind_cascade_finder(nb::module_& scope) {
  using Stage = Hosted<CascadeFinder, CascadeSettings>;
  bind_settings_with_presets<CascadeSettings>(scope, "CascadeSettings", "The settings of `CascadeFinder`.");
  bind_stage<Stage>(scope, "CascadeFinder", "Tries every Lambda with every track of its collision.")
      .def(
          "__call__",
          [](Stage& stage, const TableIn& v0s, const TableIn& tracks, const TableIn& collisions,
             const OptionalConditions& conditions) {
            return run_on_tracks(stage, tracks, collisions, conditions, table_from<V0s>(v0s));
          },
          "v0s"_a, "tracks"_a, "collisions"_a, "conditions"_a = nb::none(),
          "The cascades. The other arguments, and what is attached, are as for `V0Finder`.");
}

void bind_prong_fitter(nb::module_& scope) {
  using Stage = Hosted<ProngFitter, ProngSettings>;
  bind_record<ProngSettings>(scope, "ProngSettings", "The settings of `ProngFitter`; the defaults are DCAFitterN's.");
  bind_stage<Stage>(scope, "ProngFitter", "Fits a vertex to each of many lists of tracks, as DCAFitterN does.")
      .def(
          "__call__",
          [](Stage& stage, const TableIn& its_tracks, const TableIn& its_prongs, const FieldIn& field) {
            const auto tracks = table_from<TrackParameters>(its_tracks);
            const auto prongs = table_from<Prongs>(its_prongs);
            const auto fit_in = [&](const auto& bz) {
              return stage.run([&](auto& fit) { return fit(tracks, prongs, bz); });
            };
            return nb::cast<int>(imported("numpy", "ndim")(field)) == 0
                       ? fit_in(from_python<float>(field, "bz_tesla"))
                       : fit_in(from_python<Column<float>>(field, "bz_tesla"));
          },
          "tracks"_a, "prongs"_a, "bz_tesla"_a,
          "A vertex for each row of `prongs`; unless its `status` is 0, the fit failed.\n\n"
          "`prongs` names rows of the tracks in the columns `first`, `second`, and if need be `third` and `fourth`. "
          "`bz_tesla` is one field, or one for each row.");
}

} // namespace

void bind_vertex(nb::module_ scope) {
  bind_v0_finder(scope);
  bind_cascade_finder(scope);
  bind_prong_fitter(scope);
}

} // namespace driftlane::python
