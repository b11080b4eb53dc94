#include "tpc/track/merge.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// Ends are binned by volume, by the azimuth of their circle's centre, and by z.
struct EndBins {
  static constexpr int azimuth_bits = 4, tick_bits = 5;

  HitIndex index;
  float bending;

  [[nodiscard]] int n_in_z() const { return (index.n_ticks >> tick_bits) + 1; }

  /// A straight track's centre may lie on either side, so opposite azimuths share a bin.
  [[nodiscard]] Int azimuth(const TrackState& end) const {
    const Float curvature = bending * end.path.q_pt;
    const Vec2 to_centre = end.path.position * curvature + left_of(end.path.direction);
    return to_int((angle_of(to_centre) + pi) * ((1 << azimuth_bits) / pi));
  }

  /// `z` counts from the end's origin.
  [[nodiscard]] Int key(const TrackState& end, Int azimuth, Float z) const {
    return (end.volume << azimuth_bits | field(azimuth, 0, azimuth_bits)) * n_in_z() +
           (index.tick(end.volume, end.z_origin + z) >> tick_bits);
  }
};

/// Finds each end's best partner.
struct MatchEnd {
  Context context;
  Segments::Views segments;
  EndBins bins;
  View<const int> ends, keys;
  View<const std::array<float, 2>> slopes; ///< q_pt and tgl.
  int n;
  View<int> partners;

  void operator()(Lanes at) const {
    constexpr float z_margin = 10; // cm
    const Ends end{gather(ends, at.safe_index())};
    const TrackState own = segments.state(end);
    const Trajectory& path = own.path;
    const Float far_z =
        fma(path.tgl, min(context.settings.merge_arc_cm, 2 * pi / abs(context.bending() * path.q_pt)), path.z);
    Float best_chi2 = context.settings.merge_chi2;
    Int best = -1;
    for (int step = -1; step <= 1; ++step) {
      const Int azimuth = bins.azimuth(own) + step;
      const Int a = bins.key(own, azimuth, min(path.z, far_z) - z_margin),
                b = bins.key(own, azimuth, max(path.z, far_z) + z_margin);
      const Int last = select(at.active(), lower_bound(keys, n, max(a, b) + 1), 0);
      for (Int other = lower_bound(keys, n, min(a, b)); any(other < last); other = other + 1) {
        other = next_likely(path, other, last);
        const Mask exists = other < last;
        if (!any(exists)) break;
        const Ends other_end{gather(ends, other, exists)};
        const Float chi2 = mismatch(own, segments.state(other_end));
        const Mask is_better = exists && other_end.segment() != end.segment() && chi2 < best_chi2;
        best_chi2 = select(is_better, chi2, best_chi2);
        best = select(is_better, other, best);
      }
    }
    at.store(partners, best);
  }

  /// Each lane skips on by itself, so that all come to the costly comparison together.
  [[nodiscard]] Int next_likely(const Trajectory& path, Int other, Int last) const {
    constexpr float q_pt_share = 0.25F, tgl_margin = 0.03F, tgl_margin_per_q_pt = 0.03F;
    const Float q_pt_margin = fma(sqrt(abs(path.cov(Parameter::q_pt, Parameter::q_pt))), 3.0F, 0.5F);
    for (Mask goes_on = other < last; any(goes_on); goes_on = goes_on && other < last) {
      const auto [q_pt, tgl] = gather(slopes, other, goes_on);
      goes_on = goes_on && !(abs(q_pt + path.q_pt) < fma(abs(q_pt - path.q_pt), q_pt_share, q_pt_margin) &&
                             abs(tgl + path.tgl) < fma(abs(path.q_pt), tgl_margin_per_q_pt, tgl_margin));
      other = other + ones_where(goes_on);
    }
    return other;
  }

  /// The chi2 between the two, where they meet half way. It is huge if they do not head for each other.
  [[nodiscard]] Float mismatch(const TrackState& a, const TrackState& b) const {
    constexpr float position_floor = 0.2F, angle_floor = 0.003F,
                    q_pt_floor = 0.02F; // cm, rad, share: for non-Gaussian tails.
    const Float arc = arc_ahead(context.helix(a), b.path.position);
    Trajectory there = a.path, back = b.path;
    context.model.medium.extrapolate(there, 0.5F * arc);
    context.model.medium.extrapolate(back, arc_ahead(context.helix(b), there.position));

    const auto term = [&](int i, Float difference, Float floor) {
      return square(difference) / (abs(there.cov(i, i)) + abs(back.cov(i, i)) + square(floor));
    };
    using P = Parameter;
    const Float chi2 = term(P::y, cross(there.direction, back.position - there.position), position_floor) +
                       term(P::z, (b.z_origin - a.z_origin) + (back.z - there.z), position_floor) +
                       term(P::phi, cross(there.direction, back.direction), angle_floor) +
                       term(P::tgl, there.tgl + back.tgl, angle_floor) +
                       term(P::q_pt, there.q_pt + back.q_pt, q_pt_floor * there.q_pt);
    // A wide error lets any end match.
    const Float vagueness = sqrt(abs(there.cov(P::y, P::y)) + abs(back.cov(P::y, P::y)));
    const Mask is_sound = arc < context.settings.merge_arc_cm && dot(there.direction, back.direction) < 0.0F &&
                          vagueness < context.settings.window_cm;
    return select(is_sound, chi2, 1e9F);
  }
};

} // namespace

void merge_across_gaps(Executor& executor, const Context& context, int n_volumes, const Segments& segments) {
  const auto views = segments.views();
  auto ends = compact(executor, 2 * segments.count, [views, context](Lanes at) {
    constexpr float widest_looper = 0.57F; // Its radius over the last row's. A wider one is lost in the outer wall.
    const Ends end{at.safe_index()};
    const Helix helix = context.helix(views.state(end));
    return views.is_open(end) && (context.model.may_go_on(helix) ||
                                  abs(helix.curvature) * (widest_looper * context.model.last_radius) > 1.0F);
  });
  const EndBins bins{context.index, context.bending()};
  const int n_bins = checked_count((std::int64_t{n_volumes} << EndBins::azimuth_bits) * bins.n_in_z(), "cells");
  const auto keys = sort_by(executor, ends, bits_below(n_bins), [views, bins](Int end) {
    const TrackState state = views.state({end});
    return bins.key(state, bins.azimuth(state), state.path.z);
  });
  const int n = ends.size();
  const auto slopes = executor.allocate<std::array<float, 2>>(n);
  executor.for_lanes(n, [views, ends = ends.view(), slopes = slopes.view()](Lanes at) {
    const Trajectory path = views.state({at.load(ends)}).path;
    scatter(slopes, at.index(), {path.q_pt, path.tgl}, at.active());
  });

  const auto partners = executor.allocate<int>(n);
  executor.for_lanes(n, MatchEnd{context, views, bins, ends.view(), keys.view(), slopes.view(), n, partners.view()},
                     Work::heavy);
  executor.for_each(n, [views, ends = ends.view(), partners = partners.view()](int i) {
    if (partners[i] > i && partners[partners[i]] == i) views.link({ends[i]}, {ends[partners[i]]});
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
