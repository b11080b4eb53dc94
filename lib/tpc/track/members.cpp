#include "tpc/track/members.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

Members list_members(Executor& executor, const Hits& hits, const Chains& chains, View<const int> paths,
                     const Attachments& attached) {
  const int n_entries = chains.hits.size();
  const auto hit_of = chains.hits.view(), chain_of = chains.chain_of_entry.view(), cluster_of = hits.cluster.view();
  const auto first_entries = executor.filled(hits.size(), n_entries);
  const auto is_inlier = [paths](Lanes at) { return at.load(paths) != InwardFits::outlier; };
  executor.for_lanes(n_entries, [=, first = first_entries.view()](Lanes at) {
    Shared::lower_to(first, at.load(hit_of), at.index(), at.active() && is_inlier(at));
  });
  const auto kept = executor.allocate<int>(n_entries + 1);
  const auto kept_before = kept.view();
  executor.for_lanes(n_entries, [=, first_entries = first_entries.view()](Lanes at) {
    const Int first = min(gather(first_entries, at.load(hit_of)), at.safe_index());
    at.store(kept_before,
             ones_where(is_inlier(at) && (first == at.index() || gather(chain_of, first) != at.load(chain_of))));
  });
  const int n = scan(executor, kept_before, n_entries) + attached.hit.size();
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

} // namespace driftlane::DRIFTLANE_BACK_END
