#pragma once

// DCAFitterN on every pair, as a method for `TryPairs`.

#include "vertex/prong_fit.hpp"
#include "vertex/v0_cuts.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

struct DcaFitterV0s {
  struct Outline {
    Circle circle;
    Vec3 collision;
    Float pt;
    Float blur; ///< Of a gap at a crossing.

    static Outline of(const V0Cuts& cuts, Int daughter) {
      const AlignedTrack track = cuts.daughters[daughter];
      const Circle circle = Circle::of(track.helix());
      return {circle, cuts.collision(daughter), track.pt(), circle.blur() + circle.z_blur()};
    }
  };

  struct Screened {
    Pair pair;
    CirclePair::Turns seed;
    Int n_seeds; ///< The crossings that pass; 0 if the seed is not at one.
  };
  struct Found {
    Pair pair;
    Vec3 vertex;
    Float chi2;
  };

  struct Scratch {
    PairList<Screened> screened;
    std::array<PairList<Pair>, 2> seeded; ///< Likely to have one seed, and two: so few batches fit twice.
    PairList<Found> fitted, found;

    void clear(const Team& team) {
      screened.clear(team);
      for (auto& list : seeded) list.clear(team);
      fitted.clear(team);
      found.clear(team);
    }
  };

  V0Cuts cuts;
  Outlines<Outline>::Views firsts, seconds;
  ProngSettings fitter = fitter_for(cuts.settings);

  static ProngSettings fitter_for(const V0Settings& v0) {
    const bool is_weighted = v0.method == V0Method::dcafitter_weighted;
    return {.distance = is_weighted ? ProngDistance::weighted : ProngDistance::absolute,
            .collinear = v0.collinear,
            .seed_r_max = v0.r_max,
            .seed_gap_xy = v0.seed_gap_xy,
            .seed_gap_z = v0.seed_gap_z,
            .seed_x_min = v0.seed_x_min,
            .chi2_max = is_weighted ? v0.weighted_chi2_max : v0.dca_max * v0.dca_max / 4};
  }

  [[nodiscard]] bool is_weighted() const { return fitter.distance == ProngDistance::weighted; }

  static CirclePair preview(const Outline& a, const Outline& b) { return {a.circle, b.circle}; }

  /// The fitter's own cut on the gap in z at a seed, with room for rounding.
  void screen(Scratch& scratch, const Pair& pair, const Outline& a, const Outline& b, const CirclePair& circles,
              Mask is_active) const {
    const Float blur = a.blur + b.blur;
    const auto [left, right] = circles.turns(a.circle, b.circle);
    const auto is_level = [&](const CirclePair::Turns& turn) {
      return abs(a.circle.rough_z_transported(turn.first) - b.circle.rough_z_transported(turn.second)) <=
             fitter.seed_gap_z + blur;
    };
    const Mask is_left = is_level(left), is_right = is_level(right);
    // Circles that barely cross, or not at all, have their seed elsewhere. The fit follows parabolas, which may come
    // a little closer than they do, and from a collinear seed much closer.
    const Mask are_seeds = circles.half_chord() > ProngSeeds::least_apart && Mask(!fitter.collinear) &&
                           !(a.circle.is_straight() && b.circle.is_straight());
    const Mask may_be_close = circles.clearance() <= 2.0F * cuts.settings.dca_max + blur || Mask(fitter.collinear);
    const Mask is_kept =
        (are_seeds && (is_left || is_right)) || (!are_seeds && may_be_close) || Mask(cuts.settings.exhaustive);
    const Int n_seeds = select(are_seeds, select(is_left && is_right, 2, Int(1)), 0);
    scratch.screened.append({pair, select_record(is_left, left, right), n_seeds}, is_active && is_kept);
  }

  /// Whether the tangents at a lone seed leave it open that the V0 points well enough.
  [[nodiscard]] Mask may_pass(const Outline& first, const Outline& second, const CirclePair::Turns& seed) const {
    const Helix a = first.circle.transported(seed.first), b = second.circle.transported(seed.second);
    const Tangents tangents(a, b);
    const auto verdict = tangents.within(cuts.settings.dca_max, first.circle.blur() + second.circle.blur());
    const Vec3 ends =
        moved(moved(a.point() + b.point(), a.tangent(), tangents.slides().x), b.tangent(), tangents.slides().y);
    const Vec3 flight = ends * 0.5F - first.collision, momentum = moved(a.tangent() * first.pt, b.tangent(), second.pt);
    const Float p = sqrt(norm2(momentum));
    // Each error counts twice: once for the cosine's numerator, and once for its denominator or its cut.
    const Float kick = fma(first.pt, abs(a.curvature), second.pt * abs(b.curvature)) * verdict.reach;
    const Float shift = verdict.leeway * (1.0F + 0.5F * max(abs(a.tgl), abs(b.tgl)));
    const Float at_best = fma(2.0F * shift, p, dot(flight, momentum));
    return !verdict.is_sure ||
           (verdict.may_be_close && at_best >= sqrt(norm2(flight)) * fma(cuts.least_pointing(p), p, -2.0F * kick));
  }

  void refine(const Team& team, Scratch& scratch) const {
    // The weighted minimum can lie anywhere along the tracks, so tangents say nothing about it.
    const Mask keeps_all = cuts.settings.exhaustive || is_weighted();
    team.for_lanes(scratch.screened.size(team), [&](Lanes at) {
      const auto [pair, seed, n_seeds] = scratch.screened.load(at);
      const Mask is_open = keeps_all || n_seeds == 0 || may_pass(firsts[pair.first], seconds[pair.second], seed);
      scratch.seeded[0].append(pair, at.active() && n_seeds != 2 && is_open);
      scratch.seeded[1].append(pair, at.active() && n_seeds == 2);
    });
    for (auto& seeded : scratch.seeded) {
      team.for_lanes(seeded.size(team), [&](Lanes at) {
        const Pair pair = seeded.load(at);
        const auto tracks = [&](int i) { return cuts.daughters[i == 0 ? pair.second : pair.first]; };
        const std::array outlines{ProngOutline{tracks(0).helix(), seconds[pair.second].circle},
                                  ProngOutline{tracks(1).helix(), firsts[pair.first].circle}};
        const ProngSeeds seeds = seeds_of(outlines, fitter, origin_for(cuts.collision(pair.first)));
        const ProngFit fit = is_weighted() ? fit_prongs<TrackWeights<2>>(outlines, tracks, seeds, fitter)
                                           : fit_prongs<EqualWeights<2>>(outlines, tracks, seeds, fitter);
        scratch.fitted.append({pair, fit.vertex, fit.chi2}, at.active() && fit.is_ok());
      });
    }
    team.for_lanes(scratch.fitted.size(team), [&](Lanes at) {
      const Found fitted = scratch.fitted.load(at);
      const Decay its = decay(fitted);
      scratch.found.append(fitted, at.active() && its.dca <= cuts.settings.dca_max && cuts.pass_pair(fitted.pair, its));
    });
  }

  [[nodiscard]] Decay decay(const Found& found) const {
    const auto tracks = [&](int i) { return cuts.daughters[i == 0 ? found.pair.first : found.pair.second]; };
    const AlignedTrack a = tracks(0), b = tracks(1);
    const Helix p = a.helix().stepped(a.helix().step_to(found.vertex.xy()));
    const Helix q = b.helix().stepped(b.helix().step_to(found.vertex.xy()));
    return {{found.vertex, TrackWeights<2>(tracks, found.vertex.xy()).vertex_covariance(), found.chi2},
            p.tangent() * a.pt(),
            q.tangent() * b.pt(),
            sqrt(is_weighted() ? norm2(p.point() - q.point()) : 4.0F * found.chi2)};
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
