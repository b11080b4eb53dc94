#include "tpc/compress/cluster.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {

std::array<int, 2> span_of_times(Executor& executor, PackedView clusters, View<const int> indices, int n) {
  constexpr int latest = (1 << time_bits) - 1;
  const Chunks chunks(n);
  const auto highest = executor.filled(2, 0);
  executor.for_warps(chunks.count(), [=, to = highest.view()](const Warp& warp, int chunk) {
    Int early = 0, late = 0;
    warp.for_lanes(chunks.begin(chunk), chunks.end(chunk), [&](Lanes at) {
      const Int time =
          gather_record<Packed>(clusters, gather(indices, select(at.active(), at.index(), at.first()))).time & latest;
      early = max(early, latest - time);
      late = max(late, time);
    });
    const std::array found{warp.highest(early), warp.highest(late)};
    warp.once([&] { SharedCells::raise_to(to[0], found[0]), SharedCells::raise_to(to[1], found[1]); });
  });
  const std::vector<int> found = executor.download(highest);
  return {latest - found[0], found[1]};
}

// One key, of the line and the leading bits of the time, settles nearly all.
void sort_clusters(Executor& executor, PackedView clusters, Buffer<int>& order) {
  constexpr int key_bits = 31, bits_for_time = key_bits - Cluster::line_bits;
  const int n = order.size();
  if (n < 2) return;
  const auto [earliest, latest] = span_of_times(executor, clusters, order.view(), n);
  const int shift = max(bits_below(latest - earliest + 1) - bits_for_time, 0);
  const auto keys = sort_by(executor, order, key_bits, [clusters, shift, earliest = earliest](Int i) {
    const Cluster cluster = cluster_at(clusters, i);
    return cluster.line() << bits_for_time | max(cluster.time - earliest, 0) >> shift;
  });

  const auto places = compact(executor, n, [n, keys = keys.view()](Lanes at) {
    const Int own = at.load(keys);
    if (at.first() > 0 && at.first() + Lane::width < n) return own == at.load(keys + -1) || own == at.load(keys + 1);
    const auto is_like = [&](Int other) {
      return is_below(other, n) && gather(keys, other, is_below(other, n)) == own;
    };
    return is_like(at.index() - 1) || is_like(at.index() + 1);
  });
  auto tied = take(executor, order, places);
  for (int key = Packed::n_keys - 1; key >= 0; --key)
    sort_by(executor, tied, time_bits,
            [clusters, key](Int i) { return gather_record<Packed>(clusters, i).keys()[key]; });
  executor.for_lanes(places.count(), [order = order.view(), places = places.view(), tied = tied.view()](Lanes at) {
    scatter(order, at.load(places), at.load(tied), at.active());
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::compression
