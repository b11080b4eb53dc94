#pragma once

// For tests that work with files.

#include "io/tables.hpp"
#include "support/devices.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

namespace driftlane::test {

using Catch::Matchers::ContainsSubstring;
using io::Path;

/// A fresh folder, removed with all that is in it.
class ScratchFolder {
public:
  ScratchFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "driftlane-XXXXXX";
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    path_ = pattern;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path operator/(const Path& name) const { return path_ / name; }

  [[nodiscard]] std::set<std::string> names() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) names.insert(entry.path().filename());
    return names;
  }

private:
  Path path_;
};

inline std::string read_text(const Path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

inline void write_text(const Path& path, std::string_view text) { std::ofstream(path) << text; }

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
