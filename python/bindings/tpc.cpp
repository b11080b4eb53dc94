#include "io/page_files.hpp"
#include "modules.hpp"
#include "record.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <cmath>

namespace driftlane::python {
namespace {

using PagesOut = Typed<nb::detail::const_name("driftlane._pages.Pages")>;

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

std::optional<std::uint32_t> if_known(std::uint32_t value) {
  return value == io::TimeFrames::unknown ? std::nullopt : std::optional(value);
}

struct FrameInFiles {
  std::shared_ptr<const std::vector<io::Path>> files;
  io::PageFrame frame;

  using Pickled = std::tuple<std::vector<io::Path>, std::uint32_t, std::uint32_t,
                             std::vector<std::tuple<std::uint32_t, std::size_t, std::size_t>>, std::uint32_t,
                             std::uint32_t, std::string, std::uint32_t, bool>;

  [[nodiscard]] Pickled pickled() const {
    Pickled state{*files,           frame.number,  frame.first_orbit,       {},
                  frame.run,        frame.counter, frame.links.to_string(), frame.orbits,
                  frame.is_followed};
    for (const auto& [file, offset, size] : frame.ranges) std::get<3>(state).emplace_back(file, offset, size);
    return state;
  }

  static void unpickle(FrameInFiles* self, const Pickled& state) {
    const auto& [files, number, first_orbit, ranges, run, counter, links, orbits, is_followed] = state;
    new (self) FrameInFiles{std::make_shared<const std::vector<io::Path>>(files),
                            {number, first_orbit, {}, tpc::LinkSet(links), run, counter, orbits, is_followed}};
    for (const auto& [file, offset, size] : ranges) self->frame.ranges.push_back({file, offset, size});
  }

  [[nodiscard]] std::vector<int> missing_links() const {
    std::vector<int> links;
    for (int link = 0; link < tpc::n_links; ++link) {
      if (!frame.links[link]) links.push_back(link);
    }
    return links;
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

void bind_frames(nb::module_& scope) {
  nb::class_<FrameInFiles>(scope, "Frame", "Where one time frame of pages lies in its files.")
      .def_prop_ro("number", [](const FrameInFiles& self) { return self.frame.number; })
      .def_prop_ro("first_orbit", [](const FrameInFiles& self) { return self.frame.first_orbit; })
      .def_prop_ro("run", [](const FrameInFiles& self) { return if_known(self.frame.run); })
      .def_prop_ro("counter", [](const FrameInFiles& self) { return if_known(self.frame.counter); })
      .def_prop_ro(
          "orbits_to_next", [](const FrameInFiles& self) { return self.frame.is_followed ? self.frame.orbits : 0; },
          "Its length if the next frame follows with no gap, and else 0, as `Splicer` takes it.")
      .def_prop_ro("missing_links", &FrameInFiles::missing_links,
                   "Those that have no page of it, as 2 * CRU + endpoint.")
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
  bind_record<tpc::Recording>(scope, "Recording",
                              "The time bins between which a frame has all the charge that arrived.");
  bind_encoder(scope);
  bind_frames(scope);
  scope.attr("drift_length") = tpc::drift_length;
  scope.attr("microseconds_per_bin") = tpc::microseconds_per_bin;
  scope.def(
      "solenoid_map",
      [](double bz_tesla, double drop) { return TableOut(to_python(tpc::Solenoid{bz_tesla, drop}.map())); },
      "bz_tesla"_a, "drop"_a,
      "A `field_map` for a field that is lower by the share `drop` on the axis at the pad planes.");
  scope.attr("sectors_per_side") = tpc::sectors_per_side;
  scope.def("pads_in_row", [](std::size_t row) { return tpc::pad_rows.at(row).n_pads; }, "row"_a);
  scope.def(
      "positions",
      [](const TableIn& clusters) { return nb::typed<nb::tuple, ArrayOut, ArrayOut>(positions(clusters)); },
      "clusters"_a, "The clusters' global x and y in cm, as measured.");
}

} // namespace driftlane::python
