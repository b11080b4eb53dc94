#include "convert.hpp"

#include <charconv>
#include <map>

namespace driftlane::python {
namespace {

/// By `RowType::Kind`.
constexpr std::array codes{nb::dlpack::dtype_code::Bool, nb::dlpack::dtype_code::UInt, nb::dlpack::dtype_code::Int,
                           nb::dlpack::dtype_code::Float};

using Array = nb::ndarray<nb::ro, nb::c_contig>;

io::RowType row_type_of(const Array& array) {
  const auto kind = std::ranges::find(codes, static_cast<nb::dlpack::dtype_code>(array.dtype().code)) - codes.begin();
  return {static_cast<io::RowType::Kind>(kind),
          array.itemsize(),
          {array.shape_ptr() + 1, array.shape_ptr() + array.ndim()}};
}

template <class Framework>
nb::object array_at(const io::AnyColumn& column, const void* values, int device_type, int device_number) {
  static constexpr std::uint64_t nothing = 0;
  const io::RowType& type = column.type();
  std::vector<std::size_t> shape = type.shape;
  shape.insert(shape.begin(), column.size());
  const nb::capsule owner(new io::AnyColumn(column),
                          [](void* kept) noexcept { delete static_cast<io::AnyColumn*>(kept); });
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(codes[static_cast<std::size_t>(type.kind)]),
                                static_cast<std::uint8_t>(8 * type.bytes), 1};
  return nb::cast(nb::ndarray<Framework, nb::ro>(values != nullptr ? values : &nothing, shape.size(), shape.data(),
                                                 owner, nullptr, dtype, device_type, device_number));
}

/// Each is opened once, since that runs its self-check. The GIL guards them, and they outlive the interpreter.
const Device& offload_device(int number) {
  static auto& devices = *new std::map<int, Device>;
  if (!devices.contains(number)) devices.emplace(number, Device::named("offload:" + std::to_string(number)));
  return devices.at(number);
}

int dlpack_type(const Device& device) {
  constexpr int extension = 12; // DLPack's kDLExtDev.
  if (device.memory_kind() == MemoryKind::cuda) return nb::device::cuda::value;
  return device.memory_kind() == MemoryKind::rocm ? nb::device::rocm::value : extension;
}

} // namespace

nb::object imported(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

nb::str to_str(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it gets the size.
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object to_array(const io::AnyColumn& column) {
  const void* const values = without_gil([&] { return column.bytes().data(); }); // It may have to come from a device.
  return array_at<nb::numpy>(column, values, nb::device::cpu::value, 0);
}

nb::object to_dlpack(const io::AnyColumn& column) {
  const std::optional<DeviceAddress>& place = column.on_device();
  if (!place) return to_array(column);
  return array_at<nb::array_api>(column, place->address, dlpack_type(offload_device(place->number)), place->number);
}

io::AnyColumn column_from(nb::handle values, const std::string& label) {
  if (nb::isinstance<io::AnyColumn>(values)) return nb::cast<io::AnyColumn>(values);
  const auto array =
      std::make_shared<const Array>(nb::cast<Array>(imported("driftlane._columns", "as_plain")(values, label), false));
  return {row_type_of(*array), array->shape(0),
          Column<std::byte>::view({static_cast<const std::byte*>(array->data()), array->nbytes()}, array)};
}

std::optional<DeviceArray> device_array_from(nb::handle values, const io::RowType& type, const std::string& label) {
  if (nb::isinstance<io::AnyColumn>(values) || !nb::cast<bool>(imported("driftlane._columns", "is_on_device")(values)))
    return std::nullopt;
  const auto array = std::make_shared<Array>();
  if (!nb::try_cast(values, *array, false) || array->ndim() == 0 || row_type_of(*array) != type)
    throw InputError(label + " is on a device, and so must be contiguous and of type " + type.name());
  const Device& device = offload_device(array->device_id());
  if (array->device_type() != dlpack_type(device))
    throw InputError(label + " is on another kind of device than " + device.name());
  // Other libraries' kernels run on queues of their own, and reading a value waits for them.
  if (nb::hasattr(values, "tolist")) values[nb::slice(1)].attr("tolist")();
  return DeviceArray{device, array->data(), array->shape(0), array};
}

nb::object table_to_python(const io::AnyTable& table, const nb::dict& attached) {
  const nb::dict columns;
  for (const auto& [name, values] : table.columns) columns[to_str(name)] = nb::cast(values, nb::rv_policy::copy);
  return imported("driftlane.table", "Table").attr("_of")(to_str(table.name), table.size(), columns, attached);
}

io::AnyTable any_table_from(nb::handle table, const std::string& name) {
  io::AnyTable any{name};
  for (const auto [key, values] : nb::cast<nb::dict>(table.attr("_columns"))) {
    const auto column = nb::cast<std::string>(key);
    any.set(column, column_from(values, io::column_path(name, column)));
  }
  return any;
}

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
