#include "tpc/cluster/order.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {
namespace {

Mask comes_before(const PackedCluster& a, const PackedCluster& b, Mask if_equal) {
  const auto decide = [](Int x, Int y, Mask if_same) { return x < y || (x == y && if_same); };
  return decide(a.time, b.time, decide(a.shape, b.shape, decide(a.charges, b.charges, decide(a.tag, b.tag, if_equal))));
}

/// The clusters that are kept, sorted by line and by the leading bits of their time.
struct RoughOrder {
  Buffer<int> key;
  Buffer<int> cluster;
};

int first_line_of(int cru) { return cru / tpc::n_regions * tpc::n_rows + pad_map().first_row[cru % tpc::n_regions]; }

RoughOrder order_roughly(Executor& executor, const LooseClusters& loose, const Portion& portion, float time_shift) {
  const int first_line = first_line_of(portion.first_cru);
  const int line_bits = bits_below(first_line_of(portion.end_cru) - first_line);
  const int all_time_bits = bits_below(64 * (loose.n_time_bins + 3 + static_cast<int>(max(-time_shift, 0.0F))));
  // Enough for ties to be few, and no coarser than 16 time bins however few the clusters.
  const int time_bits =
      min(min(max(bits_below(loose.size()) + 7 - line_bits, all_time_bits - 10), all_time_bits), 31 - line_bits);

  const auto lines = loose.line.view();
  auto kept = compact(executor, loose.size(), [lines](Lanes at) { return at.load(lines) != LooseClusters::dropped; });
  auto keys = sort_by(executor, kept, line_bits + time_bits, [=, times = loose.time.view()](Int cluster) {
    return (gather(lines, cluster) - first_line) << time_bits | gather(times, cluster) >> (all_time_bits - time_bits);
  });
  return {std::move(keys), std::move(kept)};
}

/// The few clusters that share a key find their places among each other.
void break_ties(Executor& executor, const LooseClusters& loose, RoughOrder& order) {
  const int n = order.key.size();
  const auto key = order.key.view();
  const auto tied = compact(executor, n, [=](Lanes at) {
    const Mask has_previous = at.active() && at.index() > 0;
    return (has_previous && gather(key, at.index() - 1, has_previous) == at.load(key)) ||
           (at.index() < n - 1 && at.load(key + 1) == at.load(key));
  });
  const auto places = executor.allocate<int>(tied.size());
  const auto clusters = executor.allocate<int>(tied.size());
  executor.for_lanes(tied.size(), [=, tied = tied.view(), cluster = order.cluster.view(), packed = loose.packed.view(),
                                   places = places.view(), clusters = clusters.view()](Lanes at) {
    const Int own = at.load(tied);
    const auto packed_at = [&](Int place) { return gather_record<PackedCluster>(packed, gather(cluster, place)); };
    const PackedCluster mine = packed_at(own);
    Int place = own;
    for (const int step : {-1, 1}) {
      Mask is_tied = at.active();
      for (Int other = own + step; any(is_tied); other = other + step) {
        is_tied = is_tied && other >= 0 && other < n;
        is_tied = is_tied && gather(key, other, is_tied) == gather(key, own);
        const Mask is_before = comes_before(packed_at(select(is_tied, other, own)), mine, step < 0);
        place = place + select(is_tied && is_before != Mask(step < 0), step, 0);
      }
    }
    at.store(places, place);
    at.store(clusters, gather(cluster, own));
  });
  executor.for_lanes(tied.size(), [places = places.view(), clusters = clusters.view(), to = order.cluster.view()](
                                      Lanes at) { scatter(to, at.load(places), at.load(clusters), at.active()); });
}

} // namespace

SortedClusters sort_clusters(Executor& executor, const LooseClusters& loose, const Portion& portion, float time_shift) {
  RoughOrder order = order_roughly(executor, loose, portion, time_shift);
  break_ties(executor, loose, order);
  SortedClusters sorted{take(executor, loose.packed, order.cluster)};
  if (loose.label_ranges.size() == 0) return sorted;

  const int n = order.cluster.size();
  const auto range_buffer = take(executor, loose.label_ranges, order.cluster);
  sorted.label_begin = executor.allocate<int>(n + 1);
  const auto ranges = range_buffer.view();
  const auto begin = sorted.label_begin.view();
  executor.for_each(n, [=](int cluster) { begin[cluster] = ranges[cluster].size; });
  sorted.labels = executor.allocate<std::uint64_t>(scan(executor, begin, n));
  executor.for_each(n, [=, from = loose.labels.view(), to = sorted.labels.view()](int cluster) {
    for (int i = 0; i < ranges[cluster].size; ++i) to[begin[cluster] + i] = from[ranges[cluster].begin + i];
  });
  return sorted;
}

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
