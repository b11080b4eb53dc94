#include "io/table_writer.hpp"

#include "io/hdf5.hpp"

#include <driftlane/device.hpp>

namespace driftlane::io {
namespace {

/// It shares no memory with the table.
AnyTable layout_of(AnyTable table) {
  for (auto& [name, values] : table.columns) values = AnyColumn(values.type(), 0, Column<std::byte>());
  return table;
}

} // namespace

TableWriter::TableWriter(const Path& path) : TableWriter(create_hdf5(path)) {}

TableWriter::TableWriter(std::unique_ptr<Sink> sink) : sink_(std::move(sink)) {
  set_attribute("format_version", std::int64_t{format_version});
  set_attribute("program_version", std::string(version()));
}

void TableWriter::set_attributes(const Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    if (name != "format_version" && name != "program_version") set_attribute(name, value);
  }
}

void TableWriter::append(const AnyTable& table) {
  const auto is_unfit = [](std::string_view name) {
    return name.empty() || name == "." || name.find('/') != name.npos;
  };
  if (is_unfit(table.name) || table.name == "attributes")
    throw InputError("'" + table.name + "' cannot be the name of a table");
  for (const auto& [name, values] : table.columns) {
    if (is_unfit(name)) throw InputError("'" + name + "' cannot be the name of a column");
  }
  Written& written = written_[table.name];
  // An empty part has every optional column, so it must not fix the layout.
  if (written.n_rows == 0) written.layout = layout_of(table);
  if (table.size() == 0) return;
  if (!table.is_like(written.layout))
    throw InputError("a part of " + table.name + " has other columns or types than those before it");
  sink_->append(table);
  written.n_rows += table.size();
}

void TableWriter::write(std::span<const AnyTable> tables, FramePlace& place) {
  for (const AnyTable& table : tables) place.rows[table.name] = {written_[table.name].n_rows, table.size()};
  for (const AnyTable& table : tables) {
    for_each_block({0, table.size()}, [&](RowRange rows) {
      AnyTable block = with_file_indices(table.slice(rows), place.rows);
      if (place.number) block.set(frame_column, Column(std::vector(rows.size, *place.number)));
      append(block);
    });
  }
}

void TableWriter::commit() {
  for (const auto& [name, written] : written_) {
    if (written.n_rows == 0) sink_->append(written.layout);
  }
  sink_->commit();
}

void convert(const TableReader& input, TableWriter& output, const std::vector<std::string>& names) {
  const std::vector<Choice> choices = input.choose(names);
  if (choices.empty()) throw FileError(input.path(), "has no tables");
  constexpr std::array<std::string_view, 8> most_useful{"v0s",      "pixel_tracks", "hits",  "tracks",
                                                        "clusters", "points",       "digis", "digits"};
  const auto* const main = std::ranges::find_first_of(most_useful, choices, {}, {}, &Choice::table);
  output.set_main_table(names.empty() && main != most_useful.end() ? *main : choices.front().table);
  output.set_attributes(input.attributes());
  for (const Choice& choice : choices) {
    for_each_block({0, input.table_rows(choice.table)},
                   [&](RowRange rows) { output.append(input.read(choice, rows)); });
  }
}

} // namespace driftlane::io
