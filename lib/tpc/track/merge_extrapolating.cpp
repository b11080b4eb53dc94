#include "tpc/track/merge.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// Ends are binned by volume, by the azimuth of their circle's centre, and by z.
struct EndBins {
  static constexpr int azimuth_bits = 5, tick_bits = 4;

  HitIndex index;
  float bending;

  [[nodiscard]] int n_in_z() const { return (index.n_ticks >> tick_bits) + 1; }

  /// In bins. It is that of the centre times the curvature, which a straight track has too. Two ends that face each
  /// other are half a turn apart.
  [[nodiscard]] Float azimuth(const TrackState& end) const {
    const Vec2 to_centre = end.path.position * (bending * end.path.q_pt) + left_of(end.path.direction);
    return (angle_of(to_centre) + pi) * ((1 << azimuth_bits) / (2 * pi));
  }

  [[nodiscard]] Int key(Int volume, Int azimuth, Float z) const {
    return (volume << azimuth_bits | field(azimuth, 0, azimuth_bits)) * n_in_z() + (index.tick(volume, z) >> tick_bits);
  }
};

/// Enough of an end to rule out most others.
struct Outline {
  Vec2 position;
  Float z, q_pt, tgl;
};

/// Finds each end's best partner.
struct MatchEnd {
  static constexpr int sifted_at_once = 31;

  Context context;
  Segments::Views segments;
  EndBins bins;
  View<const int> ends, keys;
  View<const Record<Outline>> outlines;
  KernelCount n;
  View<int> partners;

  struct Match {
    Float chi2;
    Int partner;
  };

  void operator()(Lanes at) const {
    const Ends end{gather(ends, at.safe_index())};
    const TrackState own = context.corrected(segments.state(end));
    const Float turn = 2 * pi / abs(context.bending() * own.path.q_pt);
    const Float rise = own.path.tgl * min(context.settings.merge_arc_cm, turn);
    Match best{context.settings.merge_chi2, -1};
    best = best_match(end, own, own.volume, {own.z(), own.z() + rise}, at.active(), best);

    // The two sides' z are each other's negative at the electrode, which lies somewhere in the gap.
    const Mask may_cross = at.active() && may_cross_in_turn(own);
    if (any(may_cross)) {
      const Float reach = own.path.tgl * min(context.settings.gap_cm, turn);
      best = best_match(end, own, own.volume ^ 1, {-own.z() - reach, reach - own.z()}, may_cross, best);
    }
    at.store(partners, best.partner);
  }

  [[nodiscard]] Mask may_cross_in_turn(const TrackState& end) const {
    return heads_for_electrode(context.model, end) && context.model.turns_within_reach(context.helix(end));
  }

  /// Among the ends of a volume between two values of z, if one is better than `best`.
  [[nodiscard]] Match best_match(Ends end, const TrackState& own, Int volume, const std::array<Float, 2>& z, Mask mask,
                                 Match best) const {
    constexpr float z_margin = 6; // cm
    const Int lower = to_int(bins.azimuth(own) + ((1 << EndBins::azimuth_bits) - 1) / 2.0F);
    for (int step = 0; step < 2; ++step) { // The two nearest bins.
      const Int azimuth = lower + step;
      const Int a = bins.key(volume, azimuth, min(z[0], z[1]) - z_margin),
                b = bins.key(volume, azimuth, max(z[0], z[1]) + z_margin);
      const Int last = select(mask, lower_bound(keys, n.value(), max(a, b) + 1), 0);
      for (Int first = lower_bound(keys, n.value(), min(a, b)); any(first < last); first = first + sifted_at_once) {
        for (Int likely = sift(own, volume != own.volume, first, last); any(likely != 0);
             likely = likely & (likely - 1)) {
          const Int other = select(likely != 0, first + lowest_bit(likely), 0);
          const Ends other_end{gather(ends, other)};
          const Float chi2 = mismatch(segments.state(end), segments.state(other_end));
          best = select_record(likely != 0 && other_end.segment() != end.segment() && chi2 < best.chi2,
                               Match{chi2, other}, best);
        }
      }
    }
    return best;
  }

  /// A bit for each end from `first` on that is worth the costly comparison.
  [[nodiscard]] Int sift(const TrackState& own, Mask crosses, Int first, Int last) const {
    constexpr float q_pt_share = 0.25F, tgl_margin = 0.03F, tgl_margin_per_q_pt = 0.03F;
    constexpr float furthest_behind = 20, z_margin = 4; // cm
    const Trajectory& path = own.path;
    const Float q_pt_margin = fma(sqrt(abs(path.cov(Parameter::q_pt, Parameter::q_pt))), 3.0F, 0.5F);
    const Float slope_margin = fma(abs(path.q_pt), tgl_margin_per_q_pt, tgl_margin);
    const Float curvature = context.bending() * path.q_pt, half_turn = pi / abs(curvature);
    const auto is_likely = [&](const Outline& end) {
      const Vec2 local = in_frame(end.position - path.position, path.direction);
      const Float chord2 = dot(local, local), chord = sqrt(chord2);
      // The arc there lies between these.
      const Float least = select(local.x > 0.0F, chord, select(chord < furthest_behind, -chord, 0.8F * half_turn));
      const Float most =
          min(select(local.x > 0.2F * chord, 0.5F * pi * chord, 2.0F * half_turn), context.settings.merge_arc_cm);
      const Float z_miss =
          abs(end.z - fma(0.5F * path.tgl, least + most, own.z())) - 0.5F * abs(path.tgl) * (most - least);
      return least <= most && (crosses || z_miss < fma(slope_margin, chord, z_margin)) &&
             abs(fma(0.5F * curvature, chord2, -local.y)) < 4 * context.settings.window_cm &&
             abs(end.q_pt + path.q_pt) < fma(abs(end.q_pt - path.q_pt), q_pt_share, q_pt_margin) &&
             abs(end.tgl + path.tgl) < slope_margin;
    };
    Int likely = 0;
    for (int i = 0; i < sifted_at_once && any(first + i < last); ++i) {
      const Mask exists = first + i < last;
      likely = likely |
               select(exists && is_likely(gather_record<Outline>(outlines, select(exists, first + i, 0))), 1 << i, 0);
    }
    return likely;
  }

  /// The chi2 between the two, where they meet half way. It is huge if they do not head for each other.
  [[nodiscard]] Float mismatch(const TrackState& a, const TrackState& b) const {
    if (!context.is_distorted()) return mismatch(a, b, 0.0F);
    // A looper's later legs guess too few turns, and so were followed with too much correction.
    const Float of_a = context.guessed_z_shift(a), of_b = context.guessed_z_shift(b);
    const Float z_shift = max(of_a, of_b);
    const auto error = [&](const TrackState& end, Float guess) {
      return length(context.correction(end, guess).xy - context.correction(end, z_shift).xy);
    };
    return mismatch(context.corrected(a, z_shift), context.corrected(b, z_shift), error(a, of_a) + error(b, of_b));
  }

  /// Of ends in their true places, that were followed with a distortion of up to `left` cm left.
  [[nodiscard]] Float mismatch(const TrackState& a, const TrackState& b, Float left) const {
    constexpr float position_floor = 0.2F, angle_floor = 0.003F,
                    q_pt_floor = 0.02F; // cm, rad, share: for non-Gaussian tails.
    const Float arc = arc_ahead(context.helix(a), b.path.position);
    Trajectory there = a.path, back = b.path;
    context.model.medium.extrapolate(there, 0.5F * arc);
    context.model.medium.extrapolate(back, arc_ahead(context.helix(b), there.position));

    const auto term = [&](int i, Float difference, Float floor) {
      return square(difference) / (abs(there.cov(i, i)) + abs(back.cov(i, i)) + square(fma(floor, left, floor)));
    };
    const Mask crosses = a.volume != b.volume;
    const Float z_miss = select(crosses, max(abs(a.z() + b.z()) - abs(a.path.tgl * arc), 0.0F),
                                (b.z_origin - a.z_origin) + (back.z - there.z));
    using P = Parameter;
    const Float chi2 = term(P::y, cross(there.direction, back.position - there.position), position_floor) +
                       term(P::z, z_miss, position_floor) +
                       term(P::phi, cross(there.direction, back.direction), angle_floor) +
                       term(P::tgl, there.tgl + back.tgl, angle_floor) +
                       term(P::q_pt, there.q_pt + back.q_pt, q_pt_floor * there.q_pt);
    // A wide error lets any end match.
    const Float vagueness = sqrt(abs(there.cov(P::y, P::y)) + abs(back.cov(P::y, P::y)));
    const Mask is_sound = arc < context.settings.merge_arc_cm && (!crosses || arc < context.settings.gap_cm) &&
                          dot(there.direction, back.direction) < 0.0F && vagueness < 1.5F * context.settings.window_cm;
    return select(is_sound, chi2, 1e9F);
  }
};

} // namespace

void merge_across_gaps(Executor& executor, const Context& context, int n_volumes, const Segments& segments) {
  const auto views = segments.views();
  auto ends = compact(executor, 2 * segments.count, [views, context](Lanes at) {
    const Ends end{at.safe_index()};
    const Helix helix = context.helix(views.state(end));
    return views.is_open(end) && (context.model.may_go_on(helix) || context.model.may_loop(helix));
  });
  const EndBins bins{context.index, context.bending()};
  const int n_bins = checked_count((std::int64_t{n_volumes} << EndBins::azimuth_bits) * bins.n_in_z(), "cells");
  const auto keys = sort_by(executor, ends, bits_below(n_bins), [context, views, bins](Int end) {
    const TrackState state = context.corrected(views.state({end}));
    return bins.key(state.volume, to_int(bins.azimuth(state)), state.z());
  });
  const Count& n = ends.count();
  const auto outlines = executor.allocate<Record<Outline>>(n);
  executor.for_lanes(n, [context, views, ends = ends.view(), outlines = outlines.view()](Lanes at) {
    const TrackState end = context.corrected(views.state({at.load(ends)}));
    scatter_record(outlines, at.index(), Outline{end.path.position, end.z(), end.path.q_pt, end.path.tgl}, at.active());
  });

  const auto partners = executor.allocate<int>(n);
  executor.for_lanes(
      n, MatchEnd{context, views, bins, ends.view(), keys.view(), outlines.view(), n.for_kernel(), partners.view()},
      Work::heavy);
  const auto mutual = compact(executor, n, [partners = partners.view()](Lanes at) {
    const Int partner = at.load(partners);
    return partner > at.index() && gather(partners, max(partner, 0)) == at.index();
  });
  executor.for_lanes(mutual.count(), [context, views, ends = ends.view(), partners = partners.view(),
                                      mutual = mutual.view()](Lanes at) {
    const Int own = gather(mutual, at.safe_index());
    const Ends a{gather(ends, own)}, b{gather(ends, gather(partners, own))};
    const TrackState at_a = views.state(a), at_b = views.state(b);
    scatter(views.z_shifts, a.number, z_shift_between(context, at_a, at_b), at.active() && at_a.volume != at_b.volume);
    views.link(a, b, at.active());
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
