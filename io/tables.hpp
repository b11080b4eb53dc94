#pragma once

// Tables in HDF5 files, a group each, read and written from their column declarations.

#include "io/hdf5.hpp"

#include <driftlane/table.hpp>
#include <driftlane/tpc/conditions.hpp>

#include <algorithm>
#include <concepts>
#include <utility>

namespace driftlane::io {

/// Raised only when an older reader would misread a file; new tables and columns leave it as it is.
inline constexpr int format_version = 1;

[[nodiscard]] std::string column_path(std::string_view table, std::string_view column);

class TableReader : public Hdf5Reader {
public:
  /// Refuses a newer format. A file with no attributes is taken to be of this one.
  explicit TableReader(Path path);

  template <Table T> [[nodiscard]] bool has() const { return has_table(T::name); }

  /// Index columns are checked against their tables, where this file has those.
  template <Table T> [[nodiscard]] T read() const { return read<T>(*this); }

  /// The same, for a table whose indices are rows of another file.
  template <Table T> [[nodiscard]] T read(const TableReader& indexed) const {
    if (!has<T>()) throw FileError(path(), "has no table " + std::string(T::name));
    T table;
    std::optional<std::size_t> n_rows;
    for_each_column(table, [&]<class Value>(const auto& info, Column<Value>& column) {
      if (info.is_optional && !has_column(T::name, info.name)) return;
      n_rows = checked_rows(T::name, info.name, n_rows);
      std::vector<Value> values(*n_rows);
      read_column(column_path(T::name, info.name), row_type<Value>(), values.data());
      column = std::move(values);
      if constexpr (std::integral<Value>) check_indices(T::name, info, column, indexed);
    });
    check_single_frame(T::name);
    return table;
  }

  /// The length of a table's longest column.
  [[nodiscard]] std::size_t table_rows(std::string_view table) const;

  /// Throws unless the file has this column.
  void require_column(std::string_view table, std::string_view column) const;

  /// Overwrites the conditions that the file states, and tells whether it states any.
  bool read_conditions(tpc::Conditions& conditions) const;

private:
  template <class Info, class Index>
  void check_indices(std::string_view table, const Info& info, const Column<Index>& column,
                     const TableReader& indexed) const {
    if (info.indexed_table.empty() || !indexed.has_table(info.indexed_table)) return;
    const std::size_t limit = indexed.table_rows(info.indexed_table);
    // A signed index may be -1, for no row.
    const auto stray = std::ranges::find_if(
        column, [&](Index index) { return std::cmp_less(+index, -1) || std::cmp_greater_equal(+index, limit); });
    if (stray != column.end()) {
      refuse_index(column_path(table, info.name), stray - column.begin(), *stray, info.indexed_table, limit);
    }
  }

  [[noreturn]] void refuse_index(const std::string& column, std::size_t row, std::int64_t index,
                                 std::string_view indexed_table, std::size_t limit) const;
  [[nodiscard]] std::size_t checked_rows(std::string_view table, std::string_view column,
                                         std::optional<std::size_t> expected) const;
  void check_single_frame(std::string_view table) const;
};

class TableWriter : public Hdf5Writer {
public:
  /// Records the format's and the program's version.
  explicit TableWriter(const Path& path);

  /// Optional columns that are empty are left out.
  template <Table T> void write(const T& table) {
    check_shape(table);
    for_each_column(table, [&]<class Value>(const auto& info, const Column<Value>& column) {
      if (column.size() != table.size()) return;
      RowType stored = row_type<Value>();
      // Indices count the rows of a whole file, which may hold many frames.
      if (!info.indexed_table.empty()) stored.bytes = sizeof(std::uint64_t);
      write_column(column_path(T::name, info.name), row_type<Value>(), stored, column.data(), column.size());
    });
  }

  /// Writes a table of TPC data as time frame 0.
  template <Table T> void write_frame(const T& table) {
    write(table);
    constexpr RowType frame = row_type<std::uint32_t>();
    write_column(column_path(T::name, "frame"), frame, frame, nullptr, table.size());
  }

  void write_conditions(const tpc::Conditions& conditions);
};

} // namespace driftlane::io
