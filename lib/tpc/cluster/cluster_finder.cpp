#include "stages.hpp"
#include "tpc/cluster/noisy_pads.hpp"
#include "tpc/cluster/tiles.hpp"
#include "tpc/raw/decode.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

Mask comes_before(const PackedCluster& a, const PackedCluster& b, Mask if_equal) {
  const auto decide = [](Int x, Int y, Mask if_same) { return x < y || (x == y && if_same); };
  return decide(a.time, b.time,
                decide(a.shape, b.shape, decide(a.charges, b.charges, decide(a.flags, b.flags, if_equal))));
}

/// Clusters sorted by line and by as many of the time's leading bits as fit one key.
struct RoughOrder {
  Buffer<int> key;
  Buffer<int> cluster;
  int time_bits; ///< Below the line, in a key.
  int n_kept;
};

RoughOrder order_roughly(Executor& executor, const LooseClusters& loose, float time_shift) {
  const int latest = loose.n_time_bins + 3 + static_cast<int>(max(-time_shift, 0.0F));
  const int n_cut_bits = max(bits_below(64 * latest) + LooseClusters::line_bits - 31, 0);
  const int time_bits = bits_below(64 * latest) - n_cut_bits;
  RoughOrder order{executor.allocate<int>(loose.size()), count_to(executor, loose.size()), time_bits};
  executor.for_lanes(loose.size(),
                     [=, line = loose.line.view(), time = loose.time.view(), key = order.key.view()](Lanes at) {
                       at.store(key, at.load(line) << time_bits | at.load(time) >> n_cut_bits);
                     });
  sort_by_key(executor, order.key, order.cluster, LooseClusters::line_bits + time_bits);

  const auto n_kept = executor.allocate<int>(1);
  executor.for_lanes(1, [=, n = loose.size(), key = order.key.view(), n_kept = n_kept.view()](Lanes at) {
    at.store(n_kept, lower_bound(key, n, LooseClusters::dropped << time_bits));
  });
  order.n_kept = executor.read(n_kept.view());
  return order;
}

/// The few clusters that share a key find their places among each other.
void break_ties(Executor& executor, const LooseClusters& loose, RoughOrder& order) {
  const int n = order.n_kept;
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

tpc::Clusters unpack(Executor& executor, const LooseClusters& loose, const RoughOrder& order) {
  const int n = order.n_kept;
  tpc::Clusters table;
  executor.for_lanes(n, [key = order.key.view(), cluster = order.cluster.view(), time_bits = order.time_bits,
                         packed = loose.packed.view(), sector = executor.output(table.sector, n),
                         row = executor.output(table.row, n), pad = executor.output(table.pad, n),
                         time = executor.output(table.time, n), sigma_pad = executor.output(table.sigma_pad, n),
                         sigma_time = executor.output(table.sigma_time, n), q_max = executor.output(table.q_max, n),
                         q_tot = executor.output(table.q_tot, n), flags = executor.output(table.flags, n)](Lanes at) {
    const auto from = gather_record<PackedCluster>(packed, at.load(cluster));
    at.store(sector, at.load(key) >> (time_bits + 8));
    at.store(row, field(at.load(key), time_bits, 8));
    at.store(pad, to_float(from.shape >> 16) * (1.0F / 64));
    at.store(time, to_float(from.time) * (1.0F / 64));
    at.store(sigma_time, to_float(field(from.shape, 8, 8)) * (1.0F / 32));
    at.store(sigma_pad, to_float(field(from.shape, 0, 8)) * (1.0F / 32));
    at.store(q_max, from.charges >> 16);
    at.store(q_tot, field(from.charges, 0, 16));
    at.store(flags, from.flags);
  });
  return table;
}

class ClusterFinder final : public detail::ClusterEngine {
public:
  ClusterFinder(int device, const tpc::ClusterSettings& settings)
      : executor_(device), pads_(executor_), settings_(settings) {}

  tpc::FoundClusters run(const tpc::Pages& pages) override {
    const Executor::Call call(executor_);
    auto [samples, faults] = decode(executor_, pads_, pages);
    return {find(samples), std::move(faults)};
  }

  tpc::FoundClusters run(const tpc::Digits& digits) override {
    const Executor::Call call(executor_);
    return {find(to_samples(executor_, pads_, digits))};
  }

private:
  tpc::Clusters find(const Samples& samples) {
    const Runs slices = find_runs(executor_, samples.stamp.view(), samples.size(), Slices::bits,
                                  [](Int stamp) { return Slices::of(stamp); });
    const auto is_noisy = find_noisy_pads(executor_, pads_, samples, slices, settings_);
    const auto loose = cluster_tiles(executor_, pads_, samples, slices, is_noisy.view(), ClusterRules(settings_));
    auto order = order_roughly(executor_, loose, settings_.time_shift);
    break_ties(executor_, loose, order);
    return unpack(executor_, loose, order);
  }

  Executor executor_;
  PadTables pads_;
  tpc::ClusterSettings settings_;
};

} // namespace

std::unique_ptr<detail::ClusterEngine> make_cluster_finder(int device, const tpc::ClusterSettings& settings) {
  return std::make_unique<ClusterFinder>(device, settings);
}

} // namespace driftlane::DRIFTLANE_BACK_END
