#pragma once

// What a format of tables must give. HDF5 is here, and the Python package adds ROOT and Parquet.

#include "io/any_table.hpp"
#include "io/files.hpp"

#include <map>
#include <variant>

namespace driftlane::io {

enum class Format : std::uint8_t { unknown, hdf5, root, parquet };

/// By the name's ending, in either case.
[[nodiscard]] Format format_of(const Path& path);
/// Throws if that is unknown.
void check_ending(const Path& path);

using Attribute = std::variant<std::int64_t, float, double, std::string, std::vector<double>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// An open file. It has listed its contents when it is made.
class Source {
public:
  struct Listing {
    std::string table;
    std::vector<std::string> columns;
    std::vector<std::string> others; ///< Columns that do not hold numbers.
  };

  virtual ~Source() = default;

  [[nodiscard]] virtual std::size_t rows(std::string_view table, std::string_view column) const = 0;
  /// In the type that it is stored in.
  [[nodiscard]] virtual AnyColumn read(std::string_view table, std::string_view column, RowRange rows) const = 0;

  std::vector<Path> files; ///< The one that was named comes first.
  Attributes attributes;
  std::vector<Listing> tables;
};

/// A file that is being written. It appears under its name only on `commit`.
class Sink {
public:
  virtual ~Sink() = default;

  /// The first call for a table fixes its columns.
  virtual void append(const AnyTable& table) = 0;
  virtual void commit() = 0;

  // Both are set before the first table comes.
  Attributes attributes;
  std::string main_table; ///< For a format that has a file for each table.
};

} // namespace driftlane::io
