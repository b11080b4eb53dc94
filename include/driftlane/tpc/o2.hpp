#pragma once

#include <driftlane/export.hpp>
#include <driftlane/tpc/clusters.hpp>
#include <driftlane/tpc/geometry.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <vector>

/// To and from the records that O2 keeps in memory. These functions run on the calling thread.
namespace driftlane::tpc {

/// Laid out as `o2::tpc::Digit`.
struct O2Digit {
  std::int32_t time;
  float charge;
  std::uint16_t cru;
  std::uint8_t row; ///< In the sector.
  std::uint8_t pad;
};

/// Joins arrays of digits, usually one for each sector, into a table.
[[nodiscard]] DRIFTLANE_API Digits from_o2(std::span<const std::span<const O2Digit>> arrays);

/// Laid out as `o2::tpc::ClusterNative`.
struct ClusterNative {
  std::uint32_t time_and_flags; ///< 64 * time in bits 0-23, and the flags above.
  std::uint16_t pad;            ///< Times 64.
  std::uint8_t sigma_time;      ///< Times 32.
  std::uint8_t sigma_pad;       ///< Times 32.
  std::uint16_t q_max;
  std::uint16_t q_tot;
};

static_assert(sizeof(O2Digit) == 12 && sizeof(ClusterNative) == 12);

struct NativeClusters {
  std::array<std::array<std::uint32_t, n_rows>, n_sectors> counts{};
  std::vector<ClusterNative> clusters; ///< The table's rows, in order.
};

/// Throws `InputError` unless the clusters come by sector and row, and their values fit the record.
[[nodiscard]] DRIFTLANE_API NativeClusters to_o2(const Clusters& clusters);

} // namespace driftlane::tpc
