#include "tpc/cluster/table.hpp"

namespace driftlane::DRIFTLANE_BACK_END::clustering {
namespace {

struct WriteCluster {
  View<std::uint8_t> sector, row;
  View<float> pad, time, sigma_pad, sigma_time;
  View<std::uint16_t> q_max, q_tot;
  View<std::uint8_t> flags;

  void operator()(Lanes at, const PackedCluster& cluster) const {
    at.store(sector, cluster.tag >> 16);
    at.store(row, field(cluster.tag, 8, 8));
    at.store(pad, to_float(cluster.shape >> 16) * (1.0F / 64));
    at.store(time, to_float(cluster.time) * (1.0F / 64));
    at.store(sigma_time, to_float(field(cluster.shape, 8, 8)) * (1.0F / 32));
    at.store(sigma_pad, to_float(field(cluster.shape, 0, 8)) * (1.0F / 32));
    at.store(q_max, cluster.charges >> 16);
    at.store(q_tot, field(cluster.charges, 0, 16));
    at.store(flags, field(cluster.tag, 0, 8));
  }
};

/// Room that stays unused costs a CPU only addresses, so this takes enough to hardly ever move again.
template <class T> View<T> with_room(Executor& executor, Buffer<T>& buffer, int n_kept, int needed, double outlook) {
  return grown(executor, buffer, n_kept, needed, outlook > 1 ? 1.5 * outlook * needed : needed);
}

} // namespace

void ClusterTable::append(Executor& executor, const std::vector<SortedClusters>& portions, double outlook) {
  std::vector<int> first_cluster{n_clusters_}, first_label{n_labels_};
  for (const SortedClusters& portion : portions) {
    first_cluster.push_back(checked_count(std::int64_t{first_cluster.back()} + portion.packed.size(), "clusters"));
    first_label.push_back(checked_count(std::int64_t{first_label.back()} + portion.labels.size(), "cluster labels"));
  }
  const auto out = [&](auto& buffer) {
    return with_room(executor, buffer, n_clusters_, first_cluster.back(), outlook);
  };
  const WriteCluster write{out(sector_),     out(row_),   out(pad_),   out(time_), out(sigma_pad_),
                           out(sigma_time_), out(q_max_), out(q_tot_), out(flags_)};
  const auto owners = with_room(executor, owners_, n_labels_, first_label.back(), outlook);
  const auto particles = with_room(executor, particles_, n_labels_, first_label.back(), outlook);
  n_clusters_ = first_cluster.back();
  n_labels_ = first_label.back();

  executor.for_portions(portions.size(), [&](Executor& worker, int number) {
    const SortedClusters& portion = portions[number];
    const int first = first_cluster[number];
    worker.for_lanes(portion.packed.size(), [write, first, packed = portion.packed.view()](Lanes at) {
      write(at.shifted(first), gather_record<PackedCluster>(packed, at.safe_index()));
    });
    worker.for_each(portion.label_begin.size() - 1,
                    [first, begin = portion.label_begin.view(), labels = portion.labels.view(),
                     owners = owners + first_label[number], particles = particles + first_label[number]](int cluster) {
                      for (int i = begin[cluster]; i < begin[cluster + 1]; ++i) {
                        owners[i] = first + cluster;
                        particles[i] = labels[i];
                      }
                    });
  });
}

tpc::FoundClusters ClusterTable::finish(Executor& executor) && {
  const auto column = [&](auto& buffer) { return executor.into_column(std::move(buffer), n_clusters_); };
  tpc::FoundClusters table{{column(sector_), column(row_), column(pad_), column(time_), column(sigma_pad_),
                            column(sigma_time_), column(q_max_), column(q_tot_), column(flags_)}};
  table.labels = {executor.into_column(std::move(owners_), n_labels_),
                  executor.into_column(std::move(particles_), n_labels_)};
  return table;
}

} // namespace driftlane::DRIFTLANE_BACK_END::clustering
