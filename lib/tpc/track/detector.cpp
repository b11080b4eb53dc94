#include <driftlane/tpc/detector.hpp>
#include <driftlane/tpc/geometry.hpp>

#include <string>
#include <vector>

namespace driftlane::tpc {
namespace {

template <class T, class Member> Column<T> of_run3_rows(Member member) {
  std::vector<T> values;
  values.reserve(pad_rows.size());
  for (const PadRow& row : pad_rows) values.push_back(static_cast<T>(row.*member));
  return values;
}

template <class T> void check_range(const Column<T>& column, const std::string& name, double low, double high) {
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (column[row] >= low && column[row] <= high) continue;
    std::ostringstream text;
    text << name << " is " << column[row] << " in row " << row << ", but must be from " << low << " to " << high;
    throw InputError(text.str());
  }
}

} // namespace

DetectorRows DetectorRows::alice_run3() {
  return {of_run3_rows<float>(&PadRow::x), of_run3_rows<float>(&PadRow::pad_length),
          of_run3_rows<float>(&PadRow::pad_width), of_run3_rows<std::uint16_t>(&PadRow::n_pads)};
}

// J. Alme et al., Nucl. Instrum. Meth. A 622 (2010) 316.
Detector Detector::alice_run1() {
  struct Region {
    int n_rows;
    float first_radius, pad_length;
  };
  std::vector<float> radii;
  for (const Region& region : {Region{63, 85.225F, 0.75F}, Region{64, 135.1F, 1.0F}, Region{32, 199.35F, 1.5F}}) {
    for (int i = 0; i < region.n_rows; ++i)
      radii.push_back(region.first_radius + static_cast<float>(i) * region.pad_length);
  }
  return {.rows = {std::move(radii)}};
}

void check_detector(const Detector& detector) {
  constexpr float least_pitch = 0.2F; // cm
  const DetectorRows& rows = detector.rows;
  check_settings(detector);
  check_shape(rows);
  check_shape(detector.material);
  if (rows.size() < DetectorRows::fewest || rows.size() > DetectorRows::most) {
    throw InputError("the detector has " + std::to_string(rows.size()) + " rows, but must have from " +
                     std::to_string(DetectorRows::fewest) + " to " + std::to_string(DetectorRows::most));
  }
  check_range(rows.radius, "the rows' radius in cm", 1, 1000);
  for (std::size_t row = 1; row < rows.size(); ++row) {
    if (rows.radius[row] - rows.radius[row - 1] >= least_pitch) continue;
    throw InputError("the rows' radii must rise by at least 0.2 cm each, and that of row " + std::to_string(row) +
                     " does not");
  }
  check_range(rows.pad_length, "detector_rows/pad_length", 0.05, 20);
  check_range(rows.pad_width, "detector_rows/pad_width", 0.01, 20);
  check_range(rows.n_pads, "detector_rows/n_pads", 1, 4000);
  if (rows.pad_width.empty() != rows.n_pads.empty())
    throw InputError("detector_rows needs both pad_width and n_pads, or neither");
  check_range(detector.material.radius, "detector_material/radius", 0, rows.radius[0]);
  check_range(detector.material.thickness, "detector_material/thickness", 0, 1);
}

} // namespace driftlane::tpc
