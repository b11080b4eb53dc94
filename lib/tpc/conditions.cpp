// Whether the conditions state a field, and whether their values can be meant.

#include <driftlane/tpc/tracks.hpp>

#include <cmath>

namespace driftlane::tpc {
namespace {

constexpr float fastest_drift = 2; // cm per time bin. TPCs have 0.3 to 0.7, and 2.5 to 8 cm per microsecond.

template <class... Parts> std::string joined(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

void check_field(float bz_tesla, const Conditions& conditions, std::string_view name) {
  const bool is_beyond_any = std::abs(bz_tesla) >= strongest_field;
  if (!is_beyond_any && (conditions.detector || !(std::abs(bz_tesla) > strongest_in_alice))) return;
  throw SettingError(joined(name, " is ", bz_tesla, ", which is a mistake of units: ", bz_tesla, " kilogauss are ",
                            bz_tesla / 10, " tesla", is_beyond_any ? "" : ". If it is meant, state the detector too"));
}

void check_same(std::string_view name, float made_with, float stated) {
  constexpr float rounding = 1e-5F;
  if (!is_stated(made_with) || std::abs(made_with - stated) <= rounding) return;
  throw SettingError(joined("the tracks were made with ", name, " = ", made_with, ", but the conditions have ", stated,
                            "; pass the tracks' own conditions, or redo the tracks"));
}

} // namespace

float FieldMap::at_centre() const {
  check_shape(*this);
  const auto distance = [&](std::size_t node) { return std::hypot(r[node], z[node]); };
  std::size_t nearest = 0;
  for (std::size_t node = 1; node < size(); ++node) nearest = distance(node) < distance(nearest) ? node : nearest;
  return size() > 0 ? b_z[nearest] : unstated;
}

bool FieldMap::agrees_with(float bz_tesla) const {
  // The nearest node may lie well off the centre.
  constexpr float share = 0.1F, weakest = 0.01F;
  return !(std::abs(at_centre() - bz_tesla) > share * std::abs(bz_tesla) + weakest);
}

void check_conditions(const Conditions& conditions) {
  check_settings(conditions);
  check_field(conditions.bz_tesla, conditions, "tpc.bz_tesla");
  if (const float drift = conditions.drift_cm_per_bin; drift > fastest_drift) {
    throw SettingError(joined("tpc.drift_cm_per_bin is ", drift, ", which is a mistake of units: ", drift,
                              " cm per microsecond are ", drift * microseconds_per_bin, " cm per time bin in ALICE"));
  }
}

float field_of(const Conditions& conditions) {
  const FieldMap& map = conditions.field_map;
  if (is_stated(conditions.bz_tesla)) {
    if (map.agrees_with(conditions.bz_tesla)) return conditions.bz_tesla;
    throw SettingError(joined("tpc.bz_tesla is ", conditions.bz_tesla, ", but the field map has ", map.at_centre(),
                              " T at its centre; leave one of them out"));
  }
  const float at_centre = map.at_centre();
  if (!is_stated(at_centre))
    throw SettingError("the conditions state no field; give them bz_tesla, with its sign along +z, or a field map");
  check_field(at_centre, conditions, "field_map/b_z");
  return at_centre;
}

void check_made_with(const Tracks& tracks, const Conditions& conditions) {
  const float bz_tesla = field_of(conditions);
  if (!tracks.made_with) return;
  check_same("bz_tesla", tracks.made_with->bz_tesla, bz_tesla);
  if (!tracks.event.empty()) return;
  check_same("drift_cm_per_bin", tracks.made_with->drift_cm_per_bin, conditions.drift_cm_per_bin);
  check_same("time_offset", tracks.made_with->time_offset, conditions.time_offset);
}

} // namespace driftlane::tpc
