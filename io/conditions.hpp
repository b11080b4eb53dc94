#pragma once

// The TPC's conditions and detector in a file: each setting is an attribute, and each table is one.

#include "io/table_writer.hpp"

#include <driftlane/tpc/conditions.hpp>

namespace driftlane::io {

/// Conditions as a file holds them.
struct StoredConditions {
  Attributes attributes;
  std::vector<AnyTable> tables;

  void write(TableWriter& file) const;
  /// The attributes, tables and "table/column"s in which the two differ.
  [[nodiscard]] std::vector<std::string> differences_from(const StoredConditions& other) const;
};

[[nodiscard]] bool is_tpc_condition(std::string_view table);

/// A field that only the map states is written as `bz_tesla` too.
[[nodiscard]] StoredConditions stored(const tpc::Conditions& conditions);

/// Overwrites the conditions that the file states, and tells whether it states any.
bool read_conditions(const TableReader& file, tpc::Conditions& conditions);

} // namespace driftlane::io
