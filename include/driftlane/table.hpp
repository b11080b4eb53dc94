#pragma once

#include <driftlane/column.hpp>
#include <driftlane/error.hpp>
#include <driftlane/members.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>

namespace driftlane {

/// The most rows that one call takes or gives in a table.
inline constexpr std::size_t max_rows = std::numeric_limits<std::int32_t>::max() - 4096;

/// Declares one column. Files and bindings derive from these declarations.
template <class Owner, class T> struct ColumnInfo {
  using value_type = T;

  constexpr ColumnInfo(std::string_view name, Column<T> Owner::* member) : name(name), member(member) {}

  /// The column may be left empty.
  [[nodiscard]] constexpr ColumnInfo optional() const {
    auto info = *this;
    info.is_optional = true;
    return info;
  }

  /// The column's values are rows of another table.
  [[nodiscard]] constexpr ColumnInfo rows_of(std::string_view table) const {
    auto info = *this;
    info.indexed_table = table;
    return info;
  }

  /// The column's values are Monte Carlo labels: any numbers, which name rows of `particles` where that table is there.
  [[nodiscard]] constexpr ColumnInfo labels() const {
    auto info = rows_of("particles");
    info.are_labels = true;
    return info;
  }

  std::string_view name;
  Column<T> Owner::* member;
  bool is_optional = false;
  bool are_labels = false;
  std::string_view indexed_table;
};

/// A struct of equally long columns, with its name and a tuple of their `ColumnInfo`.
template <class T>
concept Table = requires(const T table) {
  { T::name } -> std::convertible_to<std::string_view>;
  T::columns();
  { table.size() } -> std::same_as<std::size_t>;
};

/// Calls `visit(info, column)` for each column of a table, in the declared order.
template <class T, class Visitor>
  requires Table<std::remove_const_t<T>>
void for_each_column(T& table, Visitor visit) {
  std::apply([&](const auto&... info) { (visit(info, table.*info.member), ...); }, T::columns());
}

/// Throws `InputError` if the columns differ in length, or are too long for one call.
template <Table T> void check_shape(const T& table) {
  if (table.size() > max_rows) {
    throw InputError(std::string(T::name) + " has more than " + std::to_string(max_rows) + " rows; pass it in parts");
  }
  for_each_column(table, [&](const auto& info, const auto& column) {
    if (column.size() != table.size() && !(info.is_optional && column.empty())) {
      throw InputError(std::string(T::name) + "/" + std::string(info.name) + " has " + std::to_string(column.size()) +
                       " rows, but the table has " + std::to_string(table.size()));
    }
  });
}

} // namespace driftlane
