#include "convert.hpp"

#include <charconv>

namespace driftlane::python {

nb::object imported(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

double as_written(float value) {
  std::array<char, 32> text{};
  double number = value;
  std::from_chars(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr, number);
  return static_cast<float>(number) == value ? number : value;
}

void refuse(nb::handle value, const std::string& label, const std::string& expected) {
  throw SettingError(label + " is " + nb::cast<std::string>(imported("reprlib", "repr")(value)) + ", but must be " +
                     expected);
}

Buffers::~Buffers() {
  for (Py_buffer& buffer : held_) PyBuffer_Release(&buffer);
}

std::span<const std::byte> Buffers::view(nb::handle object) {
  Py_buffer& buffer = held_.emplace_back();
  if (PyObject_GetBuffer(object.ptr(), &buffer, PyBUF_SIMPLE) != 0) {
    held_.pop_back();
    nb::python_error cause;
    nb::raise_from(cause, imported("driftlane._core", "InputError"),
                   "raw data must be contiguous and bytes-like, not %s", nb::inst_name(object).c_str());
  }
  return {static_cast<const std::byte*>(buffer.buf), static_cast<std::size_t>(buffer.len)};
}

} // namespace driftlane::python
