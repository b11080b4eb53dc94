#include "vertex/witnesses.hpp"

#include "core/jobs.hpp"

#include <numeric>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

constexpr float longest_delay = 64; // Time bins: a drift velocity that is 13% off in ALICE.
constexpr float no_limit = 1e7F;

struct HearTrack {
  View<const Record<Passage>> passages;
  View<const float> time0, time_min, time_max;
  View<const std::int8_t> side;
  bool has_range;
  tracking::Model model;
  Beam beam;
  float drift, furthest;

  /// Whether it may be a primary, and is measured well enough.
  [[nodiscard]] Mask counts(Int row) const {
    constexpr float sigmas = 3, widest_error = 4; // Time bins.
    const auto passage = gather_record<Passage>(passages, row);
    const Witness witness = (*this)(row);
    return passage.weight.y > 0.0F &&
           square(beam.miss(passage).y) < sigmas * sigmas * (1.0F / passage.weight.y + beam.variance) &&
           witness.weight > 1 / (widest_error * widest_error) && witness.apparent > TimeKey::earliest &&
           witness.apparent < TimeKey::latest;
  }

  Witness operator()(Int row) const {
    constexpr float least_error = 0.1F, electrode_error = 0.8F; // cm
    const auto passage = gather_record<Passage>(passages, row);
    const Int its_side = gather(side, row);
    const Float t0 = gather(time0, row);
    const Float sign = select(its_side > 0 || (its_side == 0 && passage.helix.tgl < 0.0F), 1.0F, -1.0F);
    // `min` and `max` also replace a NaN.
    const Witness witness{.sign = sign,
                          .apparent = t0 + sign * beam.miss(passage).z / drift,
                          .weight = drift * drift / (1.0F / passage.weight.z + least_error * least_error),
                          .earliest = has_range ? max(gather(time_min, row), -no_limit) : Float(-no_limit),
                          .latest = has_range ? min(gather(time_max, row), no_limit) : Float(no_limit),
                          .time = t0,
                          .time_weight = 0.0F,
                          .background = 0.0F};
    Witness crossing = witness;
    crossing.earliest = -no_limit, crossing.latest = no_limit;
    crossing.time_weight = square(drift / electrode_error);
    return select_record(its_side == 0, crossing, timed_by_pads(witness, passage.helix));
  }

  /// It has left through the pads if it ends short of the last row, about where a collision's tracks would meet them.
  [[nodiscard]] Witness timed_by_pads(Witness witness, const Helix& helix) const {
    constexpr float spare_arc = 5, least_error = 0.15F; // cm
    // Its last cluster is that of a whole row or a part of one, and so this share of a row's rise from the pads.
    constexpr float share_of_row = 0.42F, spread_in_row = 0.2F;
    const Float slope = abs(helix.tgl), sine = abs(helix.curvature) * (model.last_radius / 2);
    const Float full_arc = select(sine < 1.0F, model.last_radius * angle_per_sine(cosine_of(sine)), no_limit);
    const Float slack = witness.latest - witness.apparent;
    const Mask is_timed =
        model.drift_length - slack * drift < slope * (full_arc - spare_arc) && abs(slack) < furthest + longest_delay;

    const Float arc = model.drift_length / max(slope, 1e-3F), half_turn = 0.5F * arc * helix.curvature;
    const Float radius = abs(arc * sinc(half_turn, direction_of(half_turn).y));
    const Float rise = slope * model.row(model.nearest_row(radius)).pad_length;
    witness.time = select(is_timed, witness.latest - rise * (share_of_row / drift), witness.time);
    witness.time_weight =
        select(is_timed, drift * drift / (square(spread_in_row * rise) + least_error * least_error), 0.0F);
    return witness;
  }
};

Mask leaves_through_pads(const Witness& witness) { return witness.time_weight > 0.0F && witness.latest < no_limit; }

/// Delays, counted in cells.
struct DelayCounts {
  static constexpr int cells_per_bin = 4, middle = static_cast<int>(longest_delay) * cells_per_bin;

  std::vector<int> counts;

  [[nodiscard]] int sum(int from, int to) const { return std::reduce(&counts[from], &counts[to] + 1); }

  /// The mean of the highest peak, if that stands clear of the chance pairs on either side.
  [[nodiscard]] std::optional<PadDelay> peak() const {
    constexpr int half = 2 * cells_per_bin, width = 2 * half + 1, fewest = 10;
    constexpr float one_pair_error = 1.2F, least_error = 0.2F; // Time bins.
    int best = middle;
    for (int cell = half + width; cell < 2 * middle - half - width; ++cell)
      best = sum(cell - half, cell + half) > sum(best - half, best + half) ? cell : best;
    const int all = sum(best - half, best + half), beside = sum(best - half - width, best + half + width) - all;
    const int excess = all - beside / 2;
    if (excess < fewest || to_float(excess) < 5 * sqrt(to_float(beside))) return std::nullopt;
    float moment = 0;
    for (int step = -half; step <= half; ++step) moment += to_float(step * counts[best + step]);
    const float variance = one_pair_error * one_pair_error * to_float(all) / (to_float(excess) * to_float(excess));
    return PadDelay{(to_float(best - middle) + 0.5F + moment / to_float(excess)) / cells_per_bin,
                    sqrt(variance + least_error * least_error)};
  }
};

/// Two tracks that leave through the pads of either side at one time are mostly of one collision.
std::optional<PadDelay> measure_delay(Executor& executor, const Witnesses& witnesses) {
  const auto all = witnesses.views();
  auto timed = compact(executor, all.size, [all](Lanes at) { return leaves_through_pads(all[at.safe_index()]); });
  const auto keys =
      sort_by(executor, timed, TimeKey::bits, [all](Int i) { return TimeKey::of(all[i].time, all[i].sign); });
  const auto counts = executor.filled(2 * DelayCounts::middle, 0);
  executor.for_lanes(timed.size(), [all, n = timed.size(), timed = timed.view(), keys = keys.view(),
                                    counts = counts.view()](Lanes at) {
    constexpr float reach = 1.5F; // Time bins.
    const Witness own = all[at.load(timed)];
    const Int begin = lower_bound(keys, n, TimeKey::of(own.time - reach, -1.0F));
    const Int size = lower_bound(keys, n, TimeKey::of(own.time + reach, -1.0F)) - begin;
    // Partners are spread over those in reach, so that no track's error counts many times.
    const Float draw = to_float(field(at.index() * 40503, 0, 16)) * 0x1P-16F;
    const Mask has_partner = at.active() && own.sign > 0.0F && size > 0;
    const Witness other = all[gather(timed, begin + min(truncate(draw * to_float(size)), size - 1), has_partner)];
    const Float delay = 0.5F * ((own.time - own.apparent) + (other.time - other.apparent));
    const Int cell = to_int(fma(delay, float{DelayCounts::cells_per_bin}, float{DelayCounts::middle}));
    Shared::add(counts, cell, 1, has_partner && is_below(cell, 2 * DelayCounts::middle));
  });
  return DelayCounts{executor.download(counts)}.peak();
}

} // namespace

Testimony hear_tracks(Executor& executor, const tpc::Tracks& tracks, const Buffer<Record<Passage>>& passages,
                      const tpc::Conditions& conditions, const Beam& beam, float furthest) {
  const tracking::ModelStorage storage(executor, conditions, tracking::Input::points);
  const HearTrack hear{.passages = passages.view(),
                       .time0 = executor.input(tracks.time0),
                       .time_min = executor.input(tracks.time_min),
                       .time_max = executor.input(tracks.time_max),
                       .side = executor.input(tracks.side),
                       .has_range = !tracks.time_min.empty() && !tracks.time_max.empty(),
                       .model = storage.model(),
                       .beam = beam,
                       .drift = conditions.drift_cm_per_bin,
                       .furthest = furthest};
  Witnesses witnesses{
      .rows = compact(executor, passages.size(), [hear](Lanes at) { return hear.counts(at.safe_index()); })};
  witnesses.keys = sort_by(executor, witnesses.rows, TimeKey::bits, [hear](Int row) {
    const Witness witness = hear(row);
    return TimeKey::of(witness.apparent, witness.sign);
  });
  witnesses.records = make_jobs(executor, witnesses.size(),
                                [hear, rows = witnesses.rows.view()](Int i) { return hear(gather(rows, i)); });

  const auto delay = measure_delay(executor, witnesses);
  executor.for_lanes(witnesses.size(), [all = witnesses.views(), records = witnesses.records.view(),
                                        bins = delay ? delay->bins : 0.0F](Lanes at) {
    // Strays are mostly later legs of loopers, so they follow the tracks of one drift time before them.
    constexpr float least_density = 0.001F, stray_share = 0.07F, before = 400, after = 100;
    Witness witness = all[at.safe_index()];
    const Sample around = all.near(witness.sign, witness.apparent + (after - before) / 2, (before + after) / 2);
    witness.background = fma(to_float(around.end - around.begin), stray_share / (before + after), least_density);
    witness.time = witness.time - select(leaves_through_pads(witness), bins, 0.0F);
    witness.latest = witness.latest - bins;
    scatter_record(records, at.index(), witness, at.active());
  });
  return {std::move(witnesses), delay};
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
