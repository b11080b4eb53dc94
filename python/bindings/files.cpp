// The file layer and the tool, for the package's own modules.

#include "app/input.hpp"
#include "app/output.hpp"
#include "app/steps.hpp"
#include "extensions.hpp"
#include "io/conditions.hpp"
#include "io/page_files.hpp"
#include "io/tf_files.hpp"
#include "modules.hpp"

#include <dlfcn.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

namespace driftlane::python {
namespace {

using io::Path;
using Names = std::vector<std::string>;
using Frame = std::optional<std::uint32_t>;
using AttributesOut = Typed<nb::detail::const_name("dict[str, typing.Any]")>;

/// Python lets go of an object when it likes, and a file must be closed when its `with` ends.
template <class T> struct Closable {
  std::unique_ptr<T> held;

  T* operator->() const { return held ? held.get() : throw Error("the file is closed"); }
};

template <class T> nb::class_<Closable<T>> bind_closable(nb::module_& scope, const char* name) {
  return nb::class_<Closable<T>>(scope, name).def("close", [](Closable<T>& self) { self.held.reset(); });
}

std::map<std::string, TableOut> read(const io::TableReader& file, const Names& names, Frame frame) {
  std::map<std::string, TableOut> tables;
  for (const io::Choice& choice : file.choose(names)) {
    const io::RowPlaces targets = frame ? file.targets_of(choice.table, frame) : io::RowPlaces{};
    tables.emplace(choice.table, table_to_python(file.read(choice, file.rows_of(choice.table, frame), targets)));
  }
  const auto has_frame = [&](const std::string& table) {
    return file.has_column(table, io::frame_column) && file.rows_of(table, frame).size > 0;
  };
  if (frame.value_or(0) > 0 && std::ranges::none_of(file.tables(), has_frame))
    throw io::FileError(file.path(), "there is no data in frame " + std::to_string(frame.value_or(0)));
  return tables;
}

void bind_reader(nb::module_& scope) {
  using Reader = io::TableReader;
  nb::class_<Reader>(scope, "Reader")
      .def("__init__", [](Reader* self, const Path& path) { new (self) Reader(app::open_tables(path, extensions())); })
      .def_prop_ro("attributes",
                   [](const Reader& self) { return AttributesOut(attributes_to_python(self.attributes())); })
      .def_prop_ro("files", &Reader::files)
      .def_prop_ro("tables", &Reader::tables)
      .def("columns", &Reader::columns)
      .def("left_out", &Reader::left_out)
      .def("n_rows", &Reader::table_rows)
      .def("first_frame", [](const Reader& self, std::string_view table) { return self.frames(table).begin()->first; })
      .def("read", &read, "names"_a, "frame"_a.none())
      .def("frame_attributes", [](const Reader& self, std::uint32_t frame) {
        io::ConditionsByFrame conditions;
        conditions.read(self);
        return AttributesOut(attributes_to_python(io::stored(conditions.in(frame)).attributes));
      });
  scope.def("tpc_conditions", [](const std::vector<Path>& names, std::uint32_t frame) {
    std::vector<io::ConditionsFile> files;
    files.reserve(names.size());
    for (const Path& name : names) files.push_back(app::open_conditions(name, extensions()));
    io::ConditionsByFrame conditions;
    io::read_conditions(files, conditions);
    return conditions.in(frame);
  });
}

void bind_writer(nb::module_& scope) {
  using Writer = Closable<io::TableWriter>;
  const auto create = [](Writer* self, const Path& path, const std::vector<Path>& inputs) {
    io::check_not_an_input(path, inputs);
    io::check_ending(path);
    new (self) Writer{std::make_unique<io::TableWriter>(app::begin_tables(path, inputs, extensions()))};
  };
  bind_closable<io::TableWriter>(scope, "Writer")
      .def("__init__", create, "path"_a, "inputs"_a)
      .def("begin",
           [](Writer& self, std::string_view main_table, const AttributesOut& attributes) {
             self->set_main_table(main_table);
             self->set_attributes(attributes_from(attributes));
           })
      .def("append", [](Writer& self, const std::string& name,
                        const TableOut& table) { self->append(any_table_from(table, name)); })
      .def("copy", [](Writer& self, const io::TableReader& source,
                      const Names& names) { io::convert(source, *self.operator->(), names); })
      .def("commit", [](Writer& self) { self->commit(); });

  using Pending = Closable<io::PendingFile>;
  bind_closable<io::PendingFile>(scope, "PendingFile")
      .def("__init__",
           [](Pending* self, const Path& target) { new (self) Pending{std::make_unique<io::PendingFile>(target)}; })
      .def_prop_ro("temporary", [](const Pending& self) { return self->temporary(); })
      .def("finish", [](Pending& self) { self->finish(); })
      .def("commit", [](Pending& self) { self->commit(); });
  scope.def("check_not_an_input", &io::check_not_an_input);
}

void bind_tables(nb::module_& scope) {
  nb::class_<io::AnyColumn>(scope, "LazyColumn")
      .def("fetch", [](const io::AnyColumn& self) { return ArrayOut(to_array(self)); })
      .def("to_dlpack", &to_dlpack);
  scope.def("is_tpc_condition", &io::is_tpc_condition);
  scope.def("stored", [](const tpc::Conditions& conditions) {
    const io::StoredConditions stored = io::stored(conditions);
    std::map<std::string, TableOut> tables;
    for (const io::AnyTable& table : stored.tables) tables.emplace(table.name, table_to_python(table));
    return std::pair(AttributesOut(attributes_to_python(stored.attributes)), tables);
  });
  scope.def("indexed_table", [](std::string_view table, std::string_view column) {
    const io::DeclaredColumn* const declared = io::find_declared(table, column);
    return declared == nullptr || declared->are_labels ? std::string_view() : declared->indexed_table;
  });
  scope.def("catalogue", [] {
    std::map<std::string_view, std::vector<std::tuple<std::string_view, std::string, bool, std::string_view>>> tables;
    for (const auto& [name, table] : io::catalogue()) {
      for (const auto& column : table.columns)
        tables[name].emplace_back(column.name, column.type.name(), column.is_optional, column.indexed_table);
    }
    return tables;
  });
  scope.def("with_file_indices",
            [](const TableOut& table, const std::map<std::string, std::pair<std::size_t, std::size_t>>& rows) {
              io::RowPlaces places;
              for (const auto& [name, range] : rows) places[name] = {range.first, range.second};
              return TableOut(table_to_python(
                  io::with_file_indices(any_table_from(table, nb::cast<std::string>(table.attr("_name"))), places)));
            });
}

/// The first orbit, the number of orbits and the links of a page file; none for any other file.
std::optional<std::tuple<std::uint32_t, std::uint32_t, std::string>> survey(const Path& file, std::uint32_t orbits) {
  if (app::raw_kind_of(file) != app::raw_pages || io::has_o2_signature(file)) return std::nullopt;
  const io::PageSurvey found = io::survey_page_file(file, orbits);
  return std::tuple(found.first_orbit, found.n_orbits, found.links.to_string());
}

Path library_file() {
  Dl_info library{};
  dladdr(version().data(), &library);
  return library.dli_fname;
}

} // namespace

void bind_files(nb::module_ scope) {
  bind_reader(scope);
  bind_writer(scope);
  bind_tables(scope);
  scope.def("check_ending", &io::check_ending);
  scope.def("survey", &survey, nb::call_guard<nb::gil_scoped_release>());
  scope.def("frame_orbits", &app::frame_orbits);
  scope.def("library_file", &library_file);
  scope.def(
      "run_program",
      [](const std::vector<Path>& words) { return app::run_program({words.begin(), words.end()}, extensions()); },
      nb::call_guard<nb::gil_scoped_release>());
}

} // namespace driftlane::python
