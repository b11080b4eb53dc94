#include "tpc/track/ambiguity.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

Candidates::Candidates(Executor& executor, const Count& n) {
  if (n.exceeds(Segments::max_count)) throw InputError("the input makes over 8 million seeds; pass it in parts");
  hits_ = executor.allocate<std::array<int, most_hits>>(n);
  n_hits_ = executor.allocate<int>(n);
  status_ = executor.allocate<int>(n);
}

Buffer<int> Candidates::resolve_ambiguities(Executor& executor, const Context& context, int min_hits,
                                            Segments& segments) const {
  const Count& n = status_.count();
  const Views all = views();
  const auto bids = segments.bid_for_hit.view();
  const auto rank_of = [all](int own) { return (most_hits - all.n_hits[own]) * Segments::max_count + own; };
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_warps(n, [=](const Warp& warp, int own) {
      warp.once([&] {
        const int status = all.status[own];
        if (status == Status::rejected || (status == Status::open && all.n_hits[own] < min_hits)) all.n_hits[own] = 0;
      });
      warp.for_each(all.n_hits[own],
                    [&, rank = rank_of(own)](int i) { Cells::lower_to(bids[all.hits[own][i]], rank); });
    });
  });
  const auto first_slots = executor.allocate<int>(n + 1);
  executor.for_warps(
      n, [=, sizes = first_slots.view(), own_share = context.settings.segment_own_share](const Warp& warp, int own) {
        int n_won = 0;
        warp.for_each(all.n_hits[own],
                      [&, rank = rank_of(own)](int i) { n_won += bids[all.hits[own][i]] == rank ? 1 : 0; });
        n_won = warp.tally(n_won)[1];
        warp.once([&] {
          const bool stands = all.status[own] == Status::linked ||
                              (n_won >= min_hits && to_float(n_won) >= own_share * to_float(all.n_hits[own]));
          if (!stands) all.status[own] = Status::rejected;
          sizes[own] = stands ? all.n_hits[own] : 0;
        });
      });
  executor.for_warps(n, [=](const Warp& warp, int own) {
    if (all.status[own] == Status::rejected)
      warp.for_each(all.n_hits[own], [&](int i) { SharedCells::write(bids[all.hits[own][i]], Segments::no_bid); });
  });

  auto winners = compact(executor, n, [all](Lanes at) { return at.load(all.status) != Status::rejected; });
  const int first_segment = segments.count, first_slot = segments.n_slots;
  const Count n_new_slots = scan(executor, first_slots.view(), n);
  segments.add(executor, winners.size(), n_new_slots.value());
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_warps(winners.size(), [=, winners = winners.view(), offsets = first_slots.view(),
                                        index = context.index, to = segments.views()](const Warp& warp, int number) {
      const int own = winners[number], segment = first_segment + number, begin = first_slot + offsets[own];
      warp.once([&] { to.begin[segment + 1] = begin + all.n_hits[own]; });
      warp.for_each(all.n_hits[own], [&](int i) {
        const int hit = all.hits[own][i];
        to.hit_in_slot[begin + i] = hit;
        to.segment_of_slot[begin + i] = segment;
        Cells::raise_to(to.slot_of_hit[hit], begin + i);
        index.use(hit);
      });
    });
  });
  return winners;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
