#pragma once

#include <driftlane/table.hpp>

#include <cstdint>

namespace driftlane::tpc {

/// Space points of triggered events, in any order, from the TPC that `Conditions::detector` states. Lengths are in cm,
/// with the beam along z and the central electrode at z = 0.
struct Points {
  Column<std::uint32_t> event; ///< Any numbers.
  Column<float> x, y, z;
  Column<std::uint16_t> row; ///< By default the nearest. With it, a point may lie further from its row.
  Column<std::int8_t> side;  ///< +1 or -1: the end that it drifted to. By default the sign of z.
  Column<float> charge;      ///< In any unit; for `dedx`.
  Column<float> sigma_y;     ///< Along the row. Give both errors or neither.
  Column<float> sigma_z;

  [[nodiscard]] std::size_t size() const { return event.size(); }
  static constexpr std::string_view name = "points";
  static constexpr auto columns() {
    using T = Points;
    return std::tuple{ColumnInfo{"event", &T::event},
                      ColumnInfo{"x", &T::x},
                      ColumnInfo{"y", &T::y},
                      ColumnInfo{"z", &T::z},
                      ColumnInfo{"row", &T::row}.optional(),
                      ColumnInfo{"side", &T::side}.optional(),
                      ColumnInfo{"charge", &T::charge}.optional(),
                      ColumnInfo{"sigma_y", &T::sigma_y}.optional(),
                      ColumnInfo{"sigma_z", &T::sigma_z}.optional()};
  }
};

} // namespace driftlane::tpc
