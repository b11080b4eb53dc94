#include "stages.hpp"
#include "tpc/cluster/intake.hpp"
#include "tpc/cluster/order.hpp"
#include "tpc/raw/decode.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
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

/// Portions come by CRU, so their clusters only need to be put end to end.
tpc::FoundClusters join_portions(Executor& executor, const std::vector<SortedClusters>& portions) {
  std::vector<int> first_cluster{0}, first_label{0};
  for (const SortedClusters& portion : portions) {
    first_cluster.push_back(checked_count(std::int64_t{first_cluster.back()} + portion.packed.size(), "clusters"));
    first_label.push_back(checked_count(std::int64_t{first_label.back()} + portion.labels.size(), "cluster labels"));
  }
  tpc::FoundClusters table;
  const auto out = [&](auto& column) { return executor.output(column, first_cluster.back()); };
  const WriteCluster write{out(table.sector), out(table.row),       out(table.pad),
                           out(table.time),   out(table.sigma_pad), out(table.sigma_time),
                           out(table.q_max),  out(table.q_tot),     out(table.flags)};
  const auto owners = executor.output(table.labels.cluster, first_label.back());
  const auto particles = executor.output(table.labels.particle, first_label.back());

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
  return table;
}

class ClusterFinder final : public detail::ClusterEngine {
public:
  ClusterFinder(const DeviceContext& device, const tpc::ClusterSettings& settings)
      : executor_(device), pads_(executor_), settings_(settings) {}

  tpc::FoundClusters run(const tpc::Pages& pages, const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    const GainFactors gains(executor_, pads_, conditions.pad_gains);
    PagePortions source(executor_, pages);
    auto clusters = find(source.portions(), nullptr, [&](Executor& worker, const Portion& portion) {
      Samples samples = source.decode(worker, pads_, portion);
      apply_gains(worker, samples, gains);
      return samples;
    });
    clusters.faults = source.faults();
    clusters.triggers = source.triggers();
    return clusters;
  }

  tpc::FoundClusters run(const tpc::Digits& digits, const tpc::Conditions& conditions,
                         const tpc::DigitLabels& labels) override {
    const Executor::Call call(executor_);
    const GainFactors gains(executor_, pads_, conditions.pad_gains);
    const DigitPortions source(executor_, pads_, digits);
    std::optional<LabelIndex> index;
    if (labels.size() > 0) index.emplace(executor_, labels, static_cast<int>(digits.size()));
    return find(source.portions(), index ? &*index : nullptr, [&](Executor& worker, const Portion& portion) {
      return source.take_in(worker, portion, gains, settings_.threshold);
    });
  }

private:
  template <class Source>
  tpc::FoundClusters find(const std::vector<Portion>& portions, const LabelIndex* labels, const Source& samples_of) {
    std::vector<SortedClusters> results(portions.size());
    std::vector<std::size_t> n_late(portions.size());
    executor_.for_portions(portions.size(), [&](Executor& worker, int number) {
      const Portion& portion = portions[number];
      Samples samples = samples_of(worker, portion);
      n_late[number] = void_late_samples(worker, samples, Fragments(settings_).end());
      const SlicedSamples sliced(worker, std::move(samples), portion);
      const NoisyPads noisy = find_noisy_pads(worker, pads_, sliced, settings_);
      const auto own_labels = labels != nullptr ? std::optional(labels->views(portion.begin)) : std::nullopt;
      results[number] = sort_clusters(worker, cluster_tiles(worker, pads_, sliced, noisy, settings_, own_labels),
                                      portion, settings_.time_shift);
    });
    auto clusters = join_portions(executor_, results);
    for (const std::size_t n : n_late) clusters.n_late_digits += n;
    return clusters;
  }

  Executor executor_;
  PadTables pads_;
  tpc::ClusterSettings settings_;
};

} // namespace

std::unique_ptr<detail::ClusterEngine> make_cluster_finder(const DeviceContext& device,
                                                           const tpc::ClusterSettings& settings) {
  return std::make_unique<ClusterFinder>(device, settings);
}

} // namespace driftlane::DRIFTLANE_BACK_END
