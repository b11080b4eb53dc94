#include "io/files.hpp"
#include "modules.hpp"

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

void bind_core(nb::module_& scope) {
  nb::set_leak_warnings(false); // The interpreter need not free everything at its exit.
  scope.attr("version") = version();
  bind_errors(scope);
  bind_devices(scope);
  bind_tpc(scope.def_submodule("tpc"));
  bind_pixel(scope.def_submodule("pixel"));
  bind_stages(scope);
  bind_sim(scope.def_submodule("sim"));
  bind_files(scope.def_submodule("io"));

  // The package takes these as they are, and has modules of its own in place of the submodules.
  nb::list exported;
  for (const auto [name, value] : nb::cast<nb::dict>(scope.attr("__dict__"))) {
    if (value.is_type()) exported.append(name);
  }
  exported.append("devices");
  scope.attr("__all__") = exported;
}

} // namespace
} // namespace driftlane::python

NB_MODULE(_core, scope) { driftlane::python::bind_core(scope); } // NOLINT: the macro's own code.
