#include "tpc/track/seeds.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

struct Triplet {
  Int inner, outer; ///< Hits; -1 if there is no triplet.
  Int volume;
};

/// The rows of a triplet's ends: the next but one, or the next where rows lie far apart or end.
std::array<Int, 2> end_rows(const Model& model, Int middle, Float pitch) {
  constexpr float wide_pitch = 1.75F; // cm
  const Int arm = select(pitch > wide_pitch, 1, 2);
  return {max(middle - arm, 0), min(middle + arm, model.n_rows - 1)};
}

Triplet straightest_triplet(const Context& context, const Round& round, const Hit& middle, Int volume, Mask mask) {
  constexpr float usual_share = 0.3F; // Of `q_pt_sigma`: what a triplet is expected to bend.
  const Model& model = context.model;
  const HitIndex& index = context.index;
  const float max_chi2 = context.settings.seed_chi2;
  const Row row = model.row(middle.row());
  const auto [inner_row, outer_row] = end_rows(model, middle.row(), row.pitch);
  const Line inner_line{volume, middle.sector(), inner_row};
  const Vec2 normal = model.normal(middle.position, middle.sector());
  const Float outwards = model.row(outer_row).radius - row.radius;
  const Float lever = (row.radius - model.row(inner_row).radius) / outwards;
  // An extrapolation from two hits to a third has this many times one hit's variance, and misses by the bend.
  const Float spread = 1.0F + square(1.0F + lever) + square(lever);
  const Float bend_per_chord2 = (0.5F * usual_share * round.q_pt_sigma * context.bending()) * lever * (1.0F + lever);
  const Float z_reach =
      outwards * (context.settings.seed_tgl_max * sqrt(1 + 0.25F * round.max_slope * round.max_slope));

  Float best_chi2 = max_chi2;
  Triplet best{-1, -1, volume};
  const Float middle_y = cross(normal, middle.position);
  const auto outer_box = index.box(volume, {middle_y, outwards * round.max_slope}, {middle.z, z_reach});
  index.search({volume, middle.sector(), outer_row}, outer_box, mask, [&](Int outer, const Hit& end, Mask exists) {
    const Vec2 chord = end.position - middle.position, local = in_frame(chord, normal);
    exists = exists && abs(local.y) < local.x * round.max_slope;
    if (!any(exists)) return;
    const Float chord2 = dot(chord, chord), per_chord = 1.0F / sqrt(chord2), rise = end.z - middle.z,
                tgl = rise * per_chord;
    const Vec2 direction = chord * per_chord;
    const Across variance = model.errors.at(local * per_chord, tgl, row.pad_length, model.likely_drift(middle.z))
                                .of(model.errors.are_stated ? middle.factors() : Across{1.0F, 1.0F}) *
                            spread;
    const Across weight{1.0F / (variance.y + square(bend_per_chord2 * chord2)), 1.0F / variance.z};
    const Float penalty = (square(local.y) + 0.5F * square(rise)) / square(local.x); // Steep lines are mostly chance.
    const Span y{middle_y - local.y * lever, sqrt(max_chi2 * chord2 / weight.y) / local.x};
    const Span z{middle.z - rise * lever, sqrt(max_chi2 * variance.z)};
    index.search(inner_line, index.box(volume, y, z), exists, [&](Int inner, const Hit& start, Mask is_there) {
      const Vec2 offset = in_frame(start.position - middle.position, direction);
      const Float chi2 =
          fma(square(offset.y), weight.y, fma(square(start.z - fma(tgl, offset.x, middle.z)), weight.z, penalty));
      // A line meets a round row a second time, on the far side.
      const Mask is_better = is_there && chi2 < best_chi2 && abs(offset.x) * per_chord < 2.0F * lever;
      best_chi2 = select(is_better, chi2, best_chi2);
      best = select_record(is_better, Triplet{inner, outer, volume}, best);
    });
  });
  return best;
}

/// A straight line at the outer hit, heading inwards. Its errors are loose, since its hits will be taken again.
TrackState line_through(const Context& context, const Triplet& triplet, float q_pt_sigma) {
  constexpr float position_variance = 0.1F, chord_error = 0.4F; // cm^2, cm
  const Hit outer = context.index.hit(triplet.outer), inner = context.index.hit(triplet.inner);
  const Vec2 chord = inner.position - outer.position;
  const Float per_length = 1.0F / length(chord);
  const Float tgl = (inner.z - outer.z) * per_length, slope_variance = square(chord_error * per_length);
  const Float half_turn = (0.5F * q_pt_sigma * context.bending()) / per_length;
  const Covariance cov =
      Covariance::diagonal({position_variance, position_variance, fma(half_turn, half_turn, slope_variance),
                            slope_variance * fma(tgl, tgl, 1.0F), q_pt_sigma * q_pt_sigma});
  return {{outer.position, chord * per_length, 0.0F, tgl, 0.0F, cov}, outer.z, triplet.volume, outer.sector()};
}

/// Gives the range of hits in each of a round's lines.
auto ranges_of(const HitIndex& index, const Round& round) {
  return [index, round, n_rows = round.n_rows(index.n_rows)](int line) {
    const int cell = (line / n_rows * index.n_rows + round.first_row + line % n_rows * round.row_step) * index.n_cells;
    return std::array{index.cell_begin[cell], index.cell_begin[cell + index.n_cells]};
  };
}

/// The unused hits of the round's rows.
Buffer<int> list_middles(Executor& executor, const HitIndex& index, const RoundLines& lines) {
  const auto all = executor.allocate<int>(lines.n_hits.value()); // It bounds all that the round counts.
  executor.for_warps(lines.offsets.size() - 1, [hits_of = ranges_of(index, lines.round), offsets = lines.offsets.view(),
                                                to = all.view()](const Warp& warp, int i) {
    const auto range = hits_of(i);
    warp.for_lanes(range[1] - range[0], [&](Lanes at) { at.store(to + offsets[i], at.index() + range[0]); });
  });
  const auto hit = [all = all.view()](Lanes at) { return at.load(all); };
  return compact(executor, all.size(), [index, hit](Lanes at) { return !index.is_used(hit(at)); }, hit);
}

struct Trial {
  Follower follower;
  Int n_steps, n_hits;
};

} // namespace

RoundLines::RoundLines(Executor& executor, const Hits& hits, const Round& of) : round(of) {
  const int n_lines = hits.n_lines() / hits.index.n_rows * round.n_rows(hits.index.n_rows);
  offsets = executor.allocate<int>(n_lines + 1);
  executor.for_each(n_lines, [hits_of = ranges_of(hits.index, round), counts = offsets.view()](int i) {
    counts[i] = hits_of(i)[1] - hits_of(i)[0];
  });
  n_hits = scan_few(executor, offsets.view(), n_lines, hits.size());
}

Buffer<Record<TrackState>> find_seeds(Executor& executor, const Context& context, const Hits& hits,
                                      const RoundLines& lines) {
  const Round round = lines.round;
  const auto middles = list_middles(executor, context.index, lines);

  const auto triplets = executor.allocate<Record<Triplet>>(middles.count());
  executor.for_lanes(
      middles.count(),
      [context, round, volume_of = hits.volumes(), middles = middles.view(), triplets = triplets.view()](Lanes at) {
        const Int number = gather(middles, at.safe_index());
        const Hit middle = context.index.hit(number);
        scatter_record(triplets, at.index(),
                       straightest_triplet(context, round, middle, volume_of(number, middle), at.active()),
                       at.active());
      },
      Work::heavy);
  const auto found = compact(executor, middles.count(), [triplets = triplets.view()](Lanes at) {
    return gather_record<Triplet>(triplets, at.safe_index()).inner >= 0;
  });

  const auto trials =
      make_jobs(executor, found.count(), [context, round, found = found.view(), triplets = triplets.view()](Int i) {
        const auto triplet = gather_record<Triplet>(triplets, gather(found, i));
        return Trial{Follower::at(context, line_through(context, triplet, round.q_pt_sigma)), 0, 0};
      });
  follow_unused<Trial>(executor, context, trials,
                       [](const Context& /*context*/, auto& batch, const Follower::Step& step) {
                         Trial& trial = batch.state;
                         trial.n_steps = trial.n_steps + 1;
                         trial.n_hits = trial.n_hits + ones_where(step.has_hit);
                         return trial.n_steps < steps_to_confirm_seed &&
                                trial.n_hits + (steps_to_confirm_seed - trial.n_steps) >= fewest_hits;
                       });
  const auto confirmed = compact(executor, trials.count(), [trials = trials.view()](Lanes at) {
    return gather_record<Trial>(trials, at.safe_index()).n_hits >= fewest_hits;
  });
  return make_jobs(executor, confirmed.count(), [context, trials = trials.view(), confirmed = confirmed.view()](Int i) {
    return gather_record<Trial>(trials, gather(confirmed, i)).follower.state_at_last_hit(context);
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
