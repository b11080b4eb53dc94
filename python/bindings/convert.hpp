#pragma once

// Columns, tables and records, to and from Python. All of it derives from their declarations.

#include "io/catalogue.hpp"

#include <driftlane/device.hpp>
#include <driftlane/settings.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <deque>

namespace driftlane::python {

namespace nb = nanobind;
using namespace nb::literals;

/// Any object, under a type name of our choice in signatures.
struct AnyObject : nb::object {
  using nb::object::object;
  AnyObject(nb::object value) : nb::object(std::move(value)) {}
  static bool check_(nb::handle /*value*/) { return true; } // NOLINT(readability-identifier-naming): nanobind's name.
};

template <auto type_name> struct Typed : AnyObject {
  using AnyObject::AnyObject;
  static constexpr auto Name = type_name; // NOLINT(readability-identifier-naming): nanobind's name.
};

using TableIn = Typed<nb::detail::const_name("driftlane.table.TableLike")>;
using TableOut = Typed<nb::detail::const_name("driftlane.table.Table")>;
using ArrayOut = Typed<nb::detail::const_name("numpy.typing.NDArray[typing.Any]")>;

/// Those that are neither columns nor settings. members.hpp has them for the structs that do not declare their own.
template <class T>
inline constexpr auto members = [] {
  if constexpr (requires { T::members(); }) {
    return T::members();
  } else {
    return std::tuple{};
  }
}();

/// Calls `visit(info, value)` for each setting and each other member that is no column.
template <class T, class Visitor> void for_each_member(T& record, Visitor visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (Settings<Plain>) for_each_setting(record, visit);
  std::apply([&](const auto&... info) { (visit(info, record.*info.member), ...); }, members<Plain>);
}

template <class T> inline constexpr bool is_column = false;
template <class T> inline constexpr bool is_column<Column<T>> = true;

template <class T> inline constexpr bool is_optional_value = false;
template <class T> inline constexpr bool is_optional_value<std::optional<T>> = true;

/// A read-only view, which keeps the column alive.
[[nodiscard]] nb::object to_array(const io::AnyColumn& column);
/// A view wherever the source allows one. Our own columns stay on their device.
[[nodiscard]] io::AnyColumn column_from(nb::handle values, const std::string& label);

/// Another library's array in an offload device's memory.
struct DeviceArray {
  Device device;
  const void* address;
  std::size_t n_rows;
  std::shared_ptr<const void> owner;
};

/// None if the values lie anywhere else. Nothing converts them there, so they must have this type.
[[nodiscard]] std::optional<DeviceArray> device_array_from(nb::handle values, const io::RowType& type,
                                                           const std::string& label);
/// Speaks DLPack, and keeps the column alive wherever it lies.
[[nodiscard]] nb::object to_dlpack(const io::AnyColumn& column);

/// The columns stay on their device until Python asks for their values.
[[nodiscard]] nb::object table_to_python(const io::AnyTable& table, const nb::dict& attached = {});
/// Of a `Table`.
[[nodiscard]] io::AnyTable any_table_from(nb::handle table, const std::string& name);

/// A name from one of the package's modules.
[[nodiscard]] nb::object imported(const char* module, const char* name);

/// The double with the same shortest decimal form, so that 0.05F reads as 0.05.
[[nodiscard]] double as_written(float value);

template <class T> [[nodiscard]] nb::object to_python(const T& value);

/// `label` names the value in errors.
template <class T> [[nodiscard]] T from_python(nb::handle value, const std::string& label);

/// What is not UTF-8 is replaced.
[[nodiscard]] nb::str to_str(std::string_view text);

template <class T> nb::object to_python(const T& value) {
  if constexpr (is_column<T>) {
    return to_array(value);
  } else if constexpr (Table<T>) {
    const nb::dict attached;
    for_each_member(value,
                    [&](const auto& info, const auto& member) { attached[to_str(info.name)] = to_python(member); });
    return table_to_python(io::erased(value), attached);
  } else if constexpr (std::same_as<T, float>) {
    return is_stated(value) ? nb::object(nb::float_(as_written(value))) : nb::none();
  } else {
    return nb::cast(value, nb::rv_policy::copy);
  }
}

template <Table T> T table_from(nb::handle source) {
  T table;
  nb::list names;
  for_each_column(table, [&](const auto& info, const auto& /*column*/) { names.append(to_str(info.name)); });
  for_each_member(table, [&](const auto& info, const auto& /*value*/) { names.append(to_str(info.name)); });
  const auto found = nb::cast<nb::dict>(imported("driftlane.table", "stage_input")(source, T::name, names));
  const auto take = [&]<class Value>(std::string_view name, Value& value, bool is_optional) {
    const std::string label = std::string(T::name).append("/").append(name);
    if (found.contains(to_str(name))) {
      value = from_python<Value>(found[to_str(name)], label);
    } else if (!is_optional) {
      throw InputError("the column " + label + " is missing");
    }
  };
  for_each_column(table, [&](const auto& info, auto& column) { take(info.name, column, info.is_optional); });
  for_each_member(table, [&](const auto& info, auto& value) { take(info.name, value, true); });
  if constexpr (requires { table.made_with; }) {
    const nb::object stated = imported("driftlane.table", "attributes_of")(source).attr("get");
    const auto value = [&](const char* name) {
      return from_python<std::optional<float>>(stated(name), name).value_or(unstated);
    };
    table.made_with = {value("bz_tesla"), value("drift_cm_per_bin"), value("time_offset")};
  }
  check_shape(table);
  return table;
}

/// The annotation of a member. What is `given` may be more general than what is returned.
template <class T> std::string annotation(bool given) {
  if constexpr (is_column<T>) {
    return given ? "numpy.typing.ArrayLike" : ArrayOut::Name.text;
  } else if constexpr (Table<T>) {
    return given ? TableIn::Name.text : TableOut::Name.text;
  } else if constexpr (std::same_as<T, bool>) {
    return "bool";
  } else if constexpr (std::is_arithmetic_v<T>) {
    return std::integral<T> ? "int" : "float";
  } else if constexpr (is_optional_value<T>) {
    return annotation<typename T::value_type>(given) + " | None";
  } else if constexpr (std::ranges::range<T>) {
    return (given ? "collections.abc.Sequence[" : "list[") + annotation<typename T::value_type>(given) + "]";
  } else {
    return nb::type_name(nb::type<T>()).c_str();
  }
}

[[noreturn]] void refuse(nb::handle value, const std::string& label, const std::string& expected);

template <class T> T from_python(nb::handle value, const std::string& label) {
  if constexpr (is_column<T>) {
    using Row = T::value_type;
    if (const auto array = device_array_from(value, io::row_type<Row>(), label))
      return array->device.view(static_cast<const Row*>(array->address), array->n_rows, array->owner);
    return column_from(value, label).as<Row>(label);
  } else if constexpr (Table<T>) {
    return table_from<T>(value);
  } else if constexpr (is_optional_value<T>) {
    return value.is_none() ? T{} : from_python<typename T::value_type>(value, label);
  } else {
    const bool is_numpy = nb::hasattr(value, "tolist");
    T converted{};
    if (!nb::try_cast(is_numpy ? value.attr("tolist")() : nb::borrow(value), converted))
      refuse(value, label, "of type " + annotation<T>(true) + (std::integral<T> ? ", and within its range" : ""));
    return converted;
  }
}

/// Views the memory of bytes-like objects for as long as it lives.
class Buffers {
public:
  Buffers() = default;
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers();

  [[nodiscard]] std::span<const std::byte> view(nb::handle object);

private:
  std::deque<Py_buffer> held_;
};

/// Runs `action` while other Python threads may.
template <class Action> auto without_gil(Action action) {
  const nb::gil_scoped_release released;
  return action();
}

} // namespace driftlane::python
