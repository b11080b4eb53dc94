#pragma once

#include "tpc/track/maps.hpp"
#include "tpc/track/model_tables.hpp"
#include "track/propagator.hpp"

#include <driftlane/v0.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

using Carrier = Propagator<tracking::CylinderMap>;

/// Keeps the field map and the matter between tracks and their vertices in a back end's memory.
class Apparatus {
public:
  /// With no conditions there is neither.
  Apparatus(Executor& executor, const std::optional<tpc::Conditions>& conditions, bool has_matter = true) {
    if (!conditions) return;
    const tpc::Detector detector = conditions->detector.value_or(tpc::Detector{});
    const CylinderNodes field = field_nodes(conditions->field_map);
    cylinders_ = executor.upload(cylinders_of(detector));
    nodes_ = executor.upload(field.values);
    carrier_ = {{.radiation_length = detector.gas_radiation_length_cm,
                 .least_loss = detector.gas_energy_loss,
                 .cylinders = cylinders_.view(),
                 .n_cylinders = cylinders_.size()},
                {field.grid, nodes_.view()},
                has_matter};
  }

  [[nodiscard]] const Carrier& carrier() const { return carrier_; }

private:
  Buffer<Cylinder> cylinders_;
  Buffer<std::array<float, 3>> nodes_;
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
