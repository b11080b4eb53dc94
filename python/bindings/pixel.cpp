#include "io/pixel_folder.hpp"
#include "io/pixel_tables.hpp"
#include "modules.hpp"
#include "stage.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

namespace driftlane::python {
namespace {

using Stage = Hosted<pixel::HitFinder, pixel::HitSettings>;
using EventsIn = Typed<nb::detail::const_name("collections.abc.Iterable[driftlane._pages.Event]")>;

std::vector<pixel::RawEvent> events_from(nb::handle source, Buffers& memory) {
  std::vector<pixel::RawEvent> events;
  for (const nb::handle event : source) {
    pixel::RawEvent& fragments = events.emplace_back();
    for (const nb::handle item : nb::hasattr(event, "items") ? event.attr("items")() : nb::borrow(event)) {
      std::pair<std::uint32_t, nb::object> fragment;
      if (!nb::try_cast(item, fragment))
        throw InputError("event " + std::to_string(events.size() - 1) + " must be a dict or pairs of FED and bytes");
      fragments.push_back({fragment.first, memory.view(fragment.second)});
    }
  }
  return events;
}

template <auto step> TableOut on_events(Stage& stage, const EventsIn& source, const pixel::Conditions& conditions) {
  Buffers memory;
  const auto events = events_from(source, memory);
  return stage.run([&](auto& finder) { return (finder.*step)(events, conditions); });
}

template <auto step> TableOut on_digis(Stage& stage, const TableIn& source, const pixel::Conditions& conditions) {
  const auto digis = table_from<pixel::Digis>(source);
  return stage.run([&](auto& finder) { return (finder.*step)(digis, conditions); });
}

void bind_hit_finder(nb::module_& scope) {
  using pixel::HitFinder;
  bind_record<pixel::Damage>(scope, "Damage", "What a call could not use.");
  bind_record<pixel::HitIndex>(scope, "HitIndex", "Where to find hits. Hits count from their event's first.");
  bind_record<pixel::HitSettings>(scope, "HitSettings", "The settings of `HitFinder`.");
  bind_stage<Stage>(scope, "HitFinder", "Turns a batch of events into hits, at once or step by step.")
      .def("__call__", &on_events<&HitFinder::operator()>, "events"_a, "conditions"_a,
           "The hits, with `damage`, `index`, `ladders` and `endcaps` attached.\n\n"
           "An event is a dict from FED to bytes, or such pairs.")
      .def("unpack", &on_events<&HitFinder::unpack>, "events"_a, "conditions"_a,
           "A digi for each data word, with `damage` and `n_events` attached.")
      .def("calibrate", &on_digis<&HitFinder::calibrate>, "digis"_a, "conditions"_a,
           "From counts to electrons. A dead or noisy pixel gets the module 9999.")
      .def("cluster", &on_digis<&HitFinder::cluster>, "digis"_a, "conditions"_a,
           "Numbers the clusters that pass the charge cut. The other pixels get the module 9999.")
      .def("build_hits", &on_digis<&HitFinder::build_hits>, "digis"_a, "conditions"_a,
           "A hit for each cluster number in use, with no cut.");
}

void bind_conditions(nb::module_& scope) {
  bind_record<pixel::Topology>(scope, "Topology", "What is fixed when a detector is built.")
      .def_static("phase1", &pixel::Topology::phase1, "CMS's detector since 2017.")
      .def_static("phase2", &pixel::Topology::phase2, "CMS's detector for the high-luminosity LHC.");
  bind_record<pixel::UniformGain>(scope, "UniformGain", "One calibration for all pixels.");
  bind_record<pixel::BeamSpot>(scope, "BeamSpot", "Where the beams meet.");
  bind_record<pixel::Conditions>(scope, "Conditions", "Everything that describes the detector.")
      .def(
          "with_average_geometry",
          [](pixel::Conditions conditions) {
            pixel::derive_average_geometry(conditions);
            return conditions;
          },
          "A copy whose ladders and endcaps follow from the modules' centres.");
}

pixel::Conditions read_conditions(const io::Path& path, const std::optional<pixel::Conditions>& base) {
  if (is_directory(path)) return io::read_pixel_conditions(path);
  auto conditions = base.value_or(pixel::Conditions{.topology = pixel::Topology::phase2()});
  if (!io::read_pixel_tables(io::TableReader(path), conditions)) throw io::FileError(path, "has no pixel conditions");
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
  bind_hit_finder(scope);
  scope.def("read_conditions", &read_conditions, "path"_a, "base"_a = nb::none(),
            "Those of a pixel folder, or those that an HDF5 file states over `base`: by default, Phase-2's topology.");
  scope.def(
      "read_events", [](const io::Path& folder) { return events_to_python(io::PixelEvents(folder).events()); },
      "folder"_a, "All the events of a pixel folder.");
}

} // namespace driftlane::python
