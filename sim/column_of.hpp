#pragma once

#include <driftlane/column.hpp>

#include <functional>
#include <vector>

namespace driftlane::sim {

/// The column of `field(row)`, as `T`, over all rows.
template <class T, class Rows, class Field> Column<T> column_of(const Rows& rows, Field field) {
  std::vector<T> values;
  values.reserve(rows.size());
  for (const auto& row : rows) values.push_back(static_cast<T>(std::invoke(field, row)));
  return values;
}

} // namespace driftlane::sim
