#include "tpc/track/legs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

Legs::Legs(Executor& executor, int n_hits)
    : begin(executor.filled(1, 0)), hit_at_seat(executor.allocate<int>(n_hits)),
      leg_at_seat(executor.allocate<int>(n_hits)), ends(executor.allocate<Record<TrackState>>(n_hits / 16)) {}

void Legs::add(Executor& executor, int n_legs, int n_more_seats) {
  if (count + n_legs > max_count) throw InputError("the clusters make over 8 million legs; pass them in parts");
  const auto extend = [&](auto& buffer, int n_kept, int n_more) {
    const int needed = checked_count(std::int64_t{n_kept} + n_more, "clusters on tracks");
    return grown(executor, buffer, n_kept, needed, std::max(2.0 * needed, ends.size() + 1.0)) + n_kept;
  };
  extend(hit_at_seat, n_seats, n_more_seats);
  extend(leg_at_seat, n_seats, n_more_seats);
  extend(begin, count + 1, n_legs);
  extend(ends, 2 * count, 2 * n_legs);
  executor.for_each(n_legs, [new_links = extend(links, 2 * count, 2 * n_legs),
                             new_shifts = extend(z_shifts, count, n_legs)](int leg) {
    new_links[2 * leg] = new_links[2 * leg + 1] = no_end;
    new_shifts[leg] = 0;
  });
  count += n_legs;
  n_seats += n_more_seats;
}

Contest::Contest(Executor& executor, int n) {
  if (n > Legs::max_count) throw InputError("the clusters make over 8 million seeds; pass them in parts");
  hits_ = executor.allocate<std::array<int, most_hits>>(n);
  n_hits_ = executor.allocate<int>(n + 1);
  standing_ = executor.allocate<int>(n);
}

Buffer<int> Contest::settle(Executor& executor, const Hits& hits, int min_hits, Legs& legs) const {
  const int n = standing_.size();
  const Views all = views();
  const auto best_ranks = executor.filled(hits.size(), std::numeric_limits<int>::max());
  const auto rank_of = [all](int own) { return (most_hits - all.n_hits[own]) * Legs::max_count + own; };
  const auto n_wanted = [all, min_hits](int own) {
    const bool bids =
        all.standing[own] == Standing::anchored || (all.standing[own] == Standing::open && all.n_hits[own] >= min_hits);
    return bids ? all.n_hits[own] : 0;
  };
  executor.for_warps(n, [=, best = best_ranks.view()](const Warp& warp, int own) {
    warp.for_each(n_wanted(own), [&](int i) { SharedCells::lower_to(best[all.hits[own][i]], rank_of(own)); });
  });
  executor.for_warps(n, [=, best = best_ranks.view()](const Warp& warp, int own) {
    int n_won = 0;
    warp.for_each(n_wanted(own), [&](int i) { n_won += best[all.hits[own][i]] == rank_of(own) ? 1 : 0; });
    n_won = warp.tally(n_won)[1];
    warp.once([&] {
      if (all.standing[own] == Standing::anchored) return;
      if (n_won < min_hits || 5 * n_won < 3 * all.n_hits[own]) all.standing[own] = all.n_hits[own] = 0;
    });
  });

  auto winners = compact(executor, n, [all](Lanes at) { return at.load(all.standing) != Standing::out; });
  const int first_leg = legs.count, first_seat = legs.n_seats;
  legs.add(executor, winners.size(), scan(executor, all.n_hits, n));
  executor.for_warps(winners.size(), [=, winners = winners.view(), records = hits.records.view(),
                                      to = legs.views()](const Warp& warp, int number) {
    const int own = winners[number], leg = first_leg + number;
    const int begin = first_seat + all.n_hits[own], end = first_seat + all.n_hits[own + 1];
    warp.once([&] { to.begin[leg + 1] = end; });
    warp.for_each(end - begin, [&](int i) {
      to.hit_at_seat[begin + i] = all.hits[own][i];
      to.leg_at_seat[begin + i] = leg;
      SharedCells::raise_to(records[all.hits[own][i]][Hit::seat_word], begin + i);
    });
  });
  return winners;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
