#include "pixel/track/candidates.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

// In each round a hit belongs to the best candidate that is not yet rejected. One that would stand even if all those
// stood is taken, and one that has lost too much to taken ones is rejected. That gives what going through them one by
// one would.
Buffer<int> choose_tracks(Executor& executor, const Model& model, const Candidates& candidates, int n_hits) {
  constexpr int open = 0, taken = 1, rejected = 2;
  const int n = candidates.size();
  const Candidates::Slots slots = candidates.slots();
  const auto verdicts = executor.filled(n, open);
  const auto verdict = verdicts.view();
  const auto taker = executor.filled(n_hits, n);
  const auto claim = [&](const Buffer<int>& owners, const Buffer<int>& list, int wanted) {
    executor.with_cells([&]<class Cells>(Cells) {
      executor.for_lanes(
          list.count(),
          [=, owners = owners.view(), list = list.view()](Lanes at) {
            const Int own = at.load(list);
            Mask claims = at.active() && gather(verdict, own) == wanted;
            for (int slot = 0; slot < slots.count && any(claims); ++slot) {
              const Int hit = gather(slots[slot], own);
              claims = claims && hit >= 0;
              Scatters<Cells>::lower_to(owners, hit, own, claims);
            }
          },
          Work::medium);
    });
  };
  // In a jet two tracks may leave one cluster. A track needs a layer to spare for that, and the score of one.
  const auto judge = [&](const Buffer<int>& bidders, const Buffer<int>& list) {
    const float score_to_share = model.settings.score_min + 6;
    executor.for_lanes(
        list.count(),
        [=, bidder = bidders.view(), taker = taker.view(), list = list.view(), n_layers = candidates.n_layers.view(),
         score = candidates.score.view()](Lanes at) {
          const Int own = at.load(list);
          Int n_lost = 0, n_at_stake = 0;
          for (int slot = 0; slot < slots.count; ++slot) {
            const Int hit = gather(slots[slot], own);
            if (!any(hit >= 0)) break;
            const Mask is_lost = hit >= 0 && gather(taker, max(hit, 0)) < own;
            n_lost = n_lost + ones_where(is_lost);
            n_at_stake = n_at_stake + ones_where(is_lost || (hit >= 0 && gather(bidder, max(hit, 0)) < own));
          }
          const Int most = ones_where(gather(n_layers, own) > 3 && gather(score, own) > score_to_share);
          scatter(verdict, own, select(n_lost > most, rejected, select(n_at_stake > most, Int(open), taken)),
                  at.active());
        },
        Work::medium);
  };
  for (auto list = count_to(executor, n); list.size() > 0;) {
    const auto bidders = executor.filled(n_hits, n);
    claim(bidders, list, open);
    judge(bidders, list);
    claim(taker, list, taken);
    const auto own = [list = list.view()](Lanes at) { return at.load(list); };
    list = compact(executor, list.size(), [=](Lanes at) { return gather(verdict, own(at)) == open; }, own);
  }
  return compact(executor, n, [verdict](Lanes at) { return at.load(verdict) == taken; });
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
