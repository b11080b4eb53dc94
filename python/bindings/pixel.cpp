#include "app/input.hpp"
#include "extensions.hpp"
#include "io/pixel_folder.hpp"
#include "io/pixel_tables.hpp"
#include "modules.hpp"
#include "record.hpp"

#include <nanobind/stl/filesystem.h>

namespace driftlane::python {
namespace {

void bind_conditions(nb::module_& scope) {
  bind_record<pixel::Topology>(scope, "Topology", "What is fixed when a detector is built.")
      .def_static("phase1", &pixel::Topology::phase1, "CMS's detector since 2017.")
      .def_static("phase2", &pixel::Topology::phase2, "CMS's detector for the high-luminosity LHC.")
      .def_static("phase2_split", &pixel::Topology::phase2_split,
                  "The same with 4000 modules: those of the first layer are halved.");
  bind_record<pixel::Material>(scope, "Material", "What scatters a track, in radiation lengths.");
  bind_record<pixel::UniformGain>(scope, "UniformGain", "One calibration for all pixels.");
  bind_record<pixel::BeamSpot>(scope, "BeamSpot", "Where the beams meet.");
  bind_record<pixel::Conditions>(scope, "Conditions", "Everything that describes the detector.")
      .def(
          "with_average_geometry",
          [](pixel::Conditions conditions) {
            pixel::derive_average_geometry(conditions);
            return conditions;
          },
          "A copy whose ladders and endcaps follow from the modules' centres.")
      .def(
          "for_run3",
          [](pixel::Conditions conditions) {
            pixel::use_run3_constants(conditions);
            return conditions;
          },
          "A copy whose gains are in electrons, with Run 3's cuts on a cluster's charge.");
}

pixel::Conditions read_conditions(const io::Path& path, const std::optional<pixel::Conditions>& base) {
  if (is_directory(path)) return io::read_pixel_conditions(path);
  auto conditions = base.value_or(pixel::Conditions{.topology = pixel::Topology::phase2()});
  if (!io::read_pixel_tables(app::open_tables(path, extensions()), conditions))
    throw io::FileError(path, "has no pixel conditions");
  return conditions;
}

} // namespace

EventsOut events_to_python(std::span<const pixel::RawEvent> events) {
  nb::list all;
  for (const pixel::RawEvent& event : events) {
    nb::list fragments;
    for (const auto& [fed, bytes] : event) fragments.append(nb::make_tuple(fed, nb::bytes(bytes.data(), bytes.size())));
    all.append(fragments);
  }
  return nb::object(all);
}

void bind_pixel(nb::module_ scope) {
  bind_conditions(scope);
  bind_record<pixel::Damage>(scope, "Damage", "What a call could not use.");
  bind_record<pixel::HitIndex>(scope, "HitIndex", "Where to find hits. Hits count from their event's first.");
  scope.def(
      "read_conditions", &read_conditions, "path"_a, "base"_a = nb::none(),
      "Those of a pixel folder, or those that a file of tables states over `base`: by default, Phase-2's topology.");
  scope.def(
      "read_events", [](const io::Path& folder) { return events_to_python(io::PixelEvents(folder).events()); },
      "folder"_a, "All the events of a pixel folder.");
}

} // namespace driftlane::python
