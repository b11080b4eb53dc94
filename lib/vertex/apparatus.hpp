#pragma once

#include "tpc/track/maps.hpp"
#include "tpc/track/model_tables.hpp"
#include "track/propagator.hpp"

#include <driftlane/v0.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

using Carrier = Propagator<tracking::CylinderMap>;

/// Keeps the field map and the matter between tracks and their vertices in a back end's memory, for one call.
class Apparatus {
public:
  /// With no conditions there is neither.
  Apparatus(Executor& executor, const std::optional<tpc::Conditions>& conditions, bool has_matter = true) {
    if (!conditions) return;
    const tpc::Detector detector = conditions->detector.value_or(tpc::Detector{});
    const CylinderNodes field = field_nodes(conditions->field_map);
    const std::vector<Cylinder> cylinders = cylinders_of(detector);
    carrier_ = {{.radiation_length = detector.gas_radiation_length_cm,
                 .least_loss = detector.gas_energy_loss,
                 .cylinders = executor.condition(cylinders),
                 .n_cylinders = static_cast<int>(cylinders.size())},
                {field.grid, executor.condition(field.values)},
                has_matter};
  }

  [[nodiscard]] const Carrier& carrier() const { return carrier_; }

private:
  Carrier carrier_{};
};

/// Tracks that know their collision are of a known detector if they come with conditions, or have Run 3's times.
inline std::optional<tpc::Conditions> conditions_of(const Tracks& tracks, const std::optional<tpc::Conditions>& given) {
  return given || tracks.latest_ns.empty() ? given : tpc::Conditions{};
}

inline bool wants(Refit refit, const std::optional<tpc::Conditions>& conditions) {
  return refit == Refit::always || (refit == Refit::automatic && conditions);
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
