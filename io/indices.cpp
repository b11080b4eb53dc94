#include "io/indices.hpp"

#include <fmt/format.h>

namespace driftlane::io {
namespace {

constexpr int no_row = -1;

/// Replaces each index by `move(declaration, the rows that it may name, index, its own row)`.
template <class Move> AnyTable moved(AnyTable table, const RowPlaces& places, std::size_t first_row, const Move& move) {
  for (auto& [name, values] : table.columns) {
    const DeclaredColumn* const column = find_declared(table.name, name);
    if (column == nullptr || column->indexed_table.empty()) continue;
    const auto place = places.find(column->indexed_table);
    const RowRange* const targets = place == places.end() ? nullptr : &place->second;
    if (column->are_labels && (targets == nullptr || targets->first == 0)) continue;
    const auto move_as = [&, &values = values]<class Wide>(Wide) {
      Column<Wide> wide = values.as<Wide>(column_path(table.name, column->name), first_row);
      if (targets == nullptr) return wide;
      std::vector<Wide> indices(wide.begin(), wide.end());
      for (std::size_t row = first_row; Wide& index : indices) {
        if (std::cmp_not_equal(index, no_row)) index = move(*column, *targets, index, row);
        ++row;
      }
      return Column(std::move(indices));
    };
    const bool is_signed = (column->are_labels ? values.type() : column->type).kind == RowType::Kind::signed_integer;
    values = is_signed ? AnyColumn(move_as(std::int64_t{})) : AnyColumn(move_as(std::uint64_t{}));
  }
  return table;
}

} // namespace

AnyTable with_file_indices(AnyTable table, const RowPlaces& places) {
  return moved(std::move(table), places, 0,
               []<class Wide>(const DeclaredColumn& column, RowRange targets, Wide index, std::size_t /*row*/) {
                 const bool stays = column.are_labels && static_cast<std::size_t>(index) >= targets.size;
                 return stays ? index : index + static_cast<Wide>(targets.first);
               });
}

AnyTable with_local_indices(AnyTable table, const RowPlaces& places, std::size_t first_row) {
  const std::string name = table.name;
  return moved(std::move(table), places, first_row,
               [&]<class Wide>(const DeclaredColumn& column, RowRange targets, Wide index, std::size_t row) {
                 if (std::cmp_greater_equal(index, targets.first) && std::cmp_less(index, targets.end()))
                   return index - static_cast<Wide>(targets.first);
                 if (column.are_labels) return index;
                 throw InputError(fmt::format("{}/{} is {} in row {}, out of range for the {} rows of {}{}", name,
                                              column.name, index, row, targets.size, column.indexed_table,
                                              targets.first > 0 ? fmt::format(" from {} on", targets.first) : ""));
               });
}

} // namespace driftlane::io
