#include "tpc/track/members.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// For each entry: 0 for an outlier, or for a hit that its chain has had before; else 1. It has room for a scan.
Buffer<int> mark_kept(Executor& executor, const Hits& hits, const Chains& chains, View<const int> paths) {
  const int n = chains.hits.size();
  const auto hit_of = chains.hits.view(), chain_of = chains.chain_of_entry.view();
  auto kept = executor.allocate<int>(n + 1);
  const auto n_uses = executor.filled(hits.size(), 0);
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_lanes(n, [=, kept = kept.view(), n_uses = n_uses.view()](Lanes at) {
      const Mask is_inlier = at.active() && at.load(paths) != InwardFits::outlier;
      at.store(kept, ones_where(is_inlier));
      Scatters<Cells>::add(n_uses, at.load(hit_of), 1, is_inlier);
    });
  });
  auto contested = compact(executor, n, [=, kept = kept.view(), n_uses = n_uses.view()](Lanes at) {
    return at.load(kept) != 0 && gather(n_uses, at.load(hit_of)) > 1;
  });
  sort_by(executor, contested, bits_below(hits.size()), [hit_of](Int entry) { return gather(hit_of, entry); });
  executor.for_each(contested.count() - 1, [=, entries = contested.view(), kept = kept.view()](int i) {
    const int before = entries[i], entry = entries[i + 1];
    if (hit_of[entry] == hit_of[before] && chain_of[entry] == chain_of[before]) kept[entry] = 0;
  });
  return kept;
}

} // namespace

Members list_members(Executor& executor, const Hits& hits, const Chains& chains, View<const int> paths,
                     const Attachments& attached) {
  const int n_entries = chains.hits.size();
  const auto hit_of = chains.hits.view(), chain_of = chains.chain_of_entry.view(), cluster_of = hits.source.view();
  const auto kept = mark_kept(executor, hits, chains, paths);
  const auto kept_before = kept.view();
  const int n_kept = scan(executor, kept_before, n_entries).value(), n = n_kept + attached.hit.size();
  const auto attached_offsets = offsets_of(executor, attached.entry, n_entries);
  const auto attached_before = attached_offsets.view();

  Members members{executor.allocate<int>(chains.size() + 1), executor.allocate<int>(n), executor.allocate<int>(n)};
  const auto put = [=, tracks = members.track.view(), clusters = members.cluster.view()](int place, int entry,
                                                                                         int hit) {
    tracks[place] = chain_of[entry];
    clusters[place] = cluster_of[hit];
  };
  executor.for_each(n_entries, [=](int entry) {
    if (kept_before[entry + 1] > kept_before[entry])
      put(kept_before[entry] + attached_before[entry + 1], entry, hit_of[entry]);
  });
  executor.for_each(attached.hit.size(), [=, entries = attached.entry.view(), its_hits = attached.hit.view()](int i) {
    put(kept_before[entries[i]] + i, entries[i], its_hits[i]);
  });
  executor.for_each(members.begin.size(), [=, entries = chains.begin.view(), begin = members.begin.view()](int track) {
    begin[track] = kept_before[entries[track]] + attached_before[entries[track]];
  });
  return members;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
