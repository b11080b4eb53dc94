#pragma once

#include "io/format.hpp"
#include "io/indices.hpp"

#include <optional>

namespace driftlane::io {

/// Raised only when an older reader would misread a file; new tables and columns leave it as it is.
inline constexpr int format_version = 1;

/// Which rows of a table belong to each time frame. It has at least one frame.
using FrameRows = std::map<std::uint32_t, RowRange>;

/// No rows, if the table has no such frame.
[[nodiscard]] RowRange rows_of_frame(const FrameRows& frames, std::uint32_t number);

/// Some columns of a table.
struct Choice {
  std::string table;
  std::vector<std::string> columns;
};

/// The tables of a file in any format, with their frames and indices. Every failure is a `FileError`.
class TableReader {
public:
  /// Refuses a newer format. A file with no attributes is taken to be of this one.
  explicit TableReader(std::shared_ptr<const Source> source);
  /// Of an HDF5 file.
  explicit TableReader(const Path& path);

  [[nodiscard]] const Path& path() const { return source_->files.front(); }
  [[nodiscard]] const std::vector<Path>& files() const { return source_->files; }

  [[nodiscard]] const Attributes& attributes() const { return source_->attributes; }
  // Each throws for an attribute of another kind.
  [[nodiscard]] std::optional<double> number(std::string_view attribute) const;
  [[nodiscard]] std::vector<float> numbers(std::string_view attribute) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view attribute) const;

  [[nodiscard]] std::vector<std::string> tables() const;
  /// Those that hold numbers. `cov_0` to `cov_14` count as the one column `cov`.
  [[nodiscard]] std::vector<std::string> columns(std::string_view table) const;
  [[nodiscard]] bool has_table(std::string_view table) const { return find(table) != nullptr; }
  [[nodiscard]] bool has_column(std::string_view table, std::string_view column) const;
  template <Table T> [[nodiscard]] bool has() const { return has_table(T::name); }
  void require_column(std::string_view table, std::string_view column) const;

  /// Takes the table of the user's own that has all the columns of `wanted` to be that table, and tells if there is
  /// one.
  bool recognise(const DeclaredTable& wanted);

  /// `names` are such as "v0s" or "tracks/dedx". With none, it is all that the file has.
  [[nodiscard]] std::vector<Choice> choose(const std::vector<std::string>& names = {}) const;

  /// "table/column" for each that such a choice of whole tables leaves out, because it does not hold numbers.
  [[nodiscard]] std::vector<std::string> left_out(const std::vector<std::string>& names = {}) const;

  [[nodiscard]] std::size_t rows(std::string_view table, std::string_view column) const;
  /// The length that its declared columns agree on; for a table of the user's own, that of the longest.
  [[nodiscard]] std::size_t table_rows(std::string_view table) const;
  /// Finds a table's frames, or its events, which must come in rising order.
  [[nodiscard]] const FrameRows& frames(std::string_view table, std::string_view by = frame_column) const;
  /// A frame's rows, or with none, all. A table with no frames is frame 0, but conditions and `particles` are of all.
  [[nodiscard]] RowRange rows_of(std::string_view table, std::optional<std::uint32_t> frame) const;
  /// The same for each table that `table` has indices into, as far as this file tells.
  [[nodiscard]] RowPlaces targets_of(std::string_view table, std::optional<std::uint32_t> frame) const;

  /// As it is stored.
  [[nodiscard]] AnyColumn read(std::string_view table, std::string_view column, RowRange range) const;
  /// Likewise, but indices into `targets` are checked, and come back counted from their first row.
  [[nodiscard]] AnyTable read(const Choice& choice, RowRange range, const RowPlaces& targets = {}) const;
  /// The same in the declared types, as a stage takes it.
  [[nodiscard]] AnyTable read(const DeclaredTable& table, RowRange range, const RowPlaces& targets = {}) const;

  template <class T>
  [[nodiscard]] Column<T> read(std::string_view table, std::string_view column, RowRange range) const {
    return blaming(path(), [&] { return read(table, column, range).as<T>(column_path(table, column), range.first); });
  }

  /// A whole table, or one frame.
  template <Table T> [[nodiscard]] T read(std::optional<std::uint32_t> frame = std::nullopt) const {
    return typed<T>(read(declared<T>(), rows_of(T::name, frame), targets_of(T::name, frame)));
  }

private:
  struct Entry {
    std::string name;
    const Source::Listing* stored;
    std::map<std::string, std::vector<std::string>, std::less<>> parts; ///< Of the columns that are stored in several.
    std::vector<std::string> columns;
  };

  [[nodiscard]] const Entry* find(std::string_view table) const;
  [[nodiscard]] const Entry& entry(std::string_view table) const;
  [[nodiscard]] FrameRows find_frames(std::string_view table, std::string_view by) const;
  void check_length(std::string_view table, std::string_view column, std::size_t n_rows) const;

  std::shared_ptr<const Source> source_;
  std::vector<Entry> entries_;
  mutable std::map<std::string, FrameRows> frames_; // By "table/column".
};

} // namespace driftlane::io
