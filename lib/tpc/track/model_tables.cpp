#include "tpc/track/model_tables.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>

namespace driftlane::lib {
namespace {

constexpr float weakest_field = 1e-3F; // Tesla. It bends a track of 0.3 GeV/c by 0.3 mm over 1.5 m.
constexpr float longest_usual_pad = 2; // cm

} // namespace

std::vector<Cylinder> cylinders_of(const tpc::Detector& detector) {
  const tpc::DetectorMaterial material = material_of(detector);
  std::vector<Cylinder> cylinders(material.size());
  for (std::size_t i = 0; i < material.size(); ++i)
    cylinders[i] = {material.radius[i], material.thickness[i], material.energy_loss[i]};
  return cylinders;
}

ModelTables::ModelTables(const tpc::Conditions& conditions)
    : detector(conditions.detector ? *conditions.detector : tpc::Detector{}), bz_tesla(field_of(conditions)) {
  if (std::abs(bz_tesla) < weakest_field) bz_tesla = 0;
  check_detector(detector);
  const double sector_angle = 2 * std::numbers::pi / detector.sectors_per_side;
  tan_half_sector = static_cast<float>(std::tan(sector_angle / 2));
  for (int sector = 0; sector < detector.sectors_per_side; ++sector) {
    const double phi = detector.first_sector_phi + (sector + 0.5) * sector_angle;
    frames.push_back({static_cast<float>(std::cos(phi)), static_cast<float>(std::sin(phi))});
  }
  lay_out_rows();
  cylinders = cylinders_of(detector);
  map_dead_pads(conditions.dead_pads);
}

void ModelTables::lay_out_rows() {
  const tpc::DetectorRows& given = detector.rows;
  const std::size_t n = given.size();
  least_pitch = given.radius[n - 1];
  for (std::size_t row = 0; row < n; ++row) {
    const float radius = given.radius[row];
    const float inner = row > 0 ? given.radius[row - 1] : 2 * radius - given.radius[1];
    const float outer = row + 1 < n ? given.radius[row + 1] : 2 * radius - inner;
    const float pitch = std::min(radius - inner, outer - radius);
    const float pad_length = given.pad_length.empty() ? std::min(pitch, longest_usual_pad) : given.pad_length[row];
    const float half_width = given.n_pads.empty() ? radius * tan_half_sector - detector.blind_edge_cm
                                                  : given.pad_width[row] * static_cast<float>(given.n_pads[row]) / 2;
    rows.push_back({radius, pad_length, pitch, std::max(half_width, 0.01F), inner, outer});
    if (!given.n_pads.empty())
      pad_rows.push_back({static_cast<float>(given.n_pads[row] - 1) / 2, given.pad_width[row], radius});
    least_pitch = std::min(least_pitch, pitch);
  }

  marks_per_cm = (n_marks - 1) / given.radius[n - 1];
  row_at_mark.resize(n_marks);
  for (std::size_t mark = 0, row = 0; mark < row_at_mark.size(); ++mark) {
    const float radius = (static_cast<float>(mark) + 0.5F) / marks_per_cm;
    while (row + 1 < n && 2 * radius > given.radius[row] + given.radius[row + 1]) ++row;
    row_at_mark[mark] = static_cast<std::uint16_t>(row);
  }
}

// A part is dead if the pad at its middle is.
void ModelTables::map_dead_pads(const tpc::DeadPads& dead) {
  check_shape(dead);
  if (dead.size() == 0) return;
  const auto& n_pads = detector.rows.n_pads;
  if (!dead.pad.empty() && n_pads.empty())
    throw InputError("dead_pads names single pads, but the detector's rows state none");
  const std::size_t n_sectors = frames.size();
  dead_parts.resize(2 * n_sectors * rows.size());
  for (std::size_t i = 0; i < dead.size(); ++i) {
    const std::size_t sector = dead.sector[i], row = dead.row[i];
    if (sector >= 2 * n_sectors || row >= rows.size() || (!dead.pad.empty() && dead.pad[i] >= n_pads[row])) {
      throw InputError("dead_pads row " + std::to_string(i) + " names a sector, row or pad that the detector lacks");
    }
    for (int part = 0; part < parts_per_row; ++part) {
      const int along_pads = sector < n_sectors ? part : parts_per_row - 1 - part; // Side C counts its pads along -y.
      if (dead.pad.empty() || dead.pad[i] == (2 * along_pads + 1) * n_pads[row] / (2 * parts_per_row))
        dead_parts[sector * rows.size() + row] |= static_cast<int>(1U << part);
    }
  }
}

} // namespace driftlane::lib
