#include "tpc/track/rounds.hpp"

#include "tpc/track/bridges.hpp"
#include "tpc/track/fit.hpp"
#include "tpc/track/seeds.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr int fewest_hits = 8;
constexpr int one_row = 256;

/// A single row seeds each particle once, so the first rounds take the long tracks at little cost, from
/// the sparse outer rows inwards. The later ones comb what is left for short and steep pieces.
constexpr std::array<Round, 11> rounds{{{142, one_row, 1.2F, 40},
                                        {118, one_row, 1.2F, 40},
                                        {90, one_row, 1.2F, 40},
                                        {72, one_row, 1.2F, 30},
                                        {132, one_row, 1.2F, 30},
                                        {104, one_row, 1.5F, 30},
                                        {50, one_row, 1.5F, 30},
                                        {28, one_row, 1.5F, 20},
                                        {12, 32, 2.0F, 14},
                                        {20, 16, 2.5F, 10},
                                        {7, 8, 3.0F, fewest_hits, 40}}};

/// Follows to the end of the leg, and calls `on_hit(hit, mask)` on the way.
template <class OnHit>
TrackState follow_leg(const TrackingContext& context, TrackState start, Mask is_alive, const OnHit& on_hit) {
  constexpr float most_missed = 6.5F;
  loosen(start.path);
  Follower follower(context, start);
  const Mask heads_outwards = start.heads_outwards();
  for (int i = 0; i < Contest::most_hits && any(is_alive); ++i) {
    const auto step = follower.step(is_alive, IsUnused{});
    on_hit(step.hit, step.has_hit);
    const Mask has_turned = i >= 4 ? follower.state().heads_outwards() != heads_outwards : Mask(false);
    is_alive = is_alive && !follower.is_lost(most_missed) && !follower.is_beyond_rows() && !has_turned;
  }
  return follower.state_at_last_hit();
}

/// Finds each seed's outer end, then lists its hits on the way in, from low to high occupancy.
void follow_seeds(Executor& executor, const TrackingContext& context, const Buffer<Record<TrackState>>& seeds,
                  const Contest::Views& to) {
  executor.for_lanes(
      seeds.size(),
      [context, to, states = seeds.view()](Lanes at) {
        auto state = gather_record<TrackState>(states, at.safe_index());
        Int n_hits = 0;
        for (int pass = 0; pass < 2; ++pass) {
          n_hits = 0;
          state = follow_leg(context, state.reversed(), at.active(), [&](Int hit, Mask mask) {
            if (pass == 1) to.note(at.index(), n_hits, hit, mask);
            n_hits = n_hits + ones_where(mask);
          });
        }
        scatter_record(states, at.index(), state, at.active());
        at.store(to.n_hits, n_hits);
        at.store(to.standing, Contest::Standing::open);
      },
      Work::heavy);
}

/// A leg's state at its outer end takes a fit. One that leaves the TPC for good is spared that, and gets its helix.
void find_outer_ends(Executor& executor, const TrackingContext& context, const Legs& legs) {
  const auto may_return = executor.allocate<std::uint8_t>(legs.count);
  executor.for_lanes(
      legs.count,
      [context, legs = legs.views(), may_return = may_return.view()](Lanes at) {
        const Int leg = at.safe_index();
        const Hit hit = context.index.hit(gather(legs.hit_at_seat, gather(legs.begin, leg)));
        const Vec2 point = turned({context.layout.row(hit.row()).x, hit.y}, context.layout.frame(hit.sector()));
        TrackState state = legs.state(2 * leg + 1).reversed();
        state.path.advance(state.path.helix(context.bending).arc_towards(point), context.bending);
        state.path.position = point;
        state.path.z = hit.z - state.z_origin;
        state.sector = hit.sector();
        scatter_record(legs.ends, 2 * leg, state, at.active());
        at.store(may_return, ones_where(may_go_on(state.path.helix(context.bending)) || !state.heads_outwards()));
      },
      Work::medium);

  auto chosen = compact(executor, legs.count, [flags = may_return.view()](Lanes at) { return at.load(flags) != 0; });
  const auto views = legs.views();
  fit_lists(
      executor, Fitter{context}, {views.begin, views.hit_at_seat, FitOrder::backwards}, std::move(chosen),
      [views](Int leg) {
        const TrackState inner = views.state(2 * leg + 1);
        return Fit::at(inner, -side_of(inner.sector) * inner.z_origin + 0.3F * tpc::drift_length);
      },
      [](const Entry& /*entry*/, const Encounter& /*encounter*/) { return Mask(true); },
      [views](Int leg, const Fit& fit, Mask mask) { scatter_record(views.ends, 2 * leg, fit.state(), mask); });
}

} // namespace

Legs find_legs(Executor& executor, const TrackingContext& context, const Hits& hits) {
  Legs legs(executor, hits.size());
  for (const Round& round : rounds) {
    const auto seeds = find_seeds(executor, context, hits, round);
    const Contest contest(executor, seeds.size());
    follow_seeds(executor, context, seeds, contest.views());
    const auto winners = contest.settle(executor, hits, round.min_hits, legs);
    executor.for_each(winners.size(), [winners = winners.view(), inner_ends = seeds.view(),
                                       ends = legs.ends.view() + 2 * (legs.count - winners.size())](int i) {
      ends[2 * i + 1] = inner_ends[winners[i]];
    });
  }
  find_outer_ends(executor, context, legs);
  return legs;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
