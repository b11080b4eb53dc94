#include "tpc/track/indexing.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr float earliest_time = -1, latest_time = 2.0F * tpc::n_time_bins;

struct ClusterReader {
  Model model;
  View<const std::uint8_t> sector, row, flags;
  View<const float> pad, time;
  View<const std::uint16_t> q_tot;
  View<const std::array<float, 2>> pads_of_row; ///< The middle pad, and the pads' width.
  float drift, faint_charge, split_variance, edge_variance;

  [[nodiscard]] Mask exists(Lanes at) const {
    return at.load(sector) < 2 * model.sectors_per_side && at.load(row) < model.n_rows;
  }

  [[nodiscard]] Mask is_usable(Lanes at) const {
    const Float middle = gather(pads_of_row, at.load(row))[0];
    return abs(at.load(pad) - middle) <= middle + 1.0F && at.load(time) >= earliest_time &&
           at.load(time) <= latest_time;
  }

  [[nodiscard]] Line line(Lanes at) const {
    const Int side = side_of(at.load(sector));
    return {side, model.is_round ? Int(0) : at.load(sector) - side * model.sectors_per_side, at.load(row)};
  }

  [[nodiscard]] Float z(Lanes at) const { return z_of(side_of(at.load(sector)), at.load(time)); }
  [[nodiscard]] Int along(Int cluster) const { return fine_steps(gather(time, cluster)); }
  [[nodiscard]] Int across(Int cluster) const { return fine_steps(gather(pad, cluster)); }
  [[nodiscard]] Mask falls(Lanes at) const {
    return at.load(time) > at.load(time + 1) || (at.load(time) == at.load(time + 1) && at.load(pad) > at.load(pad + 1));
  }

  [[nodiscard]] Hit hit(Int cluster) const {
    using Flag = tpc::Clusters;
    const Int number = gather(sector, cluster), its_row = gather(row, cluster), its_flags = gather(flags, cluster);
    const Int side = side_of(number), its_sector = number - side * model.sectors_per_side;
    const auto [middle, width] = gather(pads_of_row, its_row);
    const Float radius = model.row(its_row).radius, y = negated_if(side != 0, (gather(pad, cluster) - middle) * width);
    const Vec2 local = model.is_round ? direction_of(y / radius) * radius : Vec2{radius, y};
    // Few electrons make a poor centroid, and so does a cluster that is cut or shared.
    constexpr float of_strong_cluster = 0.6F;
    constexpr int least_charge = 10;
    const Float factor =
        (of_strong_cluster + faint_charge / to_float(max(gather(q_tot, cluster), least_charge))) *
        select(has_bits(its_flags, Flag::split_in_pad | Flag::split_in_time), Float(split_variance), 1.0F) *
        select(has_bits(its_flags, Flag::at_edge), Float(edge_variance), 1.0F);
    return {turned(local, model.frame(its_sector)), z_of(side, gather(time, cluster)),
            Hit::tag_of(side != 0, model.is_round ? Int(0) : its_sector, its_row, {factor, factor})};
  }

private:
  [[nodiscard]] Int side_of(Int number) const { return ones_where(number >= model.sectors_per_side); }
  [[nodiscard]] Float z_of(Int side, Float bins) const { return negated_if(side == 0, bins * drift); }
  /// A pad or a time in the steps of a cluster's record, from 0 up if the cluster is usable.
  static Int fine_steps(Float value) { return to_int((value + 2.0F) * 64.0F); }
};

std::vector<std::array<float, 2>> pads_of(const tpc::DetectorRows& rows) {
  if (rows.n_pads.empty())
    throw InputError("clusters name pads, but the detector's rows state no n_pads and pad_width; give points");
  std::vector<std::array<float, 2>> pads(rows.size());
  for (std::size_t i = 0; i < pads.size(); ++i)
    pads[i] = {static_cast<float>(rows.n_pads[i] - 1) / 2, rows.pad_width[i]};
  return pads;
}

} // namespace

Hits make_hits(Executor& executor, const ModelStorage& storage, const tpc::Clusters& clusters, float drift_cm_per_bin) {
  const tpc::Detector& detector = storage.detector();
  const Model model = storage.model();
  const auto pads_of_row = executor.upload(pads_of(detector.rows));
  const ClusterReader reader{.model = model,
                             .sector = executor.input(clusters.sector),
                             .row = executor.input(clusters.row),
                             .flags = executor.input(clusters.flags),
                             .pad = executor.input(clusters.pad),
                             .time = executor.input(clusters.time),
                             .q_tot = executor.input(clusters.q_tot),
                             .pads_of_row = pads_of_row.view(),
                             .drift = drift_cm_per_bin,
                             .faint_charge = detector.faint_charge,
                             .split_variance = detector.split_variance,
                             .edge_variance = detector.edge_variance};
  const int n = static_cast<int>(clusters.size());
  if (const auto row = find_first(executor, n, [reader](Lanes at) { return !reader.exists(at); })) {
    throw InputError("clusters row " + std::to_string(*row) + " is in sector " + std::to_string(clusters.sector[*row]) +
                     ", row " + std::to_string(clusters.row[*row]) + ", but there are " +
                     std::to_string(2 * model.sectors_per_side) + " sectors of " + std::to_string(model.n_rows) +
                     " rows");
  }

  const int lines_per_side = (model.is_round ? 1 : model.sectors_per_side) * model.n_rows;
  Hits hits{.index = {.n_rows = model.n_rows,
                      .lines_per_volume = lines_per_side,
                      .ticks_per_volume = 0,
                      .n_ticks = static_cast<int>(latest_time - earliest_time) + 1,
                      .ticks_per_cm = 1 / drift_cm_per_bin,
                      .first_tick = earliest_time,
                      .follows_time = true},
            .n_input_rows = n,
            .charges = {.q_tot = reader.q_tot, .flags = reader.flags, .kind = Charges::Kind::clusters}};
  index_hits(executor, model, reader, 2 * lines_per_side, hits);
  return hits;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
