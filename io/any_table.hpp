#pragma once

// Tables whose columns are known only at run time: as files hold them, and as the tool and Python pass them on.

#include <driftlane/table.hpp>

#include <algorithm>
#include <any>
#include <functional>
#include <span>
#include <vector>

namespace driftlane::io {

/// One row of a column: a number, or an array of them.
struct RowType {
  enum class Kind : std::uint8_t { boolean, unsigned_integer, signed_integer, real };

  Kind kind = Kind::real;
  std::size_t bytes = sizeof(float); ///< Of a number.
  std::vector<std::size_t> shape;

  [[nodiscard]] std::size_t width() const;
  [[nodiscard]] std::size_t row_bytes() const { return bytes * width(); }
  /// As NumPy names it: "float32".
  [[nodiscard]] std::string number_name() const;
  /// "float32 x 15"
  [[nodiscard]] std::string name() const;
  bool operator==(const RowType&) const = default;
};

template <class T> RowType row_type() {
  using enum RowType::Kind;
  if constexpr (std::is_enum_v<T>) {
    return row_type<std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? signed_integer : unsigned_integer, sizeof(T)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {real, sizeof(T)};
  } else {
    return {row_type<typename T::value_type>().kind, sizeof(typename T::value_type), {std::tuple_size_v<T>}};
  }
}

struct RowRange {
  std::size_t first = 0;
  std::size_t size = 0;

  [[nodiscard]] std::size_t end() const { return first + size; }
};

/// Calls `visit(block)` for consecutive parts of `rows`, each short enough to take little memory; at least once.
template <class Visitor> void for_each_block(RowRange rows, Visitor visit) {
  constexpr std::size_t block_size = 1 << 20;
  for (std::size_t first = rows.first; first == rows.first || first < rows.end(); first += block_size) {
    visit(RowRange{first, std::min(block_size, rows.end() - first)});
  }
}

[[nodiscard]] std::string column_path(std::string_view table, std::string_view column);

/// A `Column` of any type. Copies share the values, which stay on their device until they are read.
class AnyColumn {
public:
  template <class T> AnyColumn(const Column<T>& column) : AnyColumn(row_type<T>(), column.size(), column) {}

  template <class T>
  AnyColumn(RowType type, std::size_t size, const Column<T>& values)
      : type_(std::move(type)), size_(size), on_device_(values.on_device()), values_(values),
        address_([](const std::any& any) -> const void* { return std::any_cast<const Column<T>&>(any).data(); }) {}

  /// A new column, whose memory `fill` writes.
  [[nodiscard]] static AnyColumn filled(RowType type, std::size_t size, const std::function<void(std::byte*)>& fill);

  [[nodiscard]] const RowType& type() const { return type_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<const std::byte> bytes() const;
  [[nodiscard]] const std::optional<DeviceAddress>& on_device() const { return on_device_; }

  /// Integers must arrive exactly; reals may round, but not overflow. The `InputError` names the column by `label`,
  /// and counts its rows from `first_row`.
  [[nodiscard]] AnyColumn converted(const RowType& type, std::string_view label, std::size_t first_row = 0) const;

  /// The same, as a stage takes it. Nothing is copied if the type fits.
  template <class T> [[nodiscard]] Column<T> as(std::string_view label, std::size_t first_row = 0) const {
    if (const auto* const same = std::any_cast<Column<T>>(&values_)) return *same;
    const auto owner = std::make_shared<const AnyColumn>(converted(row_type<T>(), label, first_row));
    return Column<T>::view({reinterpret_cast<const T*>(owner->bytes().data()), size_}, owner);
  }

  [[nodiscard]] AnyColumn slice(RowRange rows) const;
  [[nodiscard]] AnyColumn gathered(std::span<const std::uint32_t> rows) const;
  [[nodiscard]] bool operator==(const AnyColumn& other) const;

private:
  RowType type_;
  std::size_t size_;
  std::optional<DeviceAddress> on_device_;
  std::any values_;
  const void* (*address_)(const std::any&);
};

struct AnyTable {
  std::string name;
  std::vector<std::pair<std::string, AnyColumn>> columns;

  [[nodiscard]] std::size_t size() const { return columns.empty() ? 0 : columns.front().second.size(); }
  /// Null if there is none.
  [[nodiscard]] const AnyColumn* find(std::string_view column) const;
  /// Adds a column, or replaces it.
  void set(std::string_view column, AnyColumn values);
  [[nodiscard]] AnyTable slice(RowRange rows) const;
  [[nodiscard]] AnyTable gathered(std::span<const std::uint32_t> rows) const;
  /// Throws `InputError` if both have rows, and differ in their columns.
  [[nodiscard]] AnyTable followed_by(const AnyTable& other) const;
  /// Whether the two have the same columns, of the same types.
  [[nodiscard]] bool is_like(const AnyTable& other) const;
  bool operator==(const AnyTable&) const = default;
};

/// Without the optional columns that are empty. A table with no rows has them all.
template <Table T> [[nodiscard]] AnyTable erased(const T& table) {
  check_shape(table);
  AnyTable any{std::string(T::name)};
  for_each_column(table, [&](const auto& info, const auto& column) {
    if (column.size() == table.size()) any.columns.emplace_back(info.name, column);
  });
  return any;
}

/// Throws `InputError` for a column that is missing or does not fit. Others are ignored.
template <Table T> [[nodiscard]] T typed(const AnyTable& any) {
  T table;
  for_each_column(table, [&]<class Value>(const auto& info, Column<Value>& column) {
    const std::string label = column_path(T::name, info.name);
    if (const AnyColumn* const found = any.find(info.name)) {
      column = found->as<Value>(label);
    } else if (!info.is_optional) {
      throw InputError("the column " + label + " is missing");
    }
  });
  check_shape(table);
  return table;
}

} // namespace driftlane::io
