#include "core/engine.hpp"
#include "tpc/compress/path.hpp"
#include "tpc/compress/sequence.hpp"

namespace driftlane::DRIFTLANE_BACK_END::compression {
namespace {

Buffer<Record<Packed>> pack(Executor& executor, const tpc::Clusters& clusters) {
  const int n = static_cast<int>(clusters.size());
  const auto in = [&](const auto& column) { return executor.input(column); };
  auto records = executor.allocate<Record<Packed>>(n);
  const auto misfit = find_first(
      executor, n,
      [sector = in(clusters.sector), row = in(clusters.row), pad = in(clusters.pad), time = in(clusters.time),
       sigma_pad = in(clusters.sigma_pad), sigma_time = in(clusters.sigma_time), q_max = in(clusters.q_max),
       q_tot = in(clusters.q_tot), flags = in(clusters.flags), to = records.view()](Lanes at) {
        Mask fits = at.load(sector) < tpc::n_sectors && at.load(row) < tpc::n_rows;
        const auto whole = [&](View<const float> column, float scale, int bits, int origin) {
          const Float scaled = at.load(column) * scale;
          const Int steps =
              truncate(clamp(scaled, static_cast<float>(-origin), static_cast<float>((1 << bits) - 1 - origin)));
          fits = fits && to_float(steps) == scaled;
          return steps + origin;
        };
        const Cluster cluster{at.load(sector),
                              at.load(row),
                              whole(pad, 64, pad_bits, 0),
                              whole(time, 64, time_bits, time_origin),
                              whole(sigma_pad, 32, 8, 0),
                              whole(sigma_time, 32, 8, 0),
                              at.load(q_max),
                              at.load(q_tot),
                              at.load(flags)};
        scatter_record(to, at.index(), Packed::of(cluster), at.active());
        return !fits;
      });
  if (misfit) {
    throw InputError("clusters row " + std::to_string(*misfit) +
                     " cannot be stored exactly: it must lie on a pad row, with pad and time in steps of 1/64 and "
                     "widths below 8 in steps of 1/32");
  }
  return records;
}

/// A volume's model stands before its blocks and after them, so that no one block is needed by the others.
Column<tpc::Compressed::Row> join(const std::vector<CodedVolume>& volumes, int n_clusters) {
  BlockHeader header{.n_frame_clusters = static_cast<std::uint32_t>(n_clusters)};
  for (const CodedVolume& volume : volumes) header.n_blocks += volume.blocks.size() + 2;
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>();
  bytes->reserve(std::size_t{5} * n_clusters);
  const auto append = [&](ByteSpan body, int n) {
    header.n_clusters = n;
    append_block(*bytes, header, body);
    ++header.number;
    n_clusters -= n;
  };
  for (const CodedVolume& volume : volumes) {
    append(volume.model, 0);
    for (const auto& body : volume.blocks) append(body, min(n_clusters, block_length));
    append(volume.model, 0);
    ++header.volume;
  }
  using Row = tpc::Compressed::Row;
  const std::size_t n_rows = (bytes->size() + sizeof(Row) - 1) / sizeof(Row);
  bytes->resize(n_rows * sizeof(Row));
  return Column<Row>::view({reinterpret_cast<const Row*>(bytes->data()), n_rows}, bytes);
}

class Compressor final : public EngineOf<tpc::Compressor> {
public:
  Compressor(const DeviceContext& device, const tpc::CompressorSettings& settings)
      : executor_(device), settings_(settings) {}

  tpc::CompressedClusters run(const tpc::Clusters& clusters) override { return run(clusters, {}); }

  tpc::CompressedClusters run(const tpc::Clusters& clusters, const tpc::TrackClusters& on_tracks) override {
    const Executor::Call call(executor_);
    const RowsView rows = executor_.condition(all_rows());
    const Sequence sequence = line_up(executor_, rows, pack(executor_, clusters),
                                      links_of(on_tracks, static_cast<int>(clusters.size())), settings_);
    const int n = sequence.clusters.size();
    const Manner manner{settings_.rounding == tpc::Rounding::o2, sequence.runs.size() > 0,
                        span_of_times(executor_, sequence.clusters.view(), count_to(executor_, n).view(), n)[0]};

    const std::int64_t n_blocks = (std::int64_t{n} + block_length - 1) / block_length;
    std::vector<CodedVolume> volumes(
        std::max<std::int64_t>((n_blocks + most_blocks_per_volume - 1) / most_blocks_per_volume, 1));
    const auto first_of = [&](int volume) {
      return static_cast<int>(std::min<std::int64_t>(n_blocks * volume / std::ssize(volumes) * block_length, n));
    };
    executor_.for_portions(volumes.size(), [&](Executor& worker, int i) {
      volumes[i] = encode_volume(worker, rows, sequence, first_of(i), first_of(i + 1) - first_of(i), manner);
    });
    return {{join(volumes, n)}, clusters.size() - n};
  }

private:
  Links links_of(const tpc::TrackClusters& table, int n_clusters) {
    const Links links{executor_.input(table.track), executor_.input(table.cluster), static_cast<int>(table.size())};
    if (const auto row = find_first(executor_, links.size,
                                    [=](Lanes at) { return !is_below(at.load(links.cluster), n_clusters); })) {
      throw InputError("track_clusters row " + std::to_string(*row) + " names cluster " +
                       std::to_string(table.cluster[*row]) + ", but there are " + std::to_string(n_clusters));
    }
    return links;
  }

  Executor executor_;
  tpc::CompressorSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::compression

DRIFTLANE_ENGINE(tpc::Compressor, compression::Compressor)
