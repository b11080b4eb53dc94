#pragma once

// The tables that the stages and the simulators declare, as values.

#include "io/any_table.hpp"

#include <map>

namespace driftlane::io {

inline constexpr std::string_view frame_column = "frame";
/// What the `event` of pixel data is an index into. No file has such a table.
inline constexpr std::string_view events_table = "events";

struct DeclaredColumn {
  std::string_view name;
  RowType type;
  bool is_optional;
  std::string_view indexed_table;
  bool are_labels;
};

struct DeclaredTable {
  std::string_view name;
  std::vector<DeclaredColumn> columns;

  /// Null if there is none.
  [[nodiscard]] const DeclaredColumn* find(std::string_view column) const;
};

template <Table T> [[nodiscard]] DeclaredTable declared() {
  DeclaredTable table{T::name};
  const T blank;
  for_each_column(blank, [&]<class Value>(const auto& info, const Column<Value>& /*column*/) {
    table.columns.push_back({info.name, row_type<Value>(), info.is_optional, info.indexed_table, info.are_labels});
  });
  return table;
}

/// Calls `visit(info, value)` for each member that a result declares, and those of structs among them in their place.
template <class T, class Visitor> void for_each_attached(const T& result, Visitor visit) {
  if constexpr (requires { T::members(); }) {
    const auto enter = [&]<class Value>(const auto& info, const Value& value) {
      if constexpr (!Table<Value> && requires { Value::members(); }) {
        for_each_attached(value, visit);
      } else {
        visit(info, value);
      }
    };
    std::apply([&](const auto&... info) { (enter(info, result.*info.member), ...); }, T::members());
  }
}

/// Which run and part of it each time frame of pages is. What the input does not tell is `unknown`.
struct TimeFrames {
  static constexpr std::uint32_t unknown = 0xFFFF'FFFF;

  Column<std::uint32_t> run, counter, first_orbit;
  Column<std::uint32_t> orbits;     ///< Up to the next frame if it `is_followed`, and else to the end of its pages.
  Column<std::uint8_t> is_followed; ///< 1 if the next frame begins where it ends.

  [[nodiscard]] std::size_t size() const { return run.size(); }
  static constexpr std::string_view name = "time_frames";
  static constexpr auto columns() {
    using T = TimeFrames;
    return std::tuple{ColumnInfo{"run", &T::run}, ColumnInfo{"counter", &T::counter},
                      ColumnInfo{"first_orbit", &T::first_orbit}, ColumnInfo{"orbits", &T::orbits},
                      ColumnInfo{"is_followed", &T::is_followed}};
  }
};

/// What each frame holds once it is spliced, in its own time bins.
struct FrameSpans {
  Column<float> since, until;                   ///< The times of its collisions.
  Column<float> recorded_since, recorded_until; ///< As in `tpc::Recording`.
  Column<std::uint32_t> orbits_before;          ///< The length of the frame that it follows, or 0.

  [[nodiscard]] std::size_t size() const { return since.size(); }
  static constexpr std::string_view name = "frame_spans";
  static constexpr auto columns() {
    using T = FrameSpans;
    return std::tuple{ColumnInfo{"since", &T::since}, ColumnInfo{"until", &T::until},
                      ColumnInfo{"recorded_since", &T::recorded_since},
                      ColumnInfo{"recorded_until", &T::recorded_until}, ColumnInfo{"orbits_before", &T::orbits_before}};
  }
};

/// Those that fit no row, or have unusable values.
struct SkippedPoints {
  Column<std::uint32_t> point;

  [[nodiscard]] std::size_t size() const { return point.size(); }
  static constexpr std::string_view name = "skipped_points";
  static constexpr auto columns() { return std::tuple{ColumnInfo{"point", &SkippedPoints::point}.rows_of("points")}; }
};

/// By name, with the columns of every struct that has this name. The conditions' tables are not among them.
[[nodiscard]] const std::map<std::string_view, DeclaredTable>& catalogue();

/// Null for a table or column that is the user's own.
[[nodiscard]] const DeclaredColumn* find_declared(std::string_view table, std::string_view column);

} // namespace driftlane::io
