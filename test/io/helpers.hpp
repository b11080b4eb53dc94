#pragma once

// For tests that work with files.

#include "io/conditions.hpp"
#include "io/hdf5.hpp"
#include "io/scratch_folder.hpp"
#include "support/devices.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <string>

namespace driftlane::test {

using Catch::Matchers::ContainsSubstring;

template <class T> void overwrite(const Path& path, std::size_t offset, T value) {
  std::fstream file(path);
  file.seekp(static_cast<std::streamoff>(offset)).write(reinterpret_cast<const char*>(&value), sizeof value);
}

template <Table... T> void write_tables(const Path& path, const T&... tables) {
  io::TableWriter file(path);
  (file.write(tables), ...);
  file.commit();
}

/// Adds a column as another program might write it: of any type, and with no checks.
template <class T>
void put_column(io::Sink& file, const std::string& table, const std::string& column, std::vector<T> values) {
  file.append({table, {{column, Column(std::move(values))}}});
}

/// A column as it is stored, whatever its type.
inline std::vector<double> column_of(const io::TableReader& file, std::string_view table, std::string_view column) {
  const auto values = file.read<double>(table, column, {0, file.rows(table, column)});
  return {values.begin(), values.end()};
}

} // namespace driftlane::test

#define CHECK_SAME_TABLE(a, b) CHECK_THAT(driftlane::test::differences(a, b), Catch::Matchers::Equals(""))
