#pragma once

// AliV0vertexer's way from a pair to a V0, as a method for `TryPairs`.

#include "vertex/circles.hpp"
#include "vertex/closest_approach.hpp"
#include "vertex/tangents.hpp"
#include "vertex/v0_cuts.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

struct AliRootV0s {
  static constexpr float lowest_x = -3, highest_x = 300; ///< Of a seed.

  struct Outline {
    Circle circle; ///< About the `origin_for` its collision.
    Variances variances;
    Float xy_limit, z_limit2; ///< The largest gap in xy, and the square of that in z, at which a V0 could pass.

    static Outline of(const V0Cuts& cuts, Int daughter) {
      const AlignedTrack track = cuts.daughters[daughter];
      const Helix helix = track.helix();
      Circle circle = Circle::of(helix);
      circle.centre = circle.centre - origin_for(cuts.collision(daughter));
      const Float x = cuts.daughters.abscissa(daughter);
      // A pair's ratio of variances lies between those of its tracks, wherever the seed puts them.
      const auto variances = Variances::of(track);
      Float least = variances.y[0] / variances.z[0], most = least;
      for (const float seed_x : {lowest_x, 2.0F, 5.0F, 12.0F, 30.0F, 60.0F, 100.0F, 170.0F, highest_x}) {
        const Float step = clamp(seed_x - x, -circle.radius(), circle.radius());
        const Float ratio = variances.of_y(step) / variances.of_z(step);
        least = min(least, ratio), most = max(most, ratio);
      }
      constexpr float safety = 1.05F; // For what lies between those points.
      const float dca = safety * cuts.settings.dca_max;
      return {circle, variances, fma(dca, sqrt(sqrt(most)), circle.blur()),
              square(dca / sqrt(sqrt(least)) + circle.z_blur())};
    }
  };

  /// Steps are counted from where the daughters are stored: x for the first, y for the second.
  struct Seeded {
    Pair pair;
    Vec2 steps;
    Float stretch; ///< Of z: the ratio of the pair's errors in y and z.
  };
  struct Found {
    Pair pair;
    Vec2 seed_steps, steps;
    Float dca;
  };

  struct Scratch {
    PairList<Pair> screened;
    PairList<Seeded> seeded;
    Descents<false> descents;
    PairList<Found> met, found;

    void clear(const Team& team) {
      screened.clear(team);
      seeded.clear(team);
      met.clear(team);
      found.clear(team);
    }
  };

  V0Cuts cuts;
  Outlines<Outline>::Views firsts, seconds;

  [[nodiscard]] bool is_legacy() const { return cuts.settings.method == V0Method::aliroot_legacy; }

  [[nodiscard]] Helix helix(Int daughter) const { return cuts.daughters[daughter].helix(); }

  static CirclePair preview(const Outline& a, const Outline& b) { return {a.circle, b.circle}; }

  /// Tracks that come close do so near a crossing of their circles, whatever the seed. docs/v0s.md derives the limits.
  void screen(Scratch& scratch, const Pair& pair, const Outline& first, const Outline& second,
              const CirclePair& circles, Mask is_active) const {
    const Circle &a = first.circle, &b = second.circle;
    const Float limit = max(first.xy_limit, second.xy_limit);
    const Float curvatures = a.curvature * b.curvature, divergence = circles.distance() * abs(curvatures);
    // Of the angle at which they cross.
    const Float sine = circles.half_chord() * divergence;
    const Float cosine =
        clamp(0.5F * curvatures *
                  fma(a.radius(), a.radius(), (b.radius() - circles.distance()) * (b.radius() + circles.distance())),
              -1.0F, 1.0F);
    const Float grazing = divergence * limit;
    // The parabola would allow 0.5; the rest is for the higher orders.
    const Float slide2 = square(limit) / max(fma(sine, sine, -2.0F * grazing), 0.4F * grazing);
    const Float z_gap2 = fma(square(fma(-b.tgl, cosine, a.tgl)), slide2,
                             fma(limit * b.tgl, limit * b.tgl, max(first.z_limit2, second.z_limit2)));

    Mask may_pass = false;
    for (const auto& [turn_a, turn_b] : circles.turns(a, b)) {
      const Float shortfall = fma(a.x_after(turn_a) + b.x_after(turn_b), -0.5F, cuts.settings.r_min);
      may_pass = may_pass || (square(a.rough_z_after(turn_a) - b.rough_z_after(turn_b)) <= z_gap2 &&
                              shortfall * abs(shortfall) <= slide2);
    }
    scratch.screened.append(pair, is_active &&
                                      ((may_pass && circles.clearance() <= limit) || Mask(cuts.settings.exhaustive)));
  }

  /// Of the circles' crossings, or the points where they face each other, the one at which the tracks are nearer in
  /// space. Without any, the tracks stay where they are.
  [[nodiscard]] CirclePair::Turns seed_of(const Circle& a, const Circle& b, const CirclePair& circles) const {
    constexpr float never = 1e30F;
    const CirclePair::Turns none{{1.0F, 0.0F}, {1.0F, 0.0F}};
    if (is_legacy()) return none;
    const auto gap_at = [&](const CirclePair::Turns& turns, Mask exists) {
      const auto is_reached = [](const Circle& circle, const Vec2& turn) {
        return circle.x_after(turn) > lowest_x && circle.x_after(turn) < highest_x && abs(turn.y) < steepest_sine;
      };
      const auto to_mirror = [](const Circle& circle, const Vec2& turn) {
        return (abs(turn.x) - turn.x) * circle.radius();
      };
      const Float gap = abs(a.transported(turns.first).z - b.transported(turns.second).z) +
                        max(to_mirror(a, turns.first), to_mirror(b, turns.second));
      return select(exists && is_reached(a, turns.first) && is_reached(b, turns.second), gap, never);
    };
    const auto [left, right] = circles.turns(a, b);
    const Mask are_bent = !(a.is_straight() && b.is_straight());
    const Float left_gap = gap_at(left, are_bent && (circles.do_cross() || circles.gap() > 0.0F));
    const Float right_gap = gap_at(right, are_bent && circles.do_cross());
    // Of gaps that rounding cannot tell apart, the one at the smaller x wins.
    constexpr float tie_cm = 0.001F;
    const Float lead = a.step_after(right.first - left.first) + b.step_after(right.second - left.second);
    return select_record(right_gap + with_sign_of(lead, tie_cm) < left_gap, right,
                         select_record(left_gap < never, left, none));
  }

  /// It drops the pairs whose tangents at the seed miss each other, or meet behind the collision.
  void seed(const Team& team, Scratch& scratch) const {
    const V0Settings& settings = cuts.settings;
    struct Passing {
      Outline first, second;
      CirclePair circles;
      CirclePair::Turns turns;
      Vec2 steps;
      Float stretch;
      Helix a, b;
      Tangents tangents;
    };
    team.in_steps<Passing>(
        scratch.screened.size(team),
        [&](Lanes at, Passing& its) {
          const Pair pair = scratch.screened.load(at);
          its.first = firsts[pair.first];
          its.second = seconds[pair.second];
        },
        [&](Lanes /*at*/, Passing& its) { its.circles = preview(its.first, its.second); },
        [&](Lanes /*at*/, Passing& its) { its.turns = seed_of(its.first.circle, its.second.circle, its.circles); },
        [&](Lanes /*at*/, Passing& its) {
          const Outline &first = its.first, &second = its.second;
          const Vec2 steps =
              its.steps = {first.circle.step_after(its.turns.first), second.circle.step_after(its.turns.second)};
          its.stretch = sqrt((first.variances.of_y(steps.x) + second.variances.of_y(steps.y)) /
                             (first.variances.of_z(steps.x) + second.variances.of_z(steps.y)));
          its.a = first.circle.transported(its.turns.first);
          its.b = second.circle.transported(its.turns.second);
        },
        [&](Lanes /*at*/, Passing& its) { its.tangents = Tangents(its.a, its.b, its.stretch); },
        [&](Lanes at, const Passing& its) {
          const Circle &a = its.first.circle, &b = its.second.circle;
          const auto& [turn_a, turn_b] = its.turns;
          const auto verdict = its.tangents.within(settings.dca_max * sqrt(its.stretch), a.blur() + b.blur());
          const Float mean_x = 0.5F * (fma(its.tangents.slides().x, abs(turn_a.x), a.x_after(turn_a)) +
                                       fma(its.tangents.slides().y, abs(turn_b.x), b.x_after(turn_b)));
          const Mask may_pass = !verdict.is_sure || (verdict.may_be_close && mean_x + verdict.leeway >= settings.r_min);
          scratch.seeded.append({scratch.screened.load(at), its.steps, its.stretch},
                                at.active() && (may_pass || Mask(settings.exhaustive)));
        });
  }

  void refine(const Team& team, Scratch& scratch) const {
    const V0Settings& settings = cuts.settings;
    seed(team, scratch);
    const auto begin = [&](Lanes at) {
      const auto [pair, steps, stretch] = scratch.seeded.load(at);
      return Descent(helix(pair.first).stepped(steps.x), helix(pair.second).stepped(steps.y), stretch);
    };
    auto& ended = scratch.descents.run(team, scratch.seeded.size(team), begin);
    team.for_lanes(ended.size(team), [&](Lanes at) {
      const auto [number, approach] = ended.load(at);
      const auto [pair, seed_steps, stretch] = scratch.seeded.gather(number);
      const Helix a = helix(pair.first), b = helix(pair.second);
      const Vec2 steps{a.step_to(approach.first), b.step_to(approach.second)};
      const Float dca = sqrt(approach.distance2 / stretch);
      // Its cut removes crossings behind the collision.
      const Float mean_x =
          0.5F * (cuts.daughters.abscissa(pair.first) + steps.x + (cuts.daughters.abscissa(pair.second) + steps.y));
      const auto is_on_first_winding = [](const Helix& track, Float seed_step, Float arc) {
        const Float sine = track.curvature * seed_step;
        return abs(fma(sine, angle_per_sine(cosine_of(sine)), track.curvature * arc)) < pi;
      };
      scratch.met.append({pair, seed_steps, steps, dca}, at.active() && dca <= settings.dca_max &&
                                                             mean_x >= settings.r_min && mean_x <= settings.r_max &&
                                                             is_on_first_winding(a, seed_steps.x, approach.arcs.x) &&
                                                             is_on_first_winding(b, seed_steps.y, approach.arcs.y));
    });

    struct Passing {
      LocalTrack neg, pos;
      Decay decay;
    };
    team.in_steps<Passing>(
        scratch.met.size(team),
        [&](Lanes at, Passing& its) {
          const Found met = scratch.met.load(at);
          its.neg = cuts.daughters[met.pair.first].stepped(met.seed_steps.x);
          its.pos = cuts.daughters[met.pair.second].stepped(met.seed_steps.y);
        },
        [&](Lanes at, Passing& its) {
          const Found met = scratch.met.load(at);
          its.neg = at_vertex(its.neg, met.seed_steps.x, met.steps.x);
          its.pos = at_vertex(its.pos, met.seed_steps.y, met.steps.y);
        },
        [&](Lanes at, Passing& its) { its.decay = decay_of(its.neg, its.pos, scratch.met.load(at).dca); },
        [&](Lanes at, const Passing& its) {
          const Found met = scratch.met.load(at);
          scratch.found.append(met, at.active() && its.decay.vertex.chi2 <= settings.chi2_max &&
                                        cuts.pass_pair(met.pair, its.decay));
        });
  }

  /// From the seed, since AliRoot's covariance depends on the way. A track that cannot get there stays.
  static LocalTrack at_vertex(const LocalTrack& at_seed, Float seed_step, Float step) {
    const Float x = at_seed.x + (step - seed_step);
    return at_seed.at(select(at_seed.can_reach(x), x, at_seed.x)).capped();
  }

  [[nodiscard]] Decay decay_of(const LocalTrack& neg, const LocalTrack& pos, Float dca) const {
    return {is_legacy() ? mean_by_coordinate(neg, pos)
                        : weighted_mean(WeightedPoint::across(neg), WeightedPoint::across(pos)),
            neg.momentum(), pos.momentum(), dca};
  }

  [[nodiscard]] Decay decay(const Found& found) const {
    const auto moved = [&](Int daughter, Float seed_step, Float step) {
      return at_vertex(cuts.daughters[daughter].stepped(seed_step), seed_step, step);
    };
    return decay_of(moved(found.pair.first, found.seed_steps.x, found.steps.x),
                    moved(found.pair.second, found.seed_steps.y, found.steps.y), found.dca);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
