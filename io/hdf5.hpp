#pragma once

// HDF5 files as groups of columns, with the element type as a value. `tables.hpp` adds the types.

#include "io/files.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace driftlane::io {

/// One row of a column in memory: `width` numbers of one kind and size.
struct RowType {
  enum class Kind : std::uint8_t { unsigned_integer, signed_integer, real };

  Kind kind;
  std::size_t bytes;
  std::size_t width = 1;
};

template <class T> constexpr RowType row_type() {
  using enum RowType::Kind;
  if constexpr (std::is_enum_v<T>) {
    return row_type<std::underlying_type_t<T>>();
  } else if constexpr (std::is_integral_v<T>) {
    return {std::is_signed_v<T> ? signed_integer : unsigned_integer, sizeof(T)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {real, sizeof(T)};
  } else {
    constexpr RowType element = row_type<typename T::value_type>();
    return {element.kind, element.bytes, std::tuple_size_v<T>};
  }
}

struct RowRange {
  std::size_t first = 0;
  std::size_t size = 0;

  [[nodiscard]] std::size_t end() const { return first + size; }
};

/// Calls `visit(block)` for consecutive parts of `rows`, each short enough to be converted in the cache.
template <class Visitor> void for_each_block(RowRange rows, Visitor visit) {
  constexpr std::size_t block_size = 1 << 18;
  for (std::size_t first = rows.first; first < rows.end(); first += block_size) {
    visit(RowRange{first, std::min(block_size, rows.end() - first)});
  }
}

/// Whether a file starts as HDF5 files do, be it whole or not.
[[nodiscard]] bool has_hdf5_signature(const Path& path);

/// At exit HDF5 would close again a file that failed to close on a full disk, and crash. A program that closes its own
/// files calls this before it uses HDF5.
void skip_hdf5_clean_up_at_exit();

/// Columns are named "table/column". Every failure is a `FileError`.
class Hdf5Reader {
public:
  explicit Hdf5Reader(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] bool has_table(std::string_view table) const;
  [[nodiscard]] bool has_dataset(std::string_view name) const; ///< At the root.
  [[nodiscard]] bool has_column(std::string_view table, std::string_view column) const;
  [[nodiscard]] std::vector<std::string> tables() const;
  [[nodiscard]] std::vector<std::string> columns(std::string_view table) const;

  [[nodiscard]] std::size_t rows(const std::string& column) const;
  /// As stored, for display: "float32", "float32 x 15".
  [[nodiscard]] std::string stored_type(const std::string& column) const;
  /// Integers must arrive exactly; reals may round, but not overflow.
  void read_column(const std::string& column, RowRange range, RowType type, void* values) const;

  /// A root attribute, if it is there.
  [[nodiscard]] std::optional<double> number(const std::string& attribute) const;
  /// One that is an array of numbers; empty if it is not there.
  [[nodiscard]] std::vector<float> numbers(const std::string& attribute) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& attribute) const;
  /// The root attributes that are single numbers or text, as names and values for display.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> attributes() const;

private:
  struct File;

  Path path_;
  std::shared_ptr<const File> file_;
};

/// The file appears under its name only on `commit`. Every failure is a `FileError`.
class Hdf5Writer {
public:
  explicit Hdf5Writer(const Path& path);
  virtual ~Hdf5Writer();

  /// Adds rows to "table/column", which is made on the first call. Null `values` stand for zeros, which take no space.
  void append(const std::string& column, RowType type, const void* values, std::size_t rows);

  template <class T>
    requires std::is_arithmetic_v<T>
  void set_attribute(const std::string& name, T value) {
    set_number(name, row_type<T>(), &value);
  }
  void set_attribute(const std::string& name, std::string_view text);

  virtual void commit();

private:
  struct File;

  void set_number(const std::string& name, RowType type, const void* value);

  PendingFile pending_;
  std::unique_ptr<File> file_;
};

} // namespace driftlane::io
