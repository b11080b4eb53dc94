#include "tpc/track/leaps.hpp"

#include "tpc/track/bridges.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// Ends are shelved by side, by the azimuth of their circle's centre, and by time.
struct Shelves {
  static constexpr int azimuth_bits = 5, time_bits = 13, bits = 1 + azimuth_bits + time_bits;

  float bins_per_cm;

  [[nodiscard]] static Int azimuth(const TrackState& end, float bending) {
    const Float curvature = bending * end.path.q_pt;
    const Vec2 to_centre =
        (end.path.position * curvature + left_of(end.path.direction)) * select(curvature < 0.0F, -1.0F, 1.0F);
    return to_int((angle_of(to_centre) + pi) * ((1 << azimuth_bits) / (2 * pi)));
  }

  /// `z` counts from the end's origin.
  [[nodiscard]] Int key(const TrackState& end, Int azimuth, Float z) const {
    const Float time = -side_of(end.sector) * (end.z_origin + z) * bins_per_cm;
    const Int shelf = ones_where(end.sector >= tpc::sectors_per_side) << azimuth_bits | field(azimuth, 0, azimuth_bits);
    return shelf << time_bits | clamp(to_int(time * (1.0F / 32)), 0, (1 << time_bits) - 1);
  }
};

/// Finds each end's best partner.
struct Leap {
  static constexpr int most_tried = 1024; ///< On one shelf, so that noise cannot make the search endless.
  static constexpr float most_chi2 = 14;
  static constexpr float longest_leap = 300, widest_error = 4; // cm

  Legs::Views legs;
  View<const int> ends, keys;
  View<const std::array<float, 2>> slopes; ///< q_pt and tgl.
  int n;
  Shelves shelves;
  float bending;
  View<int> partners;

  void operator()(Lanes at) const {
    const Int end = gather(ends, at.safe_index());
    const TrackState own = legs.state(end);
    const Trajectory& path = own.path;
    const Float far_z = fma(path.tgl, min(longest_leap, 2 * pi / abs(bending * path.q_pt)), path.z);
    Float best_chi2 = most_chi2;
    Int best = -1;
    for (int step = -1; step <= 1; ++step) {
      const Int azimuth = Shelves::azimuth(own, bending) + step;
      const Int a = shelves.key(own, azimuth, min(path.z, far_z) - 10.0F),
                b = shelves.key(own, azimuth, max(path.z, far_z) + 10.0F);
      Int other = lower_bound(keys, n, min(a, b));
      const Int last = select(at.active(), min(lower_bound(keys, n, max(a, b) + 1), other + most_tried), 0);
      for (; any(other < last); other = other + 1) {
        other = next_likely(path, other, last);
        const Mask exists = other < last;
        if (!any(exists)) break;
        const Int other_end = gather(ends, other, exists);
        const Float chi2 = mismatch(own, legs.state(other_end));
        const Mask is_better = exists && (other_end >> 1) != (end >> 1) && chi2 < best_chi2;
        best_chi2 = select(is_better, chi2, best_chi2);
        best = select(is_better, other, best);
      }
    }
    at.store(partners, best);
  }

  /// Each lane skips on by itself, so that all come to the costly comparison together.
  [[nodiscard]] Int next_likely(const Trajectory& path, Int other, Int last) const {
    for (Mask goes_on = other < last; any(goes_on); goes_on = goes_on && other < last) {
      const auto [q_pt, tgl] = gather(slopes, other, goes_on);
      goes_on = goes_on && !(abs(q_pt + path.q_pt) < fma(abs(q_pt - path.q_pt), 0.25F, 0.5F) &&
                             abs(tgl + path.tgl) < fma(abs(path.q_pt), 0.03F, 0.03F));
      other = other + ones_where(goes_on);
    }
    return other;
  }

  /// The chi2 between the two, where they meet half way. It is huge if they do not head for each other.
  [[nodiscard]] Float mismatch(const TrackState& a, const TrackState& b) const {
    const Float arc = arc_ahead(a.path.helix(bending), b.path.position);
    Trajectory there = a.path, back = b.path;
    leap(there, 0.5F * arc, bending);
    leap(back, arc_ahead(b.path.helix(bending), there.position), bending);

    const auto term = [&](int i, Float difference, Float tolerance) {
      return square(difference) / (abs(there.cov(i, i)) + abs(back.cov(i, i)) + square(tolerance));
    };
    using P = Parameter;
    const Float chi2 = term(P::y, cross(there.direction, back.position - there.position), 0.2F) +
                       term(P::z, (b.z_origin - a.z_origin) + (back.z - there.z), 0.2F) +
                       term(P::phi, cross(there.direction, back.direction), 0.003F) +
                       term(P::tgl, there.tgl + back.tgl, 0.003F) +
                       term(P::q_pt, there.q_pt + back.q_pt, 0.02F * there.q_pt);
    // A wide error lets any end match.
    const Float vagueness = abs(there.cov(P::y, P::y)) + abs(back.cov(P::y, P::y));
    const Mask is_sound =
        arc < longest_leap && dot(there.direction, back.direction) < 0.0F && vagueness < widest_error * widest_error;
    return select(is_sound, chi2, 1e9F);
  }
};

} // namespace

void link_across_gaps(Executor& executor, const TrackingContext& context, const Legs& legs) {
  const auto views = legs.views();
  const float bending = context.bending;
  auto ends = compact(executor, 2 * legs.count, [views, bending](Lanes at) {
    constexpr float widest_looper = 140; // Its radius, in cm.
    const Helix helix = views.state(at.safe_index()).path.helix(bending);
    return at.load(views.links) == no_end && (may_go_on(helix) || abs(helix.curvature) > 1 / widest_looper);
  });
  const Shelves shelves{context.index.bins_per_cm};
  const auto keys = sort_by(executor, ends, Shelves::bits, [views, shelves, bending](Int end) {
    const TrackState state = views.state(end);
    return shelves.key(state, Shelves::azimuth(state, bending), state.path.z);
  });
  const int n = ends.size();
  const auto slopes = executor.allocate<std::array<float, 2>>(n);
  executor.for_lanes(n, [views, ends = ends.view(), slopes = slopes.view()](Lanes at) {
    const Trajectory path = views.state(at.load(ends)).path;
    scatter(slopes, at.index(), {path.q_pt, path.tgl}, at.active());
  });

  const auto partners = executor.allocate<int>(n);
  executor.for_lanes(n, Leap{views, ends.view(), keys.view(), slopes.view(), n, shelves, bending, partners.view()},
                     Work::heavy);
  executor.for_each(n, [links = views.links, ends = ends.view(), partners = partners.view()](int i) {
    if (partners[i] >= 0 && partners[partners[i]] == i) links[ends[i]] = ends[partners[i]];
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
