#include "vertex/v0_table.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// In `order`, the V0s of one pair of tracks are neighbours.
Buffer<int> best_of_each_pair(Executor& executor, View<const Record<V0Rank>> ranks, const Buffer<int>& order) {
  const int n = order.size();
  const auto best = executor.filled(n, -1);
  executor.for_each(n, [n, ranks, order = order.view(), best = best.view()](int first) {
    const auto is_same_pair = [&](int i) {
      return ranks[order[i]][1] == ranks[order[first]][1] && ranks[order[i]][2] == ranks[order[first]][2];
    };
    const auto pointing = [&](int i) { return float_of(ranks[order[i]][3]); };
    if (first > 0 && is_same_pair(first - 1)) return;
    int winner = first;
    for (int i = first + 1; i < n && is_same_pair(i); ++i) winner = pointing(i) > pointing(winner) ? i : winner;
    best[first] = order[winner];
  });
  const auto winner = [best = best.view()](Lanes at) { return at.load(best); };
  return compact(executor, n, [winner](Lanes at) { return winner(at) >= 0; }, winner);
}

} // namespace

Buffer<int> in_table_order(Executor& executor, const TrackSource& source, const Buffer<Record<V0Rank>>& ranks,
                           Buffer<int> order, bool best_only) {
  const auto rows_of = [ranks = ranks.view()](Int i) { return gather_record<V0Rank>(ranks, i).rows; };
  const auto by_collision = [&] {
    sort_by(executor, order, bits_below(source.n_collisions), [=](Int i) { return rows_of(i).collision; });
  };
  if (best_only) by_collision();
  sort_by(executor, order, bits_below(source.n_tracks), [=](Int i) { return rows_of(i).pos; });
  sort_by(executor, order, bits_below(source.n_tracks), [=](Int i) { return rows_of(i).neg; });
  if (best_only) order = best_of_each_pair(executor, ranks.view(), order);
  by_collision();
  return order;
}

V0s output_v0s(Executor& executor, const TrackSource& source, float miss_max, const Buffer<Record<RefittedV0>>& v0s,
               const Buffer<int>& chosen) {
  V0s table;
  const int n = chosen.size();
  const auto out = [&](auto& column) { return executor.output(column, n); };
  executor.for_lanes(
      n,
      [v0s = v0s.view(), chosen = chosen.view(), common = V0Output::of(executor, table, n, source.collisions, miss_max),
       fitted_as = out(table.fitted_as), k0s = out(table.sigma_mass_k0s), lambda = out(table.sigma_mass_lambda),
       antilambda = out(table.sigma_mass_antilambda)](Lanes at) {
        const auto its = gather_record<RefittedV0>(v0s, at.load(chosen));
        common.store(at, its.v0);
        at.store(fitted_as, its.fitted_as);
        at.store(k0s, its.sigma_k0s);
        at.store(lambda, its.sigma_lambda);
        at.store(antilambda, its.sigma_antilambda);
      },
      Work::medium);
  return table;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
