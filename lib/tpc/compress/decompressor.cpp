#include "core/engine.hpp"
#include "tpc/compress/path.hpp"
#include "tpc/compress/volume.hpp"

#include <driftlane/tpc/compression.hpp>

namespace driftlane::DRIFTLANE_BACK_END::compression {
namespace {

struct Volume {
  std::vector<FoundBlock> models, blocks;
  int first_cluster = 0;

  // What has been decoded.
  std::vector<std::array<int, 2>> ranges; ///< The first cluster of each block, and their number.
  std::size_t n_sound_blocks = 0;
  bool has_runs = false;
};

/// It also gives the number of their clusters.
std::pair<std::vector<Volume>, int> by_volume(const std::vector<FoundBlock>& blocks) {
  std::vector<Volume> volumes;
  int n = 0;
  for (std::optional<std::uint32_t> latest; const FoundBlock& block : blocks) {
    constexpr std::size_t most_bytes = std::size_t{strands_per_block} << 18U;
    if (block.n_clusters > block_length || block.body.size() < std::max(block.n_clusters, 2U) ||
        block.body.size() > most_bytes)
      continue;
    if (std::exchange(latest, block.volume) != block.volume) volumes.push_back({.first_cluster = n});
    (block.n_clusters == 0 ? volumes.back().models : volumes.back().blocks).push_back(block);
    n = checked_count(std::int64_t{n} + block.n_clusters, "clusters");
  }
  return {std::move(volumes), n};
}

class Decompressor final : public EngineOf<tpc::Decompressor> {
public:
  Decompressor(const DeviceContext& device, const NoSettings& /*settings*/) : executor_(device) {}

  tpc::DecompressedClusters run(const tpc::Compressed& compressed) override {
    const Executor::Call call(executor_);
    const ByteSpan bytes(reinterpret_cast<const std::uint8_t*>(compressed.bytes.data()),
                         compressed.size() * sizeof(tpc::Compressed::Row));
    const std::vector<FoundBlock> blocks = find_blocks(bytes);
    auto [volumes, n] = by_volume(blocks);

    const auto records = executor_.allocate<Record<Packed>>(n);
    const auto runs = executor_.filled(n, 0);
    const Job job{bytes, executor_.input(bytes), executor_.condition(all_rows()), {records.view(), runs.view()}};
    executor_.for_portions(volumes.size(),
                           [&, &volumes = volumes](Executor& worker, int i) { job.decode(worker, volumes[i]); });

    auto order = decoded_rows(volumes);
    sort_clusters(executor_, records.view(), order);
    if (std::ranges::any_of(volumes, &Volume::has_runs))
      sort_by(executor_, order, 31, [runs = runs.view()](Int i) { return gather(runs, i); });
    tpc::DecompressedClusters clusters = table_of(records.view(), order);
    clusters.n_damaged_blocks = bytes.empty() ? 0 : 1;
    if (blocks.empty()) return clusters;
    std::size_t n_sound = 0;
    for (const Volume& volume : volumes) n_sound += volume.n_sound_blocks;
    clusters.n_damaged_blocks = std::max<std::size_t>(blocks.front().n_blocks, blocks.size()) - n_sound;
    clusters.n_lost = std::max<std::size_t>(blocks.front().n_frame_clusters, n) - clusters.size();
    return clusters;
  }

private:
  struct Job {
    ByteSpan bytes;
    View<const std::uint8_t> on_device;
    RowsView rows;
    DecodedViews output;

    void decode(Executor& executor, Volume& volume) const {
      std::erase_if(volume.models, [](const FoundBlock& block) { return !block.is_sound(); });
      const auto model = volume.models.empty() ? std::nullopt : VolumeModel::read(volume.models.front().body);
      if (!model) return;
      std::vector<BlockJob> jobs;
      for (int first = volume.first_cluster; const FoundBlock& block : volume.blocks) {
        const auto n = static_cast<int>(block.n_clusters);
        if (block.is_sound())
          jobs.push_back({block.body.data() - bytes.data(), static_cast<int>(block.body.size()), first, n});
        first += n;
      }
      const std::vector<int> is_sound = decode_volume(executor, rows, *model, on_device, jobs, output);
      for (std::size_t i = 0; i < jobs.size(); ++i) {
        if (is_sound[i] != 0) volume.ranges.push_back({jobs[i].first_cluster, jobs[i].n_clusters});
      }
      volume.n_sound_blocks = volume.models.size() + volume.ranges.size();
      volume.has_runs = model->manner.has_runs;
    }
  };

  Buffer<int> decoded_rows(const std::vector<Volume>& volumes) {
    std::vector<std::array<int, 3>> ranges;
    int n = 0;
    for (const Volume& volume : volumes) {
      for (const auto& [first, size] : volume.ranges) ranges.push_back({first, size, std::exchange(n, n + size)});
    }
    const auto on_device = executor_.upload(ranges);
    auto rows = executor_.allocate<int>(n);
    executor_.for_warps(on_device.size(), [ranges = on_device.view(), to = rows.view()](const Warp& warp, int i) {
      const std::array<int, 3> range = ranges[i];
      warp.for_lanes(range[1], [&](Lanes at) { at.store(to + range[2], at.index() + range[0]); });
    });
    return rows;
  }

  tpc::DecompressedClusters table_of(PackedView records, const Buffer<int>& order) {
    tpc::DecompressedClusters table;
    const auto out = [&](auto& column) { return executor_.output(column, order.size()); };
    executor_.for_lanes(order.size(), [records, order = order.view(), sector = out(table.sector), row = out(table.row),
                                       pad = out(table.pad), time = out(table.time), sigma_pad = out(table.sigma_pad),
                                       sigma_time = out(table.sigma_time), q_max = out(table.q_max),
                                       q_tot = out(table.q_tot), flags = out(table.flags)](Lanes at) {
      const Cluster cluster = cluster_at(records, at.load(order));
      at.store(sector, cluster.sector);
      at.store(row, cluster.row);
      at.store(pad, to_float(cluster.pad) * (1.0F / 64));
      at.store(time, to_float(cluster.time - time_origin) * (1.0F / 64));
      at.store(sigma_pad, to_float(cluster.sigma_pad) * (1.0F / 32));
      at.store(sigma_time, to_float(cluster.sigma_time) * (1.0F / 32));
      at.store(q_max, cluster.q_max);
      at.store(q_tot, cluster.q_tot);
      at.store(flags, cluster.flags);
    });
    return table;
  }

  Executor executor_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::compression

DRIFTLANE_ENGINE(tpc::Decompressor, compression::Decompressor)
