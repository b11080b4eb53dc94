#include "tpc/track/ambiguity.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

Candidates::Candidates(Executor& executor, int n) {
  if (n > Segments::max_count) throw InputError("the input makes over 8 million seeds; pass it in parts");
  hits_ = executor.allocate<std::array<int, most_hits>>(n);
  n_hits_ = executor.allocate<int>(n + 1);
  status_ = executor.allocate<int>(n);
}

Buffer<int> Candidates::resolve_ambiguities(Executor& executor, const Context& context, int min_hits,
                                            Segments& segments) const {
  const int n = status_.size();
  const Views all = views();
  const auto best_ranks = executor.filled(segments.slot_of_hit.size(), std::numeric_limits<int>::max());
  const auto rank_of = [all](int own) { return (most_hits - all.n_hits[own]) * Segments::max_count + own; };
  const auto n_wanted = [all, min_hits](int own) {
    const bool takes_part =
        all.status[own] == Status::linked || (all.status[own] == Status::open && all.n_hits[own] >= min_hits);
    return takes_part ? all.n_hits[own] : 0;
  };
  executor.for_warps(n, [=, best = best_ranks.view()](const Warp& warp, int own) {
    warp.for_each(n_wanted(own), [&](int i) { SharedCells::lower_to(best[all.hits[own][i]], rank_of(own)); });
  });
  executor.for_warps(
      n, [=, best = best_ranks.view(), own_share = context.settings.segment_own_share](const Warp& warp, int own) {
        int n_won = 0;
        warp.for_each(n_wanted(own), [&](int i) { n_won += best[all.hits[own][i]] == rank_of(own) ? 1 : 0; });
        n_won = warp.tally(n_won)[1];
        warp.once([&] {
          if (all.status[own] == Status::linked ||
              (n_won >= min_hits && to_float(n_won) >= own_share * to_float(all.n_hits[own])))
            return;
          all.status[own] = Status::rejected;
          all.n_hits[own] = 0;
        });
      });

  auto winners = compact(executor, n, [all](Lanes at) { return at.load(all.status) != Status::rejected; });
  const int first_segment = segments.count, first_slot = segments.n_slots;
  segments.add(executor, winners.size(), scan(executor, all.n_hits, n));
  executor.for_warps(winners.size(), [=, winners = winners.view(), records = context.index.hits,
                                      to = segments.views()](const Warp& warp, int number) {
    const int own = winners[number], segment = first_segment + number;
    const int begin = first_slot + all.n_hits[own], end = first_slot + all.n_hits[own + 1];
    warp.once([&] { to.begin[segment + 1] = end; });
    warp.for_each(end - begin, [&](int i) {
      const int hit = all.hits[own][i];
      to.hit_in_slot[begin + i] = hit;
      to.segment_of_slot[begin + i] = segment;
      SharedCells::raise_to(to.slot_of_hit[hit], begin + i);
      SharedCells::set_bits(records[hit][Hit::tag_word], Hit::used_bit);
    });
  });
  return winners;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
