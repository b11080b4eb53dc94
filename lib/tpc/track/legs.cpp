#include "tpc/track/legs.hpp"

#include "tpc/track/fit.hpp"
#include "tpc/track/seeds.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

constexpr int fewest_hits = 8;
constexpr int most_hits = 255;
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
                                        {7, 8, 3.0F, fewest_hits}}};

/// Follows to the end of the leg, and calls `on_hit(hit, mask)` on the way.
template <class OnHit>
TrackState follow_leg(const TrackingContext& context, TrackState start, Mask is_alive, const OnHit& on_hit) {
  constexpr float most_missed = 6.5F;
  // Hits are about to be taken again, so most of what they said is forgotten.
  start.path.cov = start.path.cov.scaled({3.0F, 3.0F, 3.0F, 3.0F, 3.0F});
  Follower follower(context, start);
  const Mask heads_outwards = start.heads_outwards();
  for (int i = 0; i < most_hits && any(is_alive); ++i) {
    const auto step = follower.step(is_alive, IsUnused{});
    on_hit(step.hit, step.has_hit);
    const Mask has_turned = i >= 4 ? follower.state().heads_outwards() != heads_outwards : Mask(false);
    is_alive = is_alive && !follower.is_lost(most_missed) && !follower.is_beyond_rows() && !has_turned;
  }
  return follower.state_at_last_hit();
}

/// A round's legs, before they have settled who gets which hit.
struct Contenders {
  View<const Record<TrackState>> inner_ends;
  View<std::array<int, most_hits>> hits;
  View<int> n_hits;
};

/// Finds each seed's outer end, then lists its hits on the way in, from low to high occupancy.
void follow_seeds(Executor& executor, const TrackingContext& context, const Buffer<Record<TrackState>>& seeds,
                  const Contenders& to) {
  executor.for_lanes(
      seeds.size(),
      [context, to, states = seeds.view()](Lanes at) {
        auto state = gather_record<TrackState>(states, at.safe_index());
        Int n_hits = 0;
        for (int pass = 0; pass < 2; ++pass) {
          n_hits = 0;
          state = follow_leg(context, state.reversed(), at.active(), [&](Int hit, Mask mask) {
            if (pass == 1)
              Lane::each_lane(
                  mask, [&](int seed, int i, int value) { to.hits[seed][i] = value; }, at.index(), n_hits, hit);
            n_hits = n_hits + ones_where(mask);
          });
        }
        scatter_record(states, at.index(), state, at.active());
        at.store(to.n_hits, n_hits);
      },
      Work::heavy);
}

/// A hit goes to the longest leg that wants it. A leg that loses too many is dropped: its `n_hits` becomes 0.
void settle_hits(Executor& executor, const Contenders& legs, int n, int n_all_hits, int min_hits) {
  const auto winners = executor.filled(n_all_hits, std::numeric_limits<int>::max());
  const auto rank_of = [legs](int leg) { return (most_hits - legs.n_hits[leg]) * Legs::max_count + leg; };
  executor.for_each(n, [=, winners = winners.view()](int leg) {
    if (legs.n_hits[leg] < min_hits) return;
    for (int i = 0; i < legs.n_hits[leg]; ++i) SharedCells::lower_to(winners[legs.hits[leg][i]], rank_of(leg));
  });
  executor.for_each(n, [=, winners = winners.view()](int leg) {
    const int rank = rank_of(leg);
    int n_won = 0;
    for (int i = 0; i < legs.n_hits[leg]; ++i) {
      const int hit = legs.hits[leg][i];
      if (SharedCells::read(winners[hit]) != rank) continue;
      SharedCells::lower_to(winners[hit], -1); // A leg that met a hit twice keeps it once.
      legs.hits[leg][n_won++] = hit;
    }
    legs.n_hits[leg] = n_won >= min_hits && 5 * n_won >= 3 * legs.n_hits[leg] ? n_won : 0;
  });
}

void seat_winners(Executor& executor, const TrackingContext& context, const Contenders& contenders, int n, Legs& legs) {
  const auto winners = compact(executor, n, [contenders](Lanes at) { return at.load(contenders.n_hits) > 0; });
  const int n_seats = scan(executor, contenders.n_hits, n);
  executor.for_each(winners.size(), [contenders, winners = winners.view(), hits = context.index.hits, to = legs.views(),
                                     first_leg = legs.count, first_seat = legs.n_seats](int i) {
    const int winner = winners[i], leg = first_leg + i;
    const int begin = first_seat + contenders.n_hits[winner], end = first_seat + contenders.n_hits[winner + 1];
    to.begin[leg + 1] = end;
    to.ends[2 * leg + 1] = contenders.inner_ends[winner];
    for (int seat = begin; seat < end; ++seat) {
      const int hit = contenders.hits[winner][seat - begin];
      to.hit_at_seat[seat] = hit;
      to.leg_at_seat[seat] = leg;
      hits[hit][Hit::seat_word] = seat;
    }
  });
  legs.count += winners.size();
  legs.n_seats += n_seats;
}

} // namespace

Legs find_legs(Executor& executor, const TrackingContext& context, const Hits& hits) {
  const int most_legs = hits.size() / fewest_hits;
  Legs legs{executor.filled(most_legs + 1, 0), executor.allocate<int>(hits.size()), executor.allocate<int>(hits.size()),
            executor.allocate<Record<TrackState>>(2 * most_legs)};
  for (const Round& round : rounds) {
    const auto seeds = find_seeds(executor, context, hits, round);
    const int n = seeds.size();
    if (legs.count + n > Legs::max_count)
      throw InputError("the clusters make over 8 million tracks; pass them in parts");
    const auto lists = executor.allocate<std::array<int, most_hits>>(n);
    const auto n_hits = executor.allocate<int>(n + 1);
    const Contenders contenders{seeds.view(), lists.view(), n_hits.view()};
    follow_seeds(executor, context, seeds, contenders);
    settle_hits(executor, contenders, n, hits.size(), round.min_hits);
    seat_winners(executor, context, contenders, n, legs);
  }

  const auto inner_ends = executor.allocate<Record<TrackState>>(legs.count);
  executor.for_each(legs.count,
                    [ends = legs.ends.view(), to = inner_ends.view()](int leg) { to[leg] = ends[2 * leg + 1]; });
  const auto fits = fit_backwards(executor, context, inner_ends, legs.begin.view(), legs.hit_at_seat.view());
  executor.for_lanes(legs.count, [fits = fits.view(), ends = legs.ends.view()](Lanes at) {
    scatter_record(ends, at.index() * 2, gather_record<Fit>(fits, at.safe_index()).state, at.active());
  });
  return legs;
}

} // namespace driftlane::DRIFTLANE_BACK_END
