#pragma once

// For tests that work with files.

#include "io/scratch_folder.hpp"
#include "io/tables.hpp"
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
template <class T> void put_column(io::Hdf5Writer& file, const std::string& name, const std::vector<T>& values) {
  file.append(name, io::row_type<T>(), values.data(), values.size());
}

/// A column as it is stored, whatever its type.
inline std::vector<double> column_of(const io::Hdf5Reader& file, std::string_view table, std::string_view column) {
  const std::string name = io::column_path(table, column);
  std::vector<double> values(file.rows(name));
  file.read_column(name, {0, values.size()}, io::row_type<double>(), values.data());
  return values;
}

} // namespace driftlane::test

#define CHECK_SAME_TABLE(a, b) CHECK_THAT(driftlane::test::differences(a, b), Catch::Matchers::Equals(""))
