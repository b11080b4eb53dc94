#pragma once

#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

inline constexpr float sure_odds = 1e-3F, reversible_error = 0.5F;

inline Float odds_of_direction(const Context& context, const TrackState& a, const TrackState& b, Int n_hits) {
  const Float outwards = length(b.path.position) - length(a.path.position);
  const Mask turns = to_float(n_hits) > fma(abs(outwards), 1.05F / context.model.least_pitch, 15.0F);
  const auto depth = [&](const TrackState& s) {
    return context.model.is_continuous ? context.model.shift_sign(s.volume) * s.z() : abs(s.z());
  };
  const Float rise = depth(b) - depth(a);
  const auto per_momentum = [](const Trajectory& path) { return abs(path.q_pt) / sqrt(fma(path.tgl, path.tgl, 1.0F)); };
  const Float loss = per_momentum(b.path) - per_momentum(a.path);
  const Mask loss_shows =
      square(loss) > a.path.cov(Parameter::q_pt, Parameter::q_pt) + b.path.cov(Parameter::q_pt, Parameter::q_pt);
  return 100.0F * select(turns && loss_shows, loss, select(turns && abs(rise) > 5.0F, rise, outwards));
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
