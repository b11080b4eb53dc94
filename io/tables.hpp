#pragma once

// Tables in HDF5 files, a group each, read and written from their column declarations.

#include "io/hdf5.hpp"

#include <driftlane/table.hpp>
#include <driftlane/tpc/conditions.hpp>

#include <concepts>
#include <map>
#include <span>
#include <utility>

namespace driftlane::io {

/// Raised only when an older reader would misread a file; new tables and columns leave it as it is.
inline constexpr int format_version = 1;

inline constexpr std::string_view frame_column = "frame";

[[nodiscard]] std::string column_path(std::string_view table, std::string_view column);

/// Which rows of a table belong to each time frame. It has at least one frame.
using FrameRows = std::map<std::uint32_t, RowRange>;

/// No rows, if the table has no such frame.
[[nodiscard]] RowRange rows_of_frame(const FrameRows& frames, std::uint32_t number);

/// Where a time frame lies in a file.
struct FramePlace {
  std::uint32_t number = 0;
  /// The frame's first row in each table. In memory, indices count from there.
  std::map<std::string_view, std::size_t> first_rows;
};

template <class T>
concept RowIndex = std::same_as<T, std::uint32_t> || std::same_as<T, std::int32_t>;

class TableReader : public Hdf5Reader {
public:
  /// Refuses a newer format. A file with no attributes is taken to be of this one.
  explicit TableReader(Path path);

  template <Table T> [[nodiscard]] bool has() const { return has_table(T::name); }

  /// A whole table, of however many frames. Index columns are checked against their tables, where this file has those.
  template <Table T> [[nodiscard]] T read() const { return read<T>(*this); }

  /// The same, for a table whose indices are rows of another file.
  template <Table T> [[nodiscard]] T read(const TableReader& indexed) const {
    return read_rows<T>({0, checked_rows<T>()}, [&](std::string_view table) { return indexed.index_range(table); });
  }

  /// Checks a table's shape and finds its frames, or its events, which must come in rising order.
  template <Table T> [[nodiscard]] FrameRows frames(std::string_view by = frame_column) const {
    return find_frames(T::name, by, checked_rows<T>());
  }

  /// One of those frames. Its indices must point into `targets`, and come back counted from the first of them.
  template <Table T> [[nodiscard]] T read_frame(RowRange range, RowRange targets = {}) const {
    return read_rows<T>(range, [&](std::string_view /*table*/) { return targets; });
  }

  /// The same for indices into several tables, each of whose frames is named.
  template <Table T>
  [[nodiscard]] T read_frame(RowRange range, const std::map<std::string_view, RowRange>& targets) const {
    return read_rows<T>(range, [&](std::string_view table) { return targets.at(table); });
  }

  /// The length of a table's longest column.
  [[nodiscard]] std::size_t table_rows(std::string_view table) const;

  /// Throws unless the file has this column.
  void require_column(std::string_view table, std::string_view column) const;

  /// Overwrites the conditions that the file states, in attributes or tables, and tells whether it states any.
  bool read_conditions(tpc::Conditions& conditions) const;

private:
  template <Table T> [[nodiscard]] std::size_t checked_rows() const {
    if (!has<T>()) throw FileError(path(), "has no table " + std::string(T::name));
    std::optional<std::size_t> n_rows;
    const T table;
    for_each_column(table, [&](const auto& info, const auto& /*column*/) {
      if (!info.is_optional || has_column(T::name, info.name)) n_rows = checked_rows(T::name, info.name, n_rows);
    });
    return n_rows.value_or(0);
  }

  template <Table T, class Targets> [[nodiscard]] T read_rows(RowRange range, Targets targets_in) const {
    check_readable_at_once(T::name, range);
    T table;
    for_each_column(table, [&]<class Value>(const auto& info, Column<Value>& column) {
      if (info.is_optional && !has_column(T::name, info.name)) return;
      const std::string name = column_path(T::name, info.name);
      std::vector<Value> values(range.size);
      if (info.indexed_table.empty()) {
        read_column(name, range, row_type<Value>(), values.data());
      } else if constexpr (RowIndex<Value>) {
        read_indices(name, range, info.indexed_table, targets_in(info.indexed_table), values.data());
      }
      column = std::move(values);
    });
    return table;
  }

  /// The rows that an index may name in a table, which may be in some other file.
  [[nodiscard]] RowRange index_range(std::string_view table) const;
  [[nodiscard]] std::size_t checked_rows(std::string_view table, std::string_view column,
                                         std::optional<std::size_t> expected) const;
  void check_readable_at_once(std::string_view table, RowRange range) const;
  template <class Index>
  void read_indices(const std::string& column, RowRange range, std::string_view indexed_table, RowRange targets,
                    Index* indices) const;
  [[nodiscard]] FrameRows find_frames(std::string_view table, std::string_view by, std::size_t n_rows) const;
};

class TableWriter : public Hdf5Writer {
public:
  /// Records the format's and the program's version.
  explicit TableWriter(const Path& path);

  /// Writes a table that has no frames. Optional columns that are empty are left out.
  template <Table T> void write(const T& table) {
    FramePlace whole;
    write_part(table, whole);
  }

  /// Adds a frame to a table, and notes in `place` where it went. So tables come before those that index them.
  template <Table T> void write_frame(const T& table, FramePlace& place) {
    write_part(table, place);
    append_frame_number(T::name, place.number, table.size());
  }

  void write_conditions(const tpc::Conditions& conditions);

  /// A table without rows gets all of its columns.
  void commit() override;

  /// `write_frame` without a column for the frame.
  template <Table T> void write_part(const T& table, FramePlace& place) {
    check_shape(table);
    std::size_t& n_rows = n_rows_[T::name];
    place.first_rows[T::name] = std::exchange(n_rows, n_rows + table.size());
    for_each_column(table, [&]<class Value>(const auto& info, const Column<Value>& column) {
      if (column.size() != table.size()) return;
      const std::string name = column_path(T::name, info.name);
      if (info.is_optional && column.empty()) { // An empty part cannot tell whether the table has this column.
        const bool is_index = !info.indexed_table.empty();
        undecided_[name] = {T::name,
                            {row_type<Value>().kind, is_index ? 8 : row_type<Value>().bytes, row_type<Value>().width}};
      } else if (info.indexed_table.empty()) {
        append(name, row_type<Value>(), column.data(), column.size());
      } else if constexpr (RowIndex<Value>) {
        append_indices<Value>(name, column, place.first_rows[info.indexed_table]);
      }
    });
  }

private:
  template <class Index>
  void append_indices(const std::string& column, std::span<const Index> indices, std::size_t first_row);
  void append_frame_number(std::string_view table, std::uint32_t number, std::size_t n_rows);

  std::map<std::string_view, std::size_t> n_rows_;
  std::map<std::string, std::pair<std::string_view, RowType>> undecided_; // By column: its table and type.
};

} // namespace driftlane::io
