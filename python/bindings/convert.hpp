#pragma once

// Columns, tables and records, to and from Python. All of it derives from their declarations.

#include <driftlane/settings.hpp>
#include <driftlane/table.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <any>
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

/// Declares a member that is neither a column nor a setting.
template <class Owner, class T> struct Member {
  using value_type = T;

  std::string_view name;
  T Owner::* member;
  std::string_view meaning;
};
template <class Owner, class T> Member(const char*, T Owner::*, const char* = "") -> Member<Owner, T>;

/// Those of a struct, as a tuple; members.hpp has them.
template <class T> inline constexpr auto members = std::tuple{};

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

/// A column's row as NumPy sees it: a number, or `width` of them.
template <class T> struct RowOf {
  using Number = T;
  static constexpr std::size_t width = 0;
};
template <class T>
  requires std::is_enum_v<T>
struct RowOf<T> : RowOf<std::underlying_type_t<T>> {};
template <class T, std::size_t N> struct RowOf<std::array<T, N>> {
  using Number = T;
  static constexpr std::size_t width = N;
};

template <class Number> std::string dtype_code() {
  const char* const integer = std::is_signed_v<Number> ? "i" : "u";
  return (std::floating_point<Number> ? "f" : integer) + std::to_string(sizeof(Number));
}

template <class T> nb::capsule keep(T value) {
  return {new T(std::move(value)), [](void* kept) noexcept { delete static_cast<T*>(kept); }};
}

/// A read-only view, which keeps the column alive.
template <class T> nb::object to_array(const Column<T>& column) {
  using Row = RowOf<T>;
  static constexpr T nothing{}; // NOLINT(bugprone-invalid-enum-default-initialization): only its address is used.
  const T* values = &nothing;
  if (!column.empty()) {
    const nb::gil_scoped_release released; // It may have to come from a device.
    values = column.data();
  }
  const std::array shape{column.size(), Row::width};
  return nb::cast(
      nb::ndarray<nb::numpy, const typename Row::Number>(values, Row::width > 0 ? 2 : 1, shape.data(), keep(column)));
}

/// A result's column, which stays on its device until Python asks for its values.
struct LazyColumn {
  template <class T>
  explicit LazyColumn(const Column<T>& values)
      : column(values), size(values.size()),
        fetch([](const std::any& any) { return to_array(std::any_cast<const Column<T>&>(any)); }) {}

  std::any column;
  std::size_t size;
  nb::object (*fetch)(const std::any&);
};

/// A name from one of the package's modules.
[[nodiscard]] nb::object imported(const char* module, const char* name);

/// The double with the same shortest decimal form, so that 0.05F reads as 0.05.
[[nodiscard]] double as_written(float value);

template <class T> [[nodiscard]] nb::object to_python(const T& value);

/// `label` names the value in errors.
template <class T> [[nodiscard]] T from_python(nb::handle value, const std::string& label);

[[nodiscard]] inline nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

template <Table T> nb::object table_to_python(const T& table) {
  const nb::dict columns, attached;
  for_each_column(table, [&](const auto& info, const auto& column) {
    if (column.size() == table.size()) columns[to_str(info.name)] = nb::cast(LazyColumn(column));
  });
  for_each_member(table, [&](const auto& info, const auto& value) { attached[to_str(info.name)] = to_python(value); });
  return imported("driftlane.table", "Table").attr("_of")(T::name, table.size(), columns, attached);
}

template <class T> nb::object to_python(const T& value) {
  if constexpr (is_column<T>) {
    return to_array(value);
  } else if constexpr (Table<T>) {
    return table_to_python(value);
  } else if constexpr (std::same_as<T, float>) {
    return nb::float_(as_written(value));
  } else {
    return nb::cast(value, nb::rv_policy::copy);
  }
}

/// Views the values if their type fits, and converts them if they fit the type.
template <class T> Column<T> column_from_python(nb::handle values, const std::string& label) {
  if (nb::isinstance<LazyColumn>(values)) {
    if (const auto* same = std::any_cast<Column<T>>(&nb::cast<const LazyColumn&>(values).column)) return *same;
  }
  using Row = RowOf<T>;
  using Array = nb::ndarray<const typename Row::Number, nb::c_contig>;
  const auto array = std::make_shared<const Array>(nb::cast<Array>(
      imported("driftlane._columns", "conform")(values, label, dtype_code<typename Row::Number>(), Row::width), false));
  return Column<T>::view({reinterpret_cast<const T*>(array->data()), array->shape(0)}, array);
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
    return column_from_python<typename T::value_type>(value, label);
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
