#pragma once

#include <driftlane/table.hpp>

#include <cstdint>

/// Monte Carlo labels. A label is any 64-bit number. As in O2, two are the same if their bits 0-57 are.
namespace driftlane::tpc {

/// Rows may come in any order; those of one digit keep theirs.
struct DigitLabels {
  Column<std::uint32_t> digit;
  Column<std::uint64_t> particle;

  [[nodiscard]] std::size_t size() const { return digit.size(); }
  static constexpr std::string_view name = "digit_labels";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"digit", &DigitLabels::digit}.rows_of("digits"),
                      ColumnInfo{"particle", &DigitLabels::particle}.labels()};
  }
};

/// By cluster, then in O2's order: the peak's labels first, then those of the cells around it.
struct ClusterLabels {
  Column<std::uint32_t> cluster;
  Column<std::uint64_t> particle;

  [[nodiscard]] std::size_t size() const { return cluster.size(); }
  static constexpr std::string_view name = "cluster_labels";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"cluster", &ClusterLabels::cluster}.rows_of("clusters"),
                      ColumnInfo{"particle", &ClusterLabels::particle}.labels()};
  }
};

} // namespace driftlane::tpc
