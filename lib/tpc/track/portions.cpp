#include "tpc/track/portions.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// `slab_of(Lanes or Int)` is negative for a cluster that is left out. As the cluster finder sorts them, a slab's
/// clusters come in a long run for each pad row, so they are grouped by runs.
template <class SlabOf> Portions share_out(Executor& executor, int n, const Slabs& slabs, const SlabOf& slab_of) {
  const auto lasts = compact<true>(executor, n, [n, slab_of](Lanes at) {
    const Int next = at.first() + Lane::width < n ? slab_of(at.shifted(1)) : slab_of(min(at.index() + 1, n - 1));
    return at.index() == n - 1 || slab_of(at) != next;
  });
  const auto first_of = [lasts = lasts.view()](Int run) {
    return select(run > 0, gather(lasts, max(run - 1, 0)) + 1, 0);
  };
  auto runs = count_to(executor, lasts.size());
  const auto keys = sort_by(executor, runs, bits_below(slabs.count + 1), [=, lasts = lasts.view()](Int run) {
    const Int slab = slab_of(gather(lasts, run));
    return select(slab < 0, slabs.count, slab);
  });
  const auto first_runs = offsets_of(executor, keys, slabs.count);
  Portions portions{{}, executor.allocate<int>(runs.size()), executor.allocate<int>(runs.size() + 1)};
  const auto first_rows = portions.first_rows.view(), offsets = portions.offsets.view();
  executor.for_lanes(runs.size(), [=, runs = runs.view(), lasts = lasts.view()](Lanes at) {
    at.store(first_rows, first_of(at.load(runs)));
    at.store(offsets, gather(lasts, at.load(runs)) + 1 - first_of(at.load(runs)));
  });
  scan(executor, offsets, runs.size());

  struct Start {
    int run, row;
  };
  const auto starts = executor.allocate<Start>(first_runs.size());
  executor.for_each(starts.size(), [offsets, runs = first_runs.view(), to = starts.view()](int i) {
    to[i] = {runs[i], offsets[runs[i]]};
  });
  const std::vector<Start> start = executor.download(starts);
  for (int first = 0, end = 1; end <= slabs.count; ++end) {
    const int size = start[end].row - start[first].row, run = start[first].run;
    if (size > 0 && size < BackEnd::portion_size && start[end].row < start.back().row) continue;
    if (size > 0)
      portions.list.push_back(
          {slabs.part(first, end), SomeRows{first_rows + run, offsets + run, start[end].run - run, size}});
    first = end;
  }
  return portions;
}

} // namespace

Portions portions_of_slabs(Executor& executor, const ClusterViews& clusters, const Slabs& slabs) {
  Portions portions = share_out(executor, clusters.size, slabs, [slabs, time = clusters.time](auto at) {
    return slabs.slab_at(slabs.depth_at(read(time, at)));
  });
  if (portions.list.size() == 1) portions.list[0].rows.reset();
  return portions;
}

Portions portions_of_seams(Executor& executor, const ClusterViews& clusters, const Slabs& slabs, View<const int> uses) {
  return share_out(executor, clusters.size, slabs.seams(), [slabs, uses, time = clusters.time](auto at) {
    const Float depth = slabs.depth_at(read(time, at));
    const Mask is_left = read(uses, at) == 0 && abs(depth - slabs.nearest_edge(depth)) < slabs.seam_reach;
    return select(is_left, slabs.seams().slab_at(depth), -1);
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
