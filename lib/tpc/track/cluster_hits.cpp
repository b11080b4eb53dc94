#include "tpc/track/indexing.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

struct ClusterReader : ClusterViews {
  Model model;
  Slabs slabs;
  View<const std::array<float, 3>> pad_rows; ///< As in `ModelTables`.
  float faint_charge, split_variance, edge_variance;

  [[nodiscard]] Mask is_usable(Lanes at) const {
    const Float middle = gather(pad_rows, at.load(row))[0];
    return abs(at.load(pad) - middle) <= middle + 1.0F && at.load(time) >= Slabs::earliest_time &&
           at.load(time) <= Slabs::latest_time;
  }

  [[nodiscard]] Line line(Lanes at) const {
    const Int side = side_of(at.load(sector));
    return {slabs.volume_at(side, z(at)), model.is_round ? Int(0) : at.load(sector) - side * model.sectors_per_side,
            at.load(row)};
  }

  [[nodiscard]] Float z(Lanes at) const { return z_of(side_of(at.load(sector)), at.load(time)); }
  [[nodiscard]] Int along(Int cluster) const { return fine_steps(gather(time, cluster)); }
  [[nodiscard]] Int across(Int cluster) const { return fine_steps(gather(pad, cluster)); }
  [[nodiscard]] Mask falls(Lanes at) const {
    return at.load(time) > at.load(time + 1) || (at.load(time) == at.load(time + 1) && at.load(pad) > at.load(pad + 1));
  }

  template <class Index> [[nodiscard]] PlacedHit hit(Index cluster) const {
    using Flag = tpc::Clusters;
    const Int number = read(sector, cluster), its_row = read(row, cluster), its_flags = read(flags, cluster);
    const Int side = side_of(number), its_sector = number - side * model.sectors_per_side;
    const auto [middle, width, radius] = gather(pad_rows, its_row);
    const Float y = negated_if(side != 0, (read(pad, cluster) - middle) * width);
    const Vec2 local = model.is_round ? direction_of(y / radius) * radius : Vec2{radius, y};
    // Few electrons make a poor centroid, and so does a cluster that is cut or shared.
    constexpr float of_strong_cluster = 0.6F;
    constexpr int least_charge = 10;
    const Float factor =
        (of_strong_cluster + faint_charge / to_float(max(read(q_tot, cluster), least_charge))) *
        select(has_bits(its_flags, Flag::split_in_pad | Flag::split_in_time), Float(split_variance), 1.0F) *
        select(has_bits(its_flags, Flag::at_edge), Float(edge_variance), 1.0F);
    return {{turned(local, model.frame(its_sector)), z_of(side, read(time, cluster)),
             Hit::tag_of(side != 0, model.is_round ? Int(0) : its_sector, its_row, {factor, factor})},
            y};
  }

private:
  [[nodiscard]] Int side_of(Int number) const { return ones_where(number >= model.sectors_per_side); }
  [[nodiscard]] Float z_of(Int side, Float bins) const { return Slabs::depth(side, slabs.depth_at(bins)); }
  /// A pad or a time in the steps of a cluster's record, from 0 up if the cluster is usable.
  static Int fine_steps(Float value) { return to_int(value * 64.0F) - static_cast<int>(Slabs::earliest_time * 64); }
};

/// Some clusters side by side, so that the index's passes over them need no gathers.
class CopiedClusters {
public:
  CopiedClusters(Executor& executor, const ClusterViews& from, const SomeRows& some)
      : bytes_{executor.allocate<std::uint8_t>(some.size), executor.allocate<std::uint8_t>(some.size),
               executor.allocate<std::uint8_t>(some.size)},
        reals_{executor.allocate<float>(some.size), executor.allocate<float>(some.size)},
        q_tot_(executor.allocate<std::uint16_t>(some.size)), rows_(executor.allocate<int>(some.size)) {
    executor.for_warps(some.n_runs, [from, some, sector = bytes_[0].view(), row = bytes_[1].view(),
                                     flags = bytes_[2].view(), pad = reals_[0].view(), time = reals_[1].view(),
                                     q_tot = q_tot_.view(), rows = rows_.view()](const Warp& warp, int run) {
      const int first = some.first_rows[run], place = some.offsets[run] - some.offsets[0];
      const int next =
          some.first_rows[min(run + 1, some.n_runs - 1)]; // Runs are too short for the hardware to foresee.
      warp.for_lanes(some.offsets[run + 1] - some.offsets[run], [&](Lanes at) {
        const auto copy = [&](auto column, auto to) {
          Lane::prefetch(column.data() + min(next + at.first(), from.size - 1));
          at.store(to + place, at.load(column + first));
        };
        copy(from.sector, sector), copy(from.row, row), copy(from.flags, flags);
        copy(from.pad, pad), copy(from.time, time), copy(from.q_tot, q_tot);
        at.store(rows + place, at.index() + first);
      });
    });
  }

  /// Where they came from.
  [[nodiscard]] const Buffer<int>& rows() const { return rows_; }

  [[nodiscard]] ClusterViews views() const {
    return {bytes_[0].view(), bytes_[1].view(), bytes_[2].view(), reals_[0].view(),
            reals_[1].view(), q_tot_.view(),    q_tot_.size()};
  }

private:
  std::array<Buffer<std::uint8_t>, 3> bytes_;
  std::array<Buffer<float>, 2> reals_;
  Buffer<std::uint16_t> q_tot_;
  Buffer<int> rows_;
};

} // namespace

ClusterViews ClusterViews::of(Executor& executor, const Model& model, const tpc::Clusters& clusters) {
  ClusterViews views{.sector = executor.input(clusters.sector),
                     .row = executor.input(clusters.row),
                     .flags = executor.input(clusters.flags),
                     .pad = executor.input(clusters.pad),
                     .time = executor.input(clusters.time),
                     .q_tot = executor.input(clusters.q_tot),
                     .size = static_cast<int>(clusters.size())};
  const int n_sectors = 2 * model.sectors_per_side, n_rows = model.n_rows;
  const auto is_outside = [=](Lanes at) { return at.load(views.sector) >= n_sectors || at.load(views.row) >= n_rows; };
  const auto early = find_first(executor, views.size, [time = views.time](Lanes at) {
    return at.load(time) <= -1.0F && at.load(time) >= Slabs::earliest_time;
  });
  if (const auto row = find_first(executor, views.size, is_outside)) {
    throw InputError("clusters row " + std::to_string(*row) + " is in sector " + std::to_string(clusters.sector[*row]) +
                     ", row " + std::to_string(clusters.row[*row]) + ", but there are " + std::to_string(n_sectors) +
                     " sectors of " + std::to_string(n_rows) + " rows");
  }
  views.begin_early = static_cast<bool>(early);
  return views;
}

Hits make_hits(Executor& executor, const ModelStorage& storage, const ClusterViews& clusters, const Slabs& slabs,
               const std::optional<SomeRows>& some) {
  const tpc::Detector& detector = storage.detector();
  const Model model = storage.model();
  const auto copy = some ? std::optional(CopiedClusters(executor, clusters, *some)) : std::nullopt;
  const ClusterReader reader{
      copy ? copy->views() : clusters, model, slabs, storage.pad_rows(), detector.faint_charge, detector.split_variance,
      detector.edge_variance};
  const int lines_per_side = (model.is_round ? 1 : model.sectors_per_side) * model.n_rows;
  Hits hits{.index = {.n_rows = model.n_rows,
                      .lines_per_side = lines_per_side,
                      .n_ticks = truncate(slabs.width),
                      .slabs = slabs},
            .n_input_rows = reader.size,
            .n_volumes = 2 * slabs.count,
            .charges = {.q_tot = clusters.q_tot, .flags = clusters.flags, .kind = Charges::Kind::clusters}};
  index_hits(executor, model, reader, 2 * lines_per_side, hits);
  if (copy) {
    hits.source = take(executor, copy->rows(), hits.source);
    hits.skipped = take(executor, copy->rows(), hits.skipped);
  }
  refuse_heaps(executor, hits);
  return hits;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
