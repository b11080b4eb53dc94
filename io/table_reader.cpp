#include "io/table_reader.hpp"

#include "io/conditions.hpp"
#include "io/hdf5.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace driftlane::io {
namespace {

bool contains(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// Those that have several numbers in a row, which a flat table holds as NAME_0, NAME_1 and so on.
constexpr std::array<std::string_view, 2> wide_columns{"cov", "entries"};

std::vector<std::string> parts_of(std::string_view column, const std::vector<std::string>& columns) {
  std::vector<std::string> parts;
  for (std::string part; contains(columns, part = fmt::format("{}_{}", column, parts.size()));) parts.push_back(part);
  return parts;
}

AnyColumn side_by_side(const std::vector<AnyColumn>& parts, std::string_view label) {
  // pandas turns a column of whole numbers into integers.
  const bool are_alike = std::ranges::all_of(parts, [&](const auto& part) { return part.type() == parts[0].type(); });
  const RowType number = are_alike ? RowType{parts[0].type().kind, parts[0].type().bytes} : row_type<double>();
  return AnyColumn::filled({number.kind, number.bytes, {parts.size()}}, parts[0].size(), [&](std::byte* rows) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const AnyColumn part = parts[i].converted(number, label);
      const std::byte* const from = part.bytes().data();
      for (std::size_t row = 0; row < part.size(); ++row)
        std::copy_n(from + row * number.bytes, number.bytes, rows + (row * parts.size() + i) * number.bytes);
    }
  });
}

} // namespace

RowRange rows_of_frame(const FrameRows& frames, std::uint32_t number) {
  const auto found = frames.find(number);
  return found == frames.end() ? RowRange{} : found->second;
}

TableReader::TableReader(const Path& path) : TableReader(open_hdf5(path)) {}

TableReader::TableReader(std::shared_ptr<const Source> source) : source_(std::move(source)) {
  if (const double stated = number("format_version").value_or(format_version); stated > format_version) {
    throw FileError(path(), fmt::format("its format version is {}, and this driftlane reads up to {}; use a newer one",
                                        stated, format_version));
  }
  for (const Source::Listing& stored : source_->tables) {
    Entry& table = entries_.emplace_back(Entry{stored.table, &stored, {}, stored.columns});
    for (const std::string_view wide : wide_columns) {
      const std::vector<std::string> parts = parts_of(wide, stored.columns);
      if (parts.empty() || contains(stored.columns, wide)) continue;
      std::erase_if(table.columns, [&](const std::string& column) { return contains(parts, column); });
      table.columns.emplace_back(wide);
      table.parts.emplace(wide, parts);
    }
  }
}

std::optional<double> TableReader::number(std::string_view attribute) const {
  const auto found = attributes().find(attribute);
  if (found == attributes().end()) return std::nullopt;
  return std::visit(
      [&]<class T>(const T& value) -> double {
        if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(value);
        throw FileError(path(), fmt::format("the attribute {} is not a single number", attribute));
      },
      found->second);
}

std::vector<float> TableReader::numbers(std::string_view attribute) const {
  const auto found = attributes().find(attribute);
  if (found == attributes().end()) return {};
  if (const auto* const values = std::get_if<std::vector<double>>(&found->second))
    return {values->begin(), values->end()};
  throw FileError(path(), fmt::format("the attribute {} is not an array of numbers", attribute));
}

std::optional<std::string> TableReader::text(std::string_view attribute) const {
  const auto found = attributes().find(attribute);
  if (found == attributes().end()) return std::nullopt;
  if (const auto* const text = std::get_if<std::string>(&found->second)) return *text;
  throw FileError(path(), fmt::format("the attribute {} is not a text", attribute));
}

const TableReader::Entry* TableReader::find(std::string_view table) const {
  const auto found = std::ranges::find(entries_, table, &Entry::name);
  return found == entries_.end() ? nullptr : &*found;
}

const TableReader::Entry& TableReader::entry(std::string_view table) const {
  if (const Entry* const found = find(table)) return *found;
  throw FileError(path(), fmt::format("has no table {}, only {}", table,
                                      entries_.empty() ? "none" : fmt::to_string(fmt::join(tables(), ", "))));
}

std::vector<std::string> TableReader::tables() const {
  std::vector<std::string> names(entries_.size());
  std::ranges::transform(entries_, names.begin(), &Entry::name);
  return names;
}

std::vector<std::string> TableReader::columns(std::string_view table) const { return entry(table).columns; }

std::vector<std::string> TableReader::left_out(const std::vector<std::string>& names) const {
  std::vector<std::string> paths;
  for (const Entry& table : entries_) {
    if (!names.empty() && !contains(names, table.name)) continue;
    for (const std::string& column : table.stored->others) paths.push_back(column_path(table.name, column));
  }
  return paths;
}

bool TableReader::has_column(std::string_view table, std::string_view column) const {
  return has_table(table) && contains(entry(table).columns, column);
}

void TableReader::require_column(std::string_view table, std::string_view column) const {
  if (contains(entry(table).columns, column)) return;
  throw FileError(path(), contains(entry(table).stored->others, column)
                              ? fmt::format("{}/{} does not hold numbers", table, column)
                              : fmt::format("the column {}/{} is missing", table, column));
}

bool TableReader::recognise(const DeclaredTable& wanted) {
  if (has_table(wanted.name)) return true;
  Entry* match = nullptr;
  for (Entry& table : entries_) {
    const auto is_there = [&](const DeclaredColumn& column) {
      return column.is_optional || contains(table.columns, column.name);
    };
    if (catalogue().contains(table.name) || !std::ranges::all_of(wanted.columns, is_there)) continue;
    if (match != nullptr) {
      throw FileError(path(), fmt::format("both {} and {} have the columns of {}; give one of them that name",
                                          match->name, table.name, wanted.name));
    }
    match = &table;
  }
  if (match != nullptr) match->name = wanted.name;
  return match != nullptr;
}

std::vector<Choice> TableReader::choose(const std::vector<std::string>& names) const {
  std::vector<Choice> choices;
  for (const std::string& name : names.empty() ? tables() : names) {
    const std::size_t slash = name.find('/');
    const Entry& table = entry(name.substr(0, slash));
    const auto wanted = slash == std::string::npos ? table.columns : std::vector{name.substr(slash + 1)};
    if (wanted.empty()) continue;
    if (std::ranges::count(choices, table.name, &Choice::table) == 0) choices.push_back({table.name});
    std::vector<std::string>& chosen = std::ranges::find(choices, table.name, &Choice::table)->columns;
    for (const std::string& column : wanted) {
      require_column(table.name, column);
      if (!contains(chosen, column)) chosen.push_back(column);
    }
  }
  return choices;
}

std::size_t TableReader::rows(std::string_view table, std::string_view column) const {
  require_column(table, column);
  const Entry& found = entry(table);
  const auto parts = found.parts.find(column);
  if (parts == found.parts.end()) return source_->rows(found.stored->table, column);
  std::size_t shortest = std::numeric_limits<std::size_t>::max();
  for (const std::string& part : parts->second) shortest = std::min(shortest, source_->rows(found.stored->table, part));
  return shortest;
}

void TableReader::check_length(std::string_view table, std::string_view column, std::size_t n_rows) const {
  if (const std::size_t own = rows(table, column); own != n_rows)
    throw FileError(path(), fmt::format("{}/{} has {} rows, but the table has {}", table, column, own, n_rows));
}

std::size_t TableReader::table_rows(std::string_view table) const {
  std::optional<std::size_t> agreed;
  if (const auto known = catalogue().find(table); known != catalogue().end()) {
    for (const DeclaredColumn& column : known->second.columns) {
      if (!has_column(table, column.name)) continue;
      if (!agreed) agreed = rows(table, column.name);
      check_length(table, column.name, *agreed);
    }
  }
  if (agreed) return *agreed;
  std::size_t longest = 0;
  for (const std::string& column : entry(table).columns) longest = std::max(longest, rows(table, column));
  return longest;
}

const FrameRows& TableReader::frames(std::string_view table, std::string_view by) const {
  const std::string key = column_path(table, by);
  if (!frames_.contains(key)) frames_.emplace(key, find_frames(table, by));
  return frames_.at(key);
}

FrameRows TableReader::find_frames(std::string_view table, std::string_view by) const {
  const std::size_t n_rows = table_rows(table);
  if (n_rows == 0 || !has_column(table, by)) return {{0, {0, n_rows}}};
  check_length(table, by, n_rows);
  FrameRows frames;
  for_each_block({0, n_rows}, [&](RowRange block) {
    const auto numbers = read<std::uint32_t>(table, by, block);
    for (const auto* run = numbers.begin(); run != numbers.end();) {
      const std::uint32_t number = *run;
      const std::size_t row = block.first + (run - numbers.begin());
      if (!frames.empty() && number < frames.rbegin()->first) {
        throw FileError(path(), fmt::format("{}/{} falls from {} to {} in row {}; sort the table by {}", table, by,
                                            frames.rbegin()->first, number, row, by));
      }
      const auto* const end = std::find_if(run, numbers.end(), [&](std::uint32_t other) { return other != number; });
      frames.try_emplace(number, RowRange{row, 0}).first->second.size += end - run;
      run = end;
    }
  });
  return frames;
}

RowRange TableReader::rows_of(std::string_view table, std::optional<std::uint32_t> frame) const {
  const bool is_of_all = (is_tpc_condition(table) || table == "particles") && !has_column(table, frame_column);
  return frame && !is_of_all ? rows_of_frame(frames(table), *frame) : RowRange{0, table_rows(table)};
}

RowPlaces TableReader::targets_of(std::string_view table, std::optional<std::uint32_t> frame) const {
  RowPlaces targets;
  // Particles that are of all frames name the collisions of all.
  if (table == "particles" && !has_column(table, frame_column)) frame.reset();
  for (const std::string& name : entry(table).columns) {
    const DeclaredColumn* const column = find_declared(table, name);
    if (column == nullptr || column->indexed_table.empty()) continue;
    // Tracks name points as clusters, and `cluster_classes` has a row for each of either.
    std::vector<std::string_view> homes{column->indexed_table};
    if (column->indexed_table == "clusters" && has_column("tracks", "event")) homes.insert(homes.begin(), "points");
    if (frame && (column->indexed_table == "clusters" || column->indexed_table == "points"))
      homes.emplace_back("cluster_classes");
    const auto home = std::ranges::find_if(homes, [&](std::string_view other) { return has_table(other); });
    if (home != homes.end()) targets.emplace(column->indexed_table, rows_of(*home, frame));
  }
  return targets;
}

AnyColumn TableReader::read(std::string_view table, std::string_view column, RowRange range) const {
  require_column(table, column);
  const Entry& found = entry(table);
  const auto names = found.parts.find(column);
  if (names == found.parts.end()) return source_->read(found.stored->table, column, range);
  std::vector<AnyColumn> parts;
  for (const std::string& name : names->second) parts.push_back(source_->read(found.stored->table, name, range));
  return blaming(path(), [&] { return side_by_side(parts, column_path(table, column)); });
}

AnyTable TableReader::read(const Choice& choice, RowRange range, const RowPlaces& targets) const {
  AnyTable table{choice.table};
  const std::size_t n_rows = table_rows(choice.table);
  for (const std::string& column : choice.columns) {
    check_length(choice.table, column, n_rows);
    table.set(column, read(choice.table, column, range));
  }
  return targets.empty() ? table : blaming(path(), [&] { return with_local_indices(table, targets, range.first); });
}

AnyTable TableReader::read(const DeclaredTable& table, RowRange range, const RowPlaces& targets) const {
  if (range.size > max_rows) {
    throw FileError(
        path(), fmt::format("{} has {} rows in one frame, which takes at most {}", table.name, range.size, max_rows));
  }
  AnyTable result{std::string(table.name)};
  // One at a time, since a file's types may be far wider.
  for (const DeclaredColumn& column : table.columns) {
    const bool is_stored =
        has_column(table.name, column.name) || contains(entry(table.name).stored->others, column.name);
    if (column.is_optional && !is_stored) continue;
    const Choice alone{result.name, {std::string(column.name)}};
    const AnyColumn stored = read(alone, range, targets).columns.front().second;
    result.set(column.name, blaming(path(), [&] {
                 return stored.converted(column.type, column_path(table.name, column.name), range.first);
               }));
  }
  return result;
}

} // namespace driftlane::io
