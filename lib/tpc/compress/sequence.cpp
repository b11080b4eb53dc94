#include "tpc/compress/sequence.hpp"

#include "tpc/compress/strand.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {
namespace {

/// For each cluster, how often the defined order was left before it. Empty if never.
Buffer<int> runs_of(Executor& executor, PackedView clusters, int n) {
  const auto falls = [clusters, n](Lanes at) {
    const auto keys_at = [&](Int i) { return gather_record<Packed>(clusters, min(i, n - 1)).keys(); };
    const auto own = keys_at(at.index()), next = keys_at(at.index() + 1);
    Mask is_lower = false;
    for (int key = Packed::n_keys - 1; key >= 0; --key)
      is_lower = next[key] < own[key] || (next[key] == own[key] && is_lower);
    return is_lower;
  };
  if (!find_first(executor, n, falls)) return {};
  auto runs = executor.allocate<int>(n + 1);
  executor.for_lanes(n, [falls, to = runs.view()](Lanes at) { at.store(to, ones_where(falls(at))); });
  scan(executor, runs.view(), n);
  return runs;
}

/// A *leg* runs outwards or inwards. The direction of flight is not always known, so the last leg stays like the first.
/// This gives 0 to the clusters that no other leg has, and 1 to all others.
Buffer<int> without_middle_legs(Executor& executor, PackedView clusters, int n, const Links& links) {
  const auto tracks = executor.allocate<int>(links.size);
  executor.for_lanes(links.size, [links, to = tracks.view()](Lanes at) { at.store(to, at.load(links.track)); });
  const auto begin = stretches_of(executor, tracks);
  const auto is_kept = executor.allocate<int>(links.size);
  executor.for_each(begin.size() - 1, [=, begin = begin.view(), is_kept = is_kept.view()](int track) {
    constexpr int least_return = 6; // Rows; a sector's corners alone make 4.
    const int first = begin[track], last = begin[track + 1] - 1;
    const auto row_at = [&](int link) { return field(clusters[links.cluster[link]][0], pad_bits, 8); };
    const auto end_of_leg = [&](int link, int end, int step) {
      const int start = row_at(link);
      for (int low = start, high = start; link != end; link += step) {
        const int row = row_at(link);
        low = min(low, row), high = max(high, row);
        if (min(high - start, high - row) >= least_return || min(start - low, row - low) >= least_return) break;
      }
      return link;
    };
    const int after_first = end_of_leg(first, last, 1), before_last = end_of_leg(last, first, -1);
    // Where it passes the inner wall, a primary may have been joined to it.
    constexpr int wall_rows = 3, rows_in_30_cm = 40;
    bool meets_wall = false;
    for (int link = after_first; link < before_last; ++link) meets_wall = meets_wall || row_at(link) < wall_rows;
    for (int link = first; link <= last; ++link)
      is_kept[link] =
          link <= after_first || link >= before_last || (meets_wall && row_at(link) < rows_in_30_cm) ? 1 : 0;
  });
  auto stays = executor.filled(n, 1);
  for (const int value : {0, 1}) {
    executor.for_lanes(links.size, [=, is_kept = is_kept.view(), to = stays.view()](Lanes at) {
      Shared::write(to, at.load(links.cluster), value, at.active() && at.load(is_kept) == value);
    });
  }
  return stays;
}

struct Chains {
  Buffer<int> members;            ///< Clusters, chain after chain.
  Buffer<Record<Packed>> records; ///< Theirs.
  Buffer<int> begin;              ///< Of each chain, and then the end.
};

/// Each cluster that `stays` goes with the first track that has it.
Chains cut_into_chains(Executor& executor, RowsView rows, PackedView clusters, const Buffer<int>& stays,
                       const Links& links) {
  const auto owners = executor.filled(stays.size(), links.size);
  executor.with_cells([&]<class Cells>(Cells) {
    executor.for_lanes(links.size, [links, to = owners.view()](Lanes at) {
      Scatters<Cells>::lower_to(to, at.load(links.cluster), at.index(), at.active());
    });
  });
  const auto owned = compact(executor, links.size, [links, owners = owners.view(), stays = stays.view()](Lanes at) {
    return gather(owners, at.load(links.cluster)) == at.index() && gather(stays, at.load(links.cluster)) != 0;
  });
  const int n = owned.size();
  Chains chains{executor.allocate<int>(n)};
  executor.for_lanes(n, [links, owned = owned.view(), to = chains.members.view()](Lanes at) {
    at.store(to, gather(links.cluster, at.load(owned)));
  });
  chains.records = take(executor, clusters, chains.members);
  chains.begin = compact(executor, n + 1, [=, owned = owned.view(), records = chains.records.view()](Lanes at) {
    constexpr int longest_wait = 60 << fraction_bits;
    const Mask is_inner = at.index() > 0 && at.index() < n;
    if (!any(is_inner)) return !is_inner;
    const Int own = select(is_inner, at.index(), 1), before = own - 1;
    const Cluster cluster = cluster_at(records, own), last = cluster_at(records, before);
    const Mask is_near =
        cluster.sector == last.sector || cluster.sector == neighbour_of(last, gather(rows, last.row)[3]);
    return !(is_inner && is_near && abs(cluster.row - last.row) <= longest_step &&
             abs(cluster.time - last.time) < longest_wait &&
             gather(links.track, gather(owned, own)) == gather(links.track, gather(owned, before)));
  });
  return chains;
}

} // namespace

Sequence line_up(Executor& executor, RowsView rows, const Buffer<Record<Packed>>& clusters, const Links& links,
                 const tpc::CompressorSettings& settings) {
  const int n = clusters.size();
  const PackedView records = clusters.view();
  const auto runs = runs_of(executor, records, n);
  auto order = count_to(executor, n);
  if (runs.size() > 0) sort_clusters(executor, records, order);

  // Each cluster gets the length of the chain that it starts.
  const auto lengths =
      settings.drop_looper_legs ? without_middle_legs(executor, records, n, links) : executor.filled(n, 1);
  const Chains chains = cut_into_chains(executor, rows, records, lengths, links);
  const auto length = lengths.view(), members = chains.members.view(), begin = chains.begin.view();
  const int n_chains = chains.begin.size() - 1;
  executor.for_lanes(chains.members.size(), [=](Lanes at) { scatter(length, at.load(members), 0, at.active()); });
  executor.for_lanes(n_chains, [=](Lanes at) {
    scatter(length, gather(members, at.load(begin)), at.load(begin + 1) - at.load(begin), at.active());
  });

  const auto starts = compact(
      executor, n, [=, order = order.view()](Lanes at) { return gather(length, at.load(order)) > 0; },
      [order = order.view()](Lanes at) { return at.load(order); });
  const auto places = executor.allocate<int>(starts.size() + 1);
  executor.for_lanes(starts.size(), [=, starts = starts.view(), to = places.view()](Lanes at) {
    at.store(to, gather(length, at.load(starts)));
  });
  const int size = scan(executor, places.view(), starts.size()).value();

  const bool has_runs = runs.size() > 0 && settings.rounding == tpc::Rounding::none;
  Sequence sequence{executor.allocate<Record<Packed>>(size), executor.allocate<int>(has_runs ? size : 0)};
  const auto put = [has_runs, runs = runs.view(), to = sequence.clusters.view(),
                    to_runs = sequence.runs.view()](int place, int cluster, const Record<Packed>& record) {
    to[place] = record;
    if (has_runs) to_runs[place] = runs[cluster];
  };
  const View<int> place_of = length; // It has served.
  executor.for_each(starts.size(), [=, starts = starts.view(), places = places.view()](int i) {
    put(place_of[starts[i]] = places[i], starts[i], records[starts[i]]);
  });
  executor.for_warps(n_chains, [=, along = chains.records.view()](const Warp& warp, int chain) {
    const int second = begin[chain] + 1, place = place_of[members[second - 1]] + 1;
    warp.for_each(begin[chain + 1] - second, [&](int i) {
      Record<Packed> record = along[second + i];
      record[1] |= Sequence::follows;
      put(place + i, members[second + i], record);
    });
  });
  return sequence;
}

} // namespace driftlane::DRIFTLANE_BACK_END::compression
