#include "tpc/track/truth.hpp"

#include "tpc/label_index.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

using labelling::LabelIndex;
namespace {

/// One for each label of each member of a track, by track.
struct Votes {
  Buffer<int> member, label; ///< The latter is a place in the index.
};

Votes list_votes(Executor& executor, const LabelIndex::Views& index, const Column<std::uint32_t>& members) {
  const int n_members = static_cast<int>(members.size());
  const auto clusters = executor.input(members);
  const auto first_vote = executor.allocate<int>(n_members + 1);
  executor.for_lanes(n_members, [index, clusters, counts = first_vote.view()](Lanes at) {
    const auto [begin, end] = gather_row<2>(index.begin, at.load(clusters));
    at.store(counts, end - begin);
  });
  const int n = scan(executor, first_vote.view(), n_members).value();
  Votes votes{executor.allocate<int>(n), executor.allocate<int>(n)};
  executor.for_each(n_members, [index, clusters, first = first_vote.view(), voters = votes.member.view(),
                                labels = votes.label.view()](int member) {
    for (int vote = first[member]; vote < first[member + 1]; ++vote) {
      voters[vote] = member;
      labels[vote] = index.begin[clusters[member]] + vote - first[member];
    }
  });
  return votes;
}

} // namespace

void label_tracks(Executor& executor, const tpc::ClusterLabels& labels, int n_clusters, tpc::FoundTracks& tracks) {
  const int n_tracks = static_cast<int>(tracks.size());
  const LabelIndex label_index(executor, labels.cluster, labels.particle, n_clusters, "cluster");
  const LabelIndex::Views index = label_index.views(0);
  const Votes votes = list_votes(executor, index, tracks.clusters.cluster);
  const auto voters = votes.member.view(), label_of = votes.label.view();

  auto order = count_to(executor, votes.member.size());
  for (const int half : {0, 1}) {
    const int bits = half == 0 ? 31 : LabelIndex::identity_bits - 31;
    auto keys = executor.allocate<int>(order.size());
    executor.for_each(order.size(), [=, order = order.view(), keys = keys.view()](int i) {
      keys[i] = static_cast<int>(LabelIndex::identity(index.labels[label_of[order[i]]]) >> 31 * half & 0x7FFFFFFF);
    });
    sort_by_key(executor, keys, order, bits);
  }
  const auto voting_tracks = sort_by(executor, order, bits_below(n_tracks),
                                     [voters, track_of = executor.input(tracks.clusters.track)](Int vote) {
                                       return gather(track_of, gather(voters, vote));
                                     });
  const auto first_vote = offsets_of(executor, voting_tracks, n_tracks);

  executor.for_each(n_tracks, [=, order = order.view(), first = first_vote.view(),
                               sizes = executor.input(tracks.n_clusters),
                               label = executor.output(tracks.label, n_tracks),
                               purity = executor.output(tracks.purity, n_tracks)](int track) {
    std::uint64_t best = tpc::Tracks::no_label, current = 0;
    int most = 0, n_for = 0;
    for (int i = first[track]; i < first[track + 1]; ++i) {
      const std::uint64_t named = index.labels[label_of[order[i]]];
      if (n_for == 0 || LabelIndex::identity(named ^ current) != 0) {
        current = named;
        n_for = 1;
      } else if (voters[order[i]] != voters[order[i - 1]]) {
        ++n_for;
      }
      if (n_for > most) best = current, most = n_for;
    }
    label[track] = best;
    purity[track] = static_cast<float>(most) / static_cast<float>(max(static_cast<int>(sizes[track]), 1));
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
