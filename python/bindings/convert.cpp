#include "convert.hpp"

#include <charconv>

namespace driftlane::python {
namespace {

/// By `RowType::Kind`.
constexpr std::array codes{nb::dlpack::dtype_code::Bool, nb::dlpack::dtype_code::UInt, nb::dlpack::dtype_code::Int,
                           nb::dlpack::dtype_code::Float};

} // namespace

nb::object imported(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

nb::str to_str(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it gets the size.
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object to_array(const io::AnyColumn& column) {
  static constexpr std::uint64_t nothing = 0;
  const void* const values = without_gil([&] { return column.bytes().data(); }); // It may have to come from a device.
  const io::RowType& type = column.type();
  std::vector<std::size_t> shape = type.shape;
  shape.insert(shape.begin(), column.size());
  const nb::capsule owner(new io::AnyColumn(column),
                          [](void* kept) noexcept { delete static_cast<io::AnyColumn*>(kept); });
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(codes[static_cast<std::size_t>(type.kind)]),
                                static_cast<std::uint8_t>(8 * type.bytes), 1};
  return nb::cast(nb::ndarray<nb::numpy, nb::ro>(values != nullptr ? values : &nothing, shape.size(), shape.data(),
                                                 owner, nullptr, dtype));
}

io::AnyColumn column_from(nb::handle values, const std::string& label) {
  if (nb::isinstance<io::AnyColumn>(values)) return nb::cast<io::AnyColumn>(values);
  using Array = nb::ndarray<nb::ro, nb::c_contig>;
  const auto array =
      std::make_shared<const Array>(nb::cast<Array>(imported("driftlane._columns", "as_plain")(values, label), false));
  const auto kind = std::ranges::find(codes, static_cast<nb::dlpack::dtype_code>(array->dtype().code)) - codes.begin();
  const io::RowType type{static_cast<io::RowType::Kind>(kind),
                         array->itemsize(),
                         {array->shape_ptr() + 1, array->shape_ptr() + array->ndim()}};
  return {type, array->shape(0),
          Column<std::byte>::view({static_cast<const std::byte*>(array->data()), array->nbytes()}, array)};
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
