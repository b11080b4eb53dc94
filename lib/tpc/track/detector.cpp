#include <driftlane/tpc/detector.hpp>
#include <driftlane/tpc/geometry.hpp>

#include <algorithm>
#include <numeric>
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

/// The beam pipe, the inner tracker's seven layers, and the TPC's inner vessel and field cage: B. Abelev et al., J.
/// Phys. G 41 (2014) 087002.
DetectorMaterial alice_material(float first_radius) {
  std::vector radii{1.9F, 2.3F, 3.1F, 3.9F, 19.6F, 24.5F, 34.4F, 39.3F, 61.0F, 78.8F};
  for (float& radius : radii) radius *= first_radius / pad_rows[0].x;
  return {std::move(radii), {0.0022F, 0.0035F, 0.0035F, 0.0035F, 0.01F, 0.01F, 0.01F, 0.01F, 0.007F, 0.007F}};
}

} // namespace

DetectorMaterial material_of(const Detector& detector) {
  constexpr float loss_per_radiation_length = 0.045F; // GeV: between silicon's 0.036 and carbon's 0.075.
  check_detector(detector);
  const DetectorMaterial given =
      detector.material.size() > 0 ? detector.material : alice_material(detector.rows.radius[0]);
  std::vector<std::size_t> order(given.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return given.radius[row]; });
  std::vector<float> radii, thicknesses, losses;
  for (const std::size_t row : order) {
    radii.push_back(given.radius[row]);
    thicknesses.push_back(given.thickness[row]);
    losses.push_back(given.energy_loss.empty() ? loss_per_radiation_length * given.thickness[row]
                                               : given.energy_loss[row]);
  }
  return {std::move(radii), std::move(thicknesses), std::move(losses)};
}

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
  check_range(detector.material.energy_loss, "detector_material/energy_loss in GeV", 0, 0.1);
}

} // namespace driftlane::tpc
