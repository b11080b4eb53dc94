#include <driftlane/tpc/solenoid.hpp>

namespace driftlane::tpc {

FieldMap Solenoid::map() const {
  constexpr int reach = 260, step = 10; // cm
  std::vector<float> radii, places, b_r, b_z;
  for (int z = -reach; z <= reach && drop != 0; z += step) {
    for (int r = 0; r <= reach; r += step) {
      const auto tesla = at(r, 0, z);
      radii.push_back(static_cast<float>(r));
      places.push_back(static_cast<float>(z));
      b_r.push_back(static_cast<float>(tesla[0]));
      b_z.push_back(static_cast<float>(tesla[2]));
    }
  }
  const Column<float> zeros = std::vector<float>(radii.size());
  return {std::move(radii), zeros, std::move(places), std::move(b_r), zeros, std::move(b_z)};
}

} // namespace driftlane::tpc
