#pragma once

// What `Model` looks up, worked out on the host.

#include "track/cylinder.hpp"

#include <driftlane/tpc/conditions.hpp>

#include <array>
#include <cstdint>
#include <vector>

namespace driftlane::lib {

std::vector<Cylinder> cylinders_of(const tpc::Detector& detector);

struct ModelTables {
  static constexpr int n_marks = 4096;     ///< At equal steps of radius.
  static constexpr int parts_per_row = 32; ///< In the map of dead pads: one bit each.

  /// Throws for a detector that cannot be, or a dead pad that it does not have.
  explicit ModelTables(const tpc::Conditions& conditions);

  tpc::Detector detector;
  float bz_tesla;                             ///< 0 if it is too weak to bend any track.
  std::vector<std::array<float, 6>> rows;     ///< As `Row`.
  std::vector<std::array<float, 3>> pad_rows; ///< The middle pad, the pads' width, and the radius; empty with no pads.
  std::vector<std::array<float, 2>> frames;   ///< Each sector's x axis.
  std::vector<std::uint16_t> row_at_mark;     ///< The nearest.
  std::vector<Cylinder> cylinders;            ///< As in `Medium`.
  std::vector<int> dead_parts;                ///< By side, sector and row; empty if no pad is dead.
  float marks_per_cm, tan_half_sector, least_pitch;

private:
  void lay_out_rows();
  void map_dead_pads(const tpc::DeadPads& dead);
};

} // namespace driftlane::lib
