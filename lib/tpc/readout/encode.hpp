#pragma once

// What the encoder's two halves share: one sorts digits into streams, the other lays out pages.

#include "tpc/readout/format.hpp"

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace driftlane::lib::zs {

/// A digit within its stream, as one integer that sorts in the order of encoding.
class Sample {
public:
  Sample() = default;
  Sample(std::uint64_t time, std::uint64_t group, std::uint64_t place, std::uint64_t value)
      : bits_(time << 32 | group << 24 | place << 16 | value) {}

  [[nodiscard]] int time() const { return static_cast<int>(bits_ >> 32); }
  /// The row in the endpoint (versions 1, 2), or the FEC in the partition (3, 4).
  [[nodiscard]] int group() const { return static_cast<std::uint8_t>(bits_ >> 24); }
  /// The pad in that row, or the channel of that FEC.
  [[nodiscard]] int place() const { return static_cast<std::uint8_t>(bits_ >> 16); }
  [[nodiscard]] int value() const { return static_cast<std::uint16_t>(bits_); }

  /// Time, group and place together; it rises by one from a pad to the next.
  [[nodiscard]] std::uint64_t cell() const { return bits_ >> 16; }
  /// The heartbeat frame (HBF): the orbit, counted from the time frame's first.
  [[nodiscard]] int hbf() const { return time() * bc_per_time_bin / bc_per_orbit; }
  /// The bunch crossing in that orbit.
  [[nodiscard]] int bc() const { return time() * bc_per_time_bin % bc_per_orbit; }

  auto operator<=>(const Sample&) const = default;

private:
  std::uint64_t bits_ = 0;
};

using Samples = std::span<const Sample>;

struct Stream {
  int version;
  int cru;
  int endpoint;
  std::uint32_t first_orbit;
};

/// Appends all pages of one stream. The samples are sorted, and no two are in the same cell.
void append_pages(std::vector<std::byte>& pages, const Stream& stream, Samples samples);

} // namespace driftlane::lib::zs
