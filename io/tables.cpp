#include "io/tables.hpp"

#include <driftlane/driftlane.hpp>

#include <fmt/format.h>

namespace driftlane::io {
namespace {

/// What a signed index holds if it points nowhere.
constexpr int no_row = -1;

/// Indices count the rows of a whole file, which may hold many frames.
template <class Index> using WideIndex = std::conditional_t<std::is_signed_v<Index>, std::int64_t, std::uint64_t>;

} // namespace

std::string column_path(std::string_view table, std::string_view column) { return fmt::format("{}/{}", table, column); }

RowRange rows_of_frame(const FrameRows& frames, std::uint32_t number) {
  const auto found = frames.find(number);
  return found == frames.end() ? RowRange{} : found->second;
}

TableReader::TableReader(Path path) : Hdf5Reader(std::move(path)) {
  if (const double stated = number("format_version").value_or(format_version); stated > format_version) {
    throw FileError(this->path(),
                    fmt::format("its format version is {}, and this driftlane reads up to {}; use a newer one", stated,
                                format_version));
  }
  constexpr std::string_view advice =
      "a table must be a group with a dataset for each column, as driftlane.write makes";
  for (const std::string_view table :
       {tpc::Digits::name, tpc::Clusters::name, tpc::Points::name, Tracks::name, Collisions::name, V0s::name,
        pixel::Digis::name, std::string_view("input_digis")}) {
    if (has_dataset(table)) throw FileError(this->path(), fmt::format("{} is a single dataset; {}", table, advice));
    if (has_column(table, "block0_values") || has_column(table, "table"))
      throw FileError(this->path(), fmt::format("{} is in the layout of pandas' to_hdf; {}", table, advice));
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

RowRange TableReader::index_range(std::string_view table) const {
  return {0, has_table(table) ? table_rows(table) : max_rows};
}

std::size_t TableReader::checked_rows(std::string_view table, std::string_view column,
                                      std::optional<std::size_t> expected) const {
  require_column(table, column);
  const std::string name = column_path(table, column);
  const std::size_t n_rows = rows(name);
  if (expected && n_rows != *expected) {
    throw FileError(path(), fmt::format("{} has {} rows, but the table has {}", name, n_rows, *expected));
  }
  return n_rows;
}

void TableReader::check_readable_at_once(std::string_view table, RowRange range) const {
  if (range.size <= max_rows) return;
  throw FileError(path(),
                  fmt::format("{} has {} rows in one frame, which takes at most {}", table, range.size, max_rows));
}

template <class Index>
void TableReader::read_indices(const std::string& column, RowRange range, std::string_view indexed_table,
                               RowRange targets, Index* indices) const {
  // As `TableWriter` stores them, so that its files need no conversion.
  std::vector<WideIndex<Index>> stored;
  for_each_block(range, [&](RowRange block) {
    stored.resize(block.size);
    read_column(column, block, row_type<WideIndex<Index>>(), stored.data());
    for (std::size_t row = block.first; const auto index : stored) {
      const bool is_none = std::cmp_equal(index, no_row);
      if (!is_none && (std::cmp_less(index, targets.first) || std::cmp_greater_equal(index, targets.end()))) {
        throw FileError(path(), fmt::format("{} is {} in row {}, out of range for the {} rows of {}{}", column, index,
                                            row, targets.size, indexed_table,
                                            targets.first > 0 ? fmt::format(" from {} on", targets.first) : ""));
      }
      indices[row++ - range.first] = static_cast<Index>(is_none ? index : index - targets.first);
    }
  });
}

template void TableReader::read_indices(const std::string&, RowRange, std::string_view, RowRange, std::int32_t*) const;
template void TableReader::read_indices(const std::string&, RowRange, std::string_view, RowRange, std::uint32_t*) const;

FrameRows TableReader::find_frames(std::string_view table, std::string_view by, std::size_t n_rows) const {
  if (n_rows == 0 || !has_column(table, by)) return {{0, {0, n_rows}}};
  const std::string column = column_path(table, by);
  FrameRows frames;
  std::vector<std::uint32_t> numbers;
  for_each_block({0, checked_rows(table, by, n_rows)}, [&](RowRange block) {
    numbers.resize(block.size);
    read_column(column, block, row_type<std::uint32_t>(), numbers.data());
    for (auto run = numbers.begin(); run != numbers.end();) {
      const std::uint32_t number = *run;
      const std::size_t row = block.first + (run - numbers.begin());
      if (!frames.empty() && number < frames.rbegin()->first) {
        throw FileError(path(), fmt::format("{} falls from {} to {} in row {}; sort the table by {}", column,
                                            frames.rbegin()->first, number, row, by));
      }
      const auto end = std::find_if(run, numbers.end(), [&](std::uint32_t other) { return other != number; });
      frames.try_emplace(number, RowRange{row, 0}).first->second.size += end - run;
      run = end;
    }
  });
  return frames;
}

TableWriter::TableWriter(const Path& path) : Hdf5Writer(path) {
  set_attribute("format_version", format_version);
  set_attribute("program_version", version());
}

void TableWriter::commit() {
  for (const auto& [column, of] : undecided_) {
    if (n_rows_[of.first] == 0) append(column, of.second, nullptr, 0);
  }
  Hdf5Writer::commit();
}

template <class Index>
void TableWriter::append_indices(const std::string& column, std::span<const Index> indices, std::size_t first_row) {
  constexpr RowType type = row_type<WideIndex<Index>>();
  if (indices.empty()) append(column, type, nullptr, 0);
  std::vector<WideIndex<Index>> stored;
  for_each_block({0, indices.size()}, [&](RowRange block) {
    stored.resize(block.size);
    std::ranges::transform(indices.subspan(block.first, block.size), stored.begin(), [&](WideIndex<Index> index) {
      return std::cmp_equal(index, no_row) ? index : index + static_cast<WideIndex<Index>>(first_row);
    });
    append(column, type, stored.data(), stored.size());
  });
}

template void TableWriter::append_indices(const std::string&, std::span<const std::int32_t>, std::size_t);
template void TableWriter::append_indices(const std::string&, std::span<const std::uint32_t>, std::size_t);

void TableWriter::append_frame_number(std::string_view table, std::uint32_t number, std::size_t n_rows) {
  const std::string column = column_path(table, frame_column);
  constexpr RowType type = row_type<std::uint32_t>();
  if (number == 0 || n_rows == 0) {
    append(column, type, nullptr, n_rows);
    return;
  }
  std::vector<std::uint32_t> numbers;
  for_each_block({0, n_rows}, [&](RowRange block) {
    numbers.resize(block.size, number);
    append(column, type, numbers.data(), numbers.size());
  });
}

} // namespace driftlane::io
