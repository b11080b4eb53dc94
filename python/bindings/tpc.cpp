#include "io/page_files.hpp"
#include "modules.hpp"
#include "stage.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <cmath>

namespace driftlane::python {
namespace {

using PagesIn = Typed<nb::detail::const_name("driftlane._pages.PagesLike")>;
using PagesOut = Typed<nb::detail::const_name("driftlane._pages.Pages")>;
using PagesOrTable = Typed<nb::detail::const_name("driftlane._pages.PagesLike | driftlane.table.TableLike")>;
using OptionalTable = std::optional<TableIn>;

tpc::Pages pages_from(nb::handle source, Buffers& memory) {
  const nb::object given = imported("driftlane._pages", "as_pages")(source);
  tpc::Pages pages;
  if (const nb::object orbit = given.attr("first_orbit"); !orbit.is_none())
    pages.first_orbit = from_python<std::uint32_t>(orbit, "first_orbit");
  for (const nb::handle buffer : given.attr("buffers")) pages.buffers.push_back(memory.view(buffer));
  return pages;
}

void bind_decoder(nb::module_& scope) {
  using Stage = Hosted<tpc::Decoder>;
  bind_stage<Stage>(scope, "Decoder", "Decodes zero-suppressed pages of versions 1 to 4.")
      .def(
          "__call__",
          [](Stage& stage, const PagesIn& source) {
            Buffers memory;
            const tpc::Pages pages = pages_from(source, memory);
            return stage.run([&](auto& decode) { return decode(pages); });
          },
          "pages"_a,
          "One time frame's digits, with the tables `faults` and `triggers` attached.\n\n"
          "`ClusterFinder(threshold=0)` finds in them the clusters that it finds in the pages.");
}

void bind_encoder(nb::module_& scope) {
  using Options = tpc::EncoderSettings;
  bind_record<Options>(scope, "EncoderSettings", "The settings of `encode`.");
  const Keywords keywords = Keywords::of<Options>(false);
  scope.def(
      "encode",
      [](const TableIn& source, const std::optional<Options>& given, std::uint32_t first_orbit,
         const nb::kwargs& changes) {
        const Options settings = changed(given.value_or(Options{}), changes);
        const auto digits = table_from<tpc::Digits>(source);
        const auto bytes = without_gil([&] { return tpc::encode(digits, settings, first_orbit); });
        return nb::bytes(bytes.data(), bytes.size());
      },
      "digits"_a, "settings"_a = nb::none(), nb::kw_only(), "first_orbit"_a = 0, "changes"_a,
      nb::sig(("def encode(digits: driftlane.table.TableLike, " + settings_parameter<Options>() +
               ", *, first_orbit: int = 0" + keywords.parameters + ") -> bytes")
                  .c_str()),
      ("Turns digits into chained pages." + keywords.description).c_str());
}

void bind_cluster_finder(nb::module_& scope) {
  using Stage = Hosted<tpc::ClusterFinder, tpc::ClusterSettings>;
  bind_record<Stage::Settings>(scope, "ClusterSettings", "The settings of `ClusterFinder`; the defaults are O2's.");
  bind_stage<Stage>(scope, "ClusterFinder", "Finds O2's clusters, bit for bit.")
      .def(
          "__call__",
          [](Stage& stage, const PagesOrTable& source, const std::optional<tpc::Conditions>& given,
             const OptionalTable& its_labels) {
            const tpc::Conditions conditions = given.value_or(tpc::Conditions{});
            if (nb::cast<bool>(imported("driftlane._columns", "is_table")(source))) {
              const auto digits = table_from<tpc::Digits>(source);
              const auto labels = its_labels ? table_from<tpc::DigitLabels>(*its_labels) : tpc::DigitLabels{};
              return stage.run([&](auto& find) { return find(digits, conditions, labels); });
            }
            if (its_labels) throw InputError("labels name rows of digits, so they cannot come with pages");
            Buffers memory;
            const tpc::Pages pages = pages_from(source, memory);
            return stage.run([&](auto& find) { return find(pages, conditions); });
          },
          "pages_or_digits"_a, "conditions"_a = nb::none(), "labels"_a = nb::none(),
          "One time frame's clusters, with `faults`, `triggers`, `labels` and `n_late_digits` attached.\n\n"
          "`labels` has the columns `digit` and `particle`.");
}

bool are_points(const TableIn& source) {
  const nb::list names(imported("driftlane._columns", "column_names")(source, "clusters"));
  const auto has = [&](const char* name) { return nb::cast<bool>(names.attr("__contains__")(name)); };
  return has("x") && !(has("pad") && has("time"));
}

void bind_tracker(nb::module_& scope) {
  using Stage = Hosted<tpc::Tracker, tpc::TrackerSettings>;
  bind_record<Stage::Settings>(scope, "TrackerSettings", "The settings of `Tracker`.");
  bind_stage<Stage>(scope, "Tracker", "Finds tracks and loopers, with no vertex constraint.")
      .def(
          "__call__",
          [](Stage& stage, const TableIn& source, const tpc::Conditions& conditions, const OptionalTable& its_labels) {
            const auto keeping_conditions = [&](const TableOut& tracks) {
              return TableOut(imported("driftlane.table", "with_conditions")(tracks, conditions));
            };
            if (are_points(source)) {
              if (its_labels) throw InputError("labels name rows of clusters, so they cannot come with points");
              const auto points = table_from<tpc::Points>(source);
              return keeping_conditions(stage.run([&](auto& find) { return find(points, conditions); }));
            }
            const auto clusters = table_from<tpc::Clusters>(source);
            const auto labels = its_labels ? table_from<tpc::ClusterLabels>(*its_labels) : tpc::ClusterLabels{};
            return keeping_conditions(stage.run([&](auto& find) {
              return its_labels ? find(clusters, conditions, labels) : find(clusters, conditions);
            }));
          },
          "clusters"_a, "conditions"_a, "labels"_a = nb::none(),
          "The tracks, with `outer`, `clusters`, `cluster_classes`, `skipped_clusters` and `residuals` attached.\n\n"
          "In place of clusters it takes points: `event`, `x`, `y` and `z`, from the conditions' `detector`.\n"
          "With the clusters' `labels`, each track gets a `label` and a `purity`.");
}

void bind_looper_follower(nb::module_& scope) {
  using Stage = Hosted<tpc::LooperFollower, tpc::LooperSettings>;
  bind_record<Stage::Settings>(scope, "LooperSettings", "The settings of `LooperFollower`.");
  bind_stage<Stage>(scope, "LooperFollower", "Follows soft tracks from elsewhere; `Tracker` follows its own.")
      .def(
          "__call__",
          [](Stage& stage, const TableIn& its_tracks, const TableIn& its_clusters, const tpc::Conditions& conditions) {
            const auto tracks = table_from<tpc::Tracks>(its_tracks);
            const auto clusters = table_from<tpc::Clusters>(its_clusters);
            return stage.run([&](auto& follow) { return follow(tracks, clusters, conditions); });
          },
          "tracks"_a, "clusters"_a, "conditions"_a,
          "The clusters on each track's way, with `skipped_clusters` and `lane_occupancy` attached.");
}

void bind_collision_finder(nb::module_& scope) {
  using Stage = Hosted<tpc::CollisionFinder, tpc::CollisionSettings>;
  bind_record<Stage::Settings>(scope, "CollisionSettings", "The settings of `CollisionFinder`.");
  bind_stage<Stage>(scope, "CollisionFinder", "Finds collisions from the tracks alone.")
      .def(
          "__call__",
          [](Stage& stage, const TableIn& source, const tpc::Conditions& conditions) {
            const auto tracks = table_from<tpc::Tracks>(source);
            return stage.run([&](auto& find) { return find(tracks, conditions); });
          },
          "tracks"_a, "conditions"_a, "The collisions, in order of time; or a fitted vertex for each `event`.");
}

struct FrameInFiles {
  std::shared_ptr<const std::vector<io::Path>> files;
  io::PageFrame frame;

  using Pickled = std::tuple<std::vector<io::Path>, std::uint32_t, std::optional<std::uint32_t>,
                             std::vector<std::tuple<std::uint32_t, std::size_t, std::size_t>>>;

  [[nodiscard]] Pickled pickled() const {
    Pickled state{*files, frame.number, frame.first_orbit, {}};
    for (const auto& [file, offset, size] : frame.ranges) std::get<3>(state).emplace_back(file, offset, size);
    return state;
  }

  static void unpickle(FrameInFiles* self, const Pickled& state) {
    const auto& [files, number, first_orbit, ranges] = state;
    new (self) FrameInFiles{std::make_shared<const std::vector<io::Path>>(files), {number, first_orbit}};
    for (const auto& [file, offset, size] : ranges) self->frame.ranges.push_back({file, offset, size});
  }

  [[nodiscard]] PagesOut load() const {
    const auto loaded = without_gil([&] { return std::make_shared<const io::LoadedPages>(*files, frame); });
    nb::list buffers;
    for (const auto buffer : loaded->pages().buffers) {
      buffers.append(to_array(
          Column<std::uint8_t>::view({reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size()}, loaded)));
    }
    return imported("driftlane._pages", "Pages")(buffers, loaded->pages().first_orbit);
  }
};

std::vector<FrameInFiles> find_frames(const std::variant<io::Path, std::vector<io::Path>>& given, std::uint32_t orbits,
                                      std::optional<std::uint32_t> first_orbit) {
  auto paths = given.index() == 0 ? std::vector{std::get<0>(given)} : std::get<1>(given);
  if (paths.empty()) throw InputError("no file was given");
  check_settings(tpc::ClusterSettings{.orbits = static_cast<int>(orbits)});
  const auto files = std::make_shared<const std::vector<io::Path>>(std::move(paths));
  std::vector<FrameInFiles> frames;
  for (auto& frame : io::frames_of_files(*files, orbits, first_orbit)) frames.push_back({files, std::move(frame)});
  return frames;
}

void bind_files(nb::module_& scope) {
  nb::class_<FrameInFiles>(scope, "Frame", "Where one time frame of pages lies in its files.")
      .def_prop_ro("number", [](const FrameInFiles& self) { return self.frame.number; })
      .def("__getstate__", &FrameInFiles::pickled)
      .def("__setstate__", &FrameInFiles::unpickle)
      .def("load", &FrameInFiles::load, "Reads its pages, as a buffer for each file.");
  scope.def("find_frames", &find_frames, "files"_a, nb::kw_only(), "orbits"_a = tpc::max_orbits,
            "first_orbit"_a = nb::none(), nb::call_guard<nb::gil_scoped_release>(),
            "The time frames in page files or time-frame files, as `driftlane reco` cuts them. It reads only headers.");
}

nb::tuple positions(const TableIn& source) {
  const auto clusters = table_from<tpc::Clusters>(source);
  std::vector<float> x(clusters.size()), y(clusters.size());
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    const int sector = clusters.sector[i];
    if (sector >= tpc::n_sectors || clusters.row[i] >= tpc::n_rows)
      throw InputError("clusters row " + std::to_string(i) + " is outside the TPC");
    const tpc::PadRow& row = tpc::pad_rows[clusters.row[i]];
    const double azimuth = tpc::sector_azimuth(sector), along = tpc::pad_y(sector, row, clusters.pad[i]);
    x[i] = static_cast<float>(row.x * std::cos(azimuth) - along * std::sin(azimuth));
    y[i] = static_cast<float>(row.x * std::sin(azimuth) + along * std::cos(azimuth));
  }
  return nb::make_tuple(to_array(Column(std::move(x))), to_array(Column(std::move(y))));
}

} // namespace

void bind_tpc(nb::module_ scope) {
  bind_record<tpc::Detector>(scope, "Detector", "A TPC's rows, gas, material and errors; by default ALICE's in Run 3.")
      .def_static("alice_run3", &tpc::Detector::alice_run3, "The default.")
      .def_static("alice_run1", &tpc::Detector::alice_run1, "ALICE in Runs 1 and 2. It takes points.");
  bind_record<tpc::Conditions>(scope, "Conditions", "What changes during a run, and so comes with each call.");
  bind_decoder(scope);
  bind_encoder(scope);
  bind_cluster_finder(scope);
  bind_tracker(scope);
  bind_looper_follower(scope);
  bind_collision_finder(scope);
  bind_files(scope);
  scope.attr("drift_length") = tpc::drift_length;
  scope.attr("sectors_per_side") = tpc::sectors_per_side;
  scope.def("pads_in_row", [](std::size_t row) { return tpc::pad_rows.at(row).n_pads; }, "row"_a);
  scope.def(
      "positions",
      [](const TableIn& clusters) { return nb::typed<nb::tuple, ArrayOut, ArrayOut>(positions(clusters)); },
      "clusters"_a, "The clusters' global x and y in cm, as measured.");
}

} // namespace driftlane::python
