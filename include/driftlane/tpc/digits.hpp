#pragma once

#include <driftlane/table.hpp>

#include <cstdint>

namespace driftlane::tpc {

/// The samples of one time frame. As input they may come in any order.
struct Digits {
  Column<std::uint8_t> sector;
  Column<std::uint8_t> row; ///< In the sector, 0-151.
  Column<std::uint8_t> pad;
  Column<std::uint32_t> time; ///< Time bins from the start of the frame.
  Column<float> adc;          ///< Charge in ADC counts.

  [[nodiscard]] std::size_t size() const { return sector.size(); }
  static constexpr std::string_view name = "digits";
  static constexpr auto columns() {
    using T = Digits;
    return std::tuple{ColumnInfo{"sector", &T::sector}, ColumnInfo{"row", &T::row}, ColumnInfo{"pad", &T::pad},
                      ColumnInfo{"time", &T::time}, ColumnInfo{"adc", &T::adc}};
  }
};

} // namespace driftlane::tpc
