#include "io/tables.hpp"
#include "modules.hpp"
#include "sim/tpc.hpp"

namespace driftlane::python {
namespace {

void bind_errors(nb::module_& scope) {
  const nb::exception<Error> base(scope, "Error");
  base.attr("__doc__") = "The base of driftlane's errors.";
  const auto add = [&]<class T>(const char* name, nb::handle builtin, const char* doc) {
    nb::exception<T>(scope, name, nb::make_tuple(base, builtin)).attr("__doc__") = doc;
  };
  add.operator()<InputError>("InputError", PyExc_ValueError, "Input that cannot be used at all.");
  add.operator()<SettingError>("SettingError", PyExc_ValueError, "A setting that is unknown or out of its range.");
  add.operator()<DeviceError>("DeviceError", PyExc_RuntimeError, "A device that is unavailable or out of memory.");
  add.operator()<io::FileError>("FileError", PyExc_OSError, "A file that cannot be read or written.");
}

void bind_devices(nb::module_& scope) {
  nb::class_<DeviceStatus>(scope, "DeviceStatus")
      .def_ro("name", &DeviceStatus::name)
      .def_ro("is_available", &DeviceStatus::is_available)
      .def_ro("note", &DeviceStatus::note, "What the device is, or why it is unavailable.")
      .def("__repr__", [](const DeviceStatus& device) {
        return "<" + device.name + (device.is_available ? ": " : ", unavailable: ") + device.note + ">";
      });
  scope.def("devices", &Device::list, "Every back end and offload device, available or not.");
}

/// By "table/column": the table whose rows it names.
template <Table... T> nb::dict indexed_tables() {
  nb::dict indexed;
  const auto add = [&](const auto& table) {
    for_each_column(table, [&](const auto& info, const auto& /*column*/) {
      if (!info.indexed_table.empty()) indexed[io::column_path(table.name, info.name).c_str()] = info.indexed_table;
    });
  };
  (add(T{}), ...);
  return indexed;
}

void bind_core(nb::module_& scope) {
  nb::set_leak_warnings(false); // The interpreter need not free everything at its exit.
  scope.attr("version") = version();
  scope.attr("format_version") = io::format_version;
  scope.attr("indexed_tables") =
      indexed_tables<tpc::DigitLabels, tpc::ClusterLabels, tpc::TrackClusters, tpc::Residuals, Tracks, V0s, Cascades,
                     Prongs, pixel::Digis, pixel::Hits, pixel::Errors, pixel::FragmentErrors, sim::Particles>();
  nb::class_<LazyColumn>(scope, "LazyColumn").def("fetch", [](const LazyColumn& self) {
    return ArrayOut(self.fetch(self.column));
  });
  bind_errors(scope);
  bind_devices(scope);
  bind_tpc(scope.def_submodule("tpc"));
  bind_vertex(scope);
  bind_pixel(scope.def_submodule("pixel"));
  bind_sim(scope.def_submodule("sim"));
}

} // namespace
} // namespace driftlane::python

NB_MODULE(_core, scope) { driftlane::python::bind_core(scope); } // NOLINT: the macro's own code.
