#pragma once

#include "io/table_reader.hpp"

#include <array>

namespace driftlane::io {

/// Where a time frame or a batch of events lies in a file.
struct FramePlace {
  std::optional<std::uint32_t> number; ///< None for data that has no frames.
  RowPlaces rows;
};

/// Writes tables to a file in any format, part by part. The file appears under its name only on `commit`.
class TableWriter {
public:
  /// Records the format's and the program's version.
  explicit TableWriter(std::unique_ptr<Sink> sink);
  /// Of an HDF5 file.
  explicit TableWriter(const Path& path);

  // These come before the tables.
  void set_attribute(const std::string& name, Attribute value) { sink_->attributes[name] = std::move(value); }
  /// All but the versions.
  void set_attributes(const Attributes& attributes);
  void set_main_table(std::string_view table) { sink_->main_table = table; }

  /// Adds rows as they are. Throws `InputError` if the table had other columns before.
  void append(const AnyTable& table);

  /// Adds a part with its frame's number, and with indices that count through the file. It notes in `place` where the
  /// rows went, so tables come with those that index them, or before.
  void write(std::span<const AnyTable> tables, FramePlace& place);

  template <Table T> void write(const T& table, FramePlace& place) { write(std::array{erased(table)}, place); }
  /// A table that has no frames.
  template <Table T> void write(const T& table) { append(with_file_indices(erased(table), {})); }

  void commit();

private:
  struct Written {
    std::size_t n_rows = 0;
    AnyTable layout; ///< With no rows.
  };

  std::unique_ptr<Sink> sink_;
  std::map<std::string, Written, std::less<>> written_;
};

/// Copies tables in little memory, with the attributes. With no `names` it takes all, and the most useful comes first.
void convert(const TableReader& input, TableWriter& output, const std::vector<std::string>& names);

} // namespace driftlane::io
