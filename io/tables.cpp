#include "io/tables.hpp"

#include <driftlane/device.hpp>

#include <fmt/format.h>

namespace driftlane::io {

std::string column_path(std::string_view table, std::string_view column) { return fmt::format("{}/{}", table, column); }

TableReader::TableReader(Path path) : Hdf5Reader(std::move(path)) {
  if (const double stated = number("format_version").value_or(format_version); stated > format_version) {
    throw FileError(this->path(),
                    fmt::format("its format version is {}, and this driftlane reads up to {}; use a newer one", stated,
                                format_version));
  }
}

std::size_t TableReader::table_rows(std::string_view table) const {
  std::size_t longest = 0;
  for (const std::string& column : columns(table)) longest = std::max(longest, rows(column_path(table, column)));
  return longest;
}

void TableReader::require_column(std::string_view table, std::string_view column) const {
  if (!has_column(table, column)) throw FileError(path(), fmt::format("the column {}/{} is missing", table, column));
}

bool TableReader::read_conditions(tpc::Conditions& conditions) const {
  bool states_any = false;
  for_each_setting(conditions, [&]<class Value>(const auto& info, Value& value) {
    if (const auto stated = number(std::string(info.name))) {
      value = static_cast<Value>(*stated);
      states_any = true;
    }
  });
  try {
    check_settings(conditions);
  } catch (const SettingError& error) {
    throw FileError(path(), error.what());
  }
  return states_any;
}

void TableReader::refuse_index(const std::string& column, std::size_t row, std::int64_t index,
                               std::string_view indexed_table, std::size_t limit) const {
  throw FileError(path(), fmt::format("{} is {} in row {}, out of range for the {} rows of {}", column, index, row,
                                      limit, indexed_table));
}

std::size_t TableReader::checked_rows(std::string_view table, std::string_view column,
                                      std::optional<std::size_t> expected) const {
  require_column(table, column);
  const std::string name = column_path(table, column);
  const std::size_t n_rows = rows(name);
  if (n_rows > max_rows) {
    throw FileError(path(), fmt::format("{} has {} rows, and one run takes at most {}", name, n_rows, max_rows));
  }
  if (expected && n_rows != *expected) {
    throw FileError(path(), fmt::format("{} has {} rows, but the table has {}", name, n_rows, *expected));
  }
  return n_rows;
}

void TableReader::check_single_frame(std::string_view table) const {
  if (!has_column(table, "frame")) return;
  std::vector<std::uint32_t> frames(checked_rows(table, "frame", std::nullopt));
  read_column(column_path(table, "frame"), row_type<std::uint32_t>(), frames.data());
  const auto other = std::ranges::find_if(frames, [](std::uint32_t frame) { return frame != 0; });
  if (other != frames.end()) {
    throw FileError(path(), fmt::format("{}/frame is {} in row {}, but this version reads only frame 0; "
                                        "put each frame in a file of its own",
                                        table, *other, other - frames.begin()));
  }
}

TableWriter::TableWriter(const Path& path) : Hdf5Writer(path) {
  set_attribute("format_version", format_version);
  set_attribute("program_version", version());
}

void TableWriter::write_conditions(const tpc::Conditions& conditions) {
  for_each_setting(conditions,
                   [&](const auto& info, auto value) { this->set_attribute(std::string(info.name), value); });
}

} // namespace driftlane::io
