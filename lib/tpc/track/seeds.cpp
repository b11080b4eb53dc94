#include "tpc/track/seeds.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr int arm = 2; // Rows from a triplet's middle to each end.

struct Triplet {
  Int inner, outer; ///< Hits; -1 if there is no triplet.
};

Triplet straightest_triplet(const TrackingContext& context, const Hit& middle, float max_slope, Mask mask) {
  constexpr float max_tgl = 2, max_chi2 = 12;
  const Row row = context.layout.row(middle.row());
  const Float outwards = context.layout.row(middle.row() + arm).x - row.x;
  const Float lever = (row.x - context.layout.row(middle.row() - arm).x) / outwards;
  const Float y_reach = outwards * max_slope, z_reach = outwards * (max_tgl * sqrt(1 + 0.25F * max_slope * max_slope));

  Float best_chi2 = max_chi2;
  Triplet best{-1, -1};
  const HitIndex& index = context.index;
  index.for_each(index.near(middle.sector(), middle.row() + arm, middle.z, z_reach, mask), [&](Int outer,
                                                                                               const Hit& end,
                                                                                               Mask exists) {
    const Across rise{end.y - middle.y, end.z - middle.z};
    exists = exists && end.seat == Hit::unused && abs(rise.y) < y_reach && abs(rise.z) < z_reach;
    if (!any(exists)) return;
    // An extrapolation from two hits to a third has six times one hit's variance. That of y is along the row.
    const Vec2 direction = Vec2{outwards, rise.y} * (1.0F / length({outwards, rise.y}));
    const Across variance = hit_variances(direction, rise.z / outwards * direction.x, row.pad_length);
    const Across weight{square(direction.x) / (6.0F * variance.y), 1.0F / (6.0F * variance.z)};
    const Float penalty = (square(rise.y) + 0.5F * square(rise.z)) / square(outwards); // Steep lines are mostly chance.
    const Across expected{middle.y - rise.y * lever, middle.z - rise.z * lever};
    const auto range = index.near(middle.sector(), middle.row() - arm, expected.z, sqrt(max_chi2 / weight.z), exists);
    index.for_each(range, [&](Int inner, const Hit& start, Mask is_there) {
      const Float chi2 =
          fma(square(start.y - expected.y), weight.y, fma(square(start.z - expected.z), weight.z, penalty));
      const Mask is_better = is_there && start.seat == Hit::unused && chi2 < best_chi2;
      best_chi2 = select(is_better, chi2, best_chi2);
      best = select_record(is_better, Triplet{inner, outer}, best);
    });
  });
  return best;
}

/// A straight line at the outer hit, heading inwards. Its errors are loose, since its hits will be taken again.
TrackState line_through(const TrackingContext& context, const Hit& outer, const Hit& inner, float q_pt_sigma) {
  const Vec2 frame = context.layout.frame(outer.sector());
  const Vec2 start{context.layout.row(outer.row()).x, outer.y};
  const Vec2 chord = Vec2{context.layout.row(inner.row()).x, inner.y} - start;
  const Float per_length = 1.0F / length(chord);
  const Float tgl = (inner.z - outer.z) * per_length, slope_variance = square(0.4F * per_length);
  return {{turned(start, frame), turned(chord * per_length, frame), 0.0F, tgl, 0.0F,
           Covariance::diagonal(
               {0.1F, 0.1F, slope_variance, slope_variance * fma(tgl, tgl, 1.0F), q_pt_sigma * q_pt_sigma})},
          outer.z,
          outer.sector()};
}

} // namespace

Buffer<Record<TrackState>> find_seeds(Executor& executor, const TrackingContext& context, const Hits& hits,
                                      const Round& round) {
  const auto middles = compact(executor, hits.size(), [round, index = context.index, rows = hits.row.view()](Lanes at) {
    const Int row = at.load(rows);
    const Mask seeds = at.active() && row >= round.first_row && row < tpc::n_rows - arm &&
                       ((row - round.first_row) & (round.row_step - 1)) == 0;
    return any(seeds) ? seeds && index.hit(at.safe_index()).seat == Hit::unused : seeds;
  });

  const auto inner = executor.allocate<int>(middles.size()), outer = executor.allocate<int>(middles.size());
  executor.for_lanes(
      middles.size(),
      [context, round, middles = middles.view(), inner = inner.view(), outer = outer.view()](Lanes at) {
        const Hit middle = context.index.hit(gather(middles, at.safe_index()));
        const Triplet triplet = straightest_triplet(context, middle, round.max_slope, at.active());
        at.store(inner, triplet.inner);
        at.store(outer, triplet.outer);
      },
      Work::heavy);
  const auto triplets =
      compact(executor, middles.size(), [inner = inner.view()](Lanes at) { return at.load(inner) >= 0; });

  const auto states = executor.allocate<Record<TrackState>>(triplets.size());
  const auto is_confirmed = executor.allocate<int>(triplets.size());
  executor.for_lanes(
      triplets.size(),
      [context, round, triplets = triplets.view(), inner = inner.view(), outer = outer.view(), states = states.view(),
       is_confirmed = is_confirmed.view()](Lanes at) {
        constexpr int n_steps = 12, min_hits = 8;
        const Int triplet = gather(triplets, at.safe_index());
        Follower follower(context, line_through(context, context.index.hit(gather(outer, triplet)),
                                                context.index.hit(gather(inner, triplet)), round.q_pt_sigma));
        Int n_hits = 0;
        Mask is_alive = at.active();
        for (int step = 1; step <= n_steps && any(is_alive); ++step) {
          n_hits = n_hits + ones_where(follower.step(is_alive, IsUnused{}).has_hit);
          is_alive = is_alive && n_hits + (n_steps - step) >= min_hits;
        }
        scatter_record(states, at.index(), follower.state_at_last_hit(), is_alive);
        at.store(is_confirmed, ones_where(is_alive));
      },
      Work::heavy);
  return take(executor, states, compact(executor, triplets.size(), [is_confirmed = is_confirmed.view()](Lanes at) {
                return at.load(is_confirmed) != 0;
              }));
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
