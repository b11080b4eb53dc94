#include "tpc/track/portions.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// The shortest run of these slabs that holds all the clusters.
Slabs occupied(Executor& executor, const ClusterViews& clusters, const Slabs& slabs) {
  const auto range = executor.upload(std::vector{slabs.count - 1, 0});
  executor.for_lanes(clusters.size, [slabs, time = clusters.time, range = range.view()](Lanes at) {
    const Int slab = slabs.slab_at(slabs.depth_at(at.load(time)));
    Shared::lower_to(range, 0, slab, at.active() && slab < SharedCells::read(range[0]));
    Shared::raise_to(range, 1, slab, at.active() && slab > SharedCells::read(range[1]));
  });
  const std::vector<int> ends = executor.download(range);
  return slabs.part(min(ends[0], ends[1]), ends[1] + 1);
}

Portions share_out(Executor& executor, const ClusterViews& clusters, const Slabs& slabs, Buffer<int> rows) {
  const auto keys = sort_by(executor, rows, bits_below(slabs.count), [slabs, time = clusters.time](Int row) {
    return slabs.slab_at(slabs.depth_at(gather(time, row)));
  });
  const std::vector<int> begin = executor.download(offsets_of(executor, keys, slabs.count));
  Portions portions{{}, std::move(rows)};
  for (int first = 0, end = 1; end <= slabs.count; ++end) {
    const int size = begin[end] - begin[first];
    if (size > 0 && size < BackEnd::portion_size && begin[end] < begin.back()) continue;
    if (size > 0)
      portions.list.push_back({slabs.part(first, end), SomeRows{portions.rows.view() + begin[first], size}});
    first = end;
  }
  return portions;
}

} // namespace

Portions portions_of_slabs(Executor& executor, const ClusterViews& clusters, const Slabs& slabs) {
  const Slabs used = occupied(executor, clusters, slabs);
  if (used.count == 1 || clusters.size <= BackEnd::portion_size) return {{{used, std::nullopt}}, {}};
  return share_out(executor, clusters, used, count_to(executor, clusters.size));
}

Portions portions_of_seams(Executor& executor, const ClusterViews& clusters, const Slabs& slabs, View<const int> uses) {
  auto rows = compact<true>(executor, clusters.size, [slabs, uses, time = clusters.time](Lanes at) {
    const Float depth = slabs.depth_at(at.load(time));
    return at.load(uses) == 0 && abs(depth - slabs.nearest_edge(depth)) < slabs.seam_reach;
  });
  return rows.size() > 0 ? share_out(executor, clusters, slabs.seams(), std::move(rows)) : Portions{};
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
