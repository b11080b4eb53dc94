#include "tpc/track/fit.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

Fit unfitted(TrackState state) {
  Trajectory& path = state.path;
  path.cov = Covariance::diagonal(
      {1.0F, 1.0F, 0.02F, 0.02F * fma(path.tgl, path.tgl, 1.0F), fma(square(path.q_pt), 0.1F, 4.0F)});
  return {state, 0.0F, 0.0F, 1e9F, -1e9F};
}

Fit with_hit(Fit fit, const TrackingContext& context, const Hit& hit) {
  Trajectory& path = fit.state.path;
  const Row row = context.layout.row(hit.row());
  const Vec2 frame = context.layout.frame(hit.sector());
  const Vec2 point = turned({row.x, hit.y}, frame);
  const Helix helix = path.helix(context.bending);
  const Float arc = helix.arc_towards(point);
  path.advance(arc, context.bending);
  add_gas_noise(path, arc);

  const Across residual{cross(path.direction, point - path.position), (hit.z - fit.state.z_origin) - path.z};
  Across variance = hit_variances(in_frame(path.direction, frame), path.tgl, row.pad_length);
  variance = {variance.y * hit.variance_factor(), variance.z * hit.variance_factor()};
  // An outlier loses weight rather than its place, so that a fit which has strayed can find back.
  constexpr float outlier_chi2 = 9;
  const Float chi2 = chi2_of(path, residual, variance);
  const Float damping = max(chi2 * (1 / outlier_chi2), 1.0F);
  update(path, residual, {variance.y * damping, variance.z * damping}, true);

  fit.state.sector = hit.sector();
  return {fit.state, fit.chi2 + min(chi2, 4 * outlier_chi2), fma(helix.curvature, arc, fit.turn), min(fit.z_min, hit.z),
          max(fit.z_max, hit.z)};
}

} // namespace

Buffer<Record<Fit>> fit_backwards(Executor& executor, const TrackingContext& context,
                                  const Buffer<Record<TrackState>>& last_ends, View<const int> list_begin,
                                  View<const int> lists) {
  const int n = last_ends.size();
  // Lists of like length share a batch, and the longest start first.
  constexpr int length_bits = 10;
  auto order = count_to(executor, n);
  sort_by(executor, order, length_bits, [list_begin](Int list) {
    const auto [begin, end] = gather_row<2>(list_begin, list);
    return max((1 << length_bits) - 1 - ((end - begin) >> 1), 0);
  });

  auto fits = executor.allocate<Record<Fit>>(n);
  executor.for_lanes(
      n,
      [=, order = order.view(), starts = last_ends.view(), fits = fits.view()](Lanes at) {
        const Int list = gather(order, at.safe_index());
        const auto [begin, end] = gather_row<2>(list_begin, list);
        Fit fit = unfitted(gather_record<TrackState>(starts, list).reversed());
        for (Int i = end - 1; any(at.active() && i >= begin); i = i - 1) {
          fit = select_record(i >= begin, with_hit(fit, context, context.index.hit(gather(lists, max(i, begin)))), fit);
        }
        scatter_record(fits, list, fit, at.active());
      },
      Work::heavy);
  return fits;
}

} // namespace driftlane::DRIFTLANE_BACK_END
