#include "vertex/peaks.hpp"

#include "tpc/track/model.hpp"
#include "track/track_reader.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;
namespace {

// Apparent times are counted in cells, with one side's after the other's. Sums are of whole numbers, so they have no
// order.
constexpr float cells_per_bin = 2;
constexpr int margin = 2048; // In cells, around each side's frame.
constexpr int cells_per_side = 2 * (int{tpc::n_time_bins} + margin);
constexpr int widest_vote = 12; // In cells, either way.

/// What a track says on one side. One that crosses the electrode speaks on both.
struct Vote {
  Int cell;    ///< -1 if it is no primary, or too poorly measured.
  Float rest;  ///< Of its apparent time, beyond that cell's.
  Float sigma; ///< In cells.
  Float earliest, latest;
};

struct CastVote {
  TrackReader tracks;
  View<const float> time0, time_min, time_max;
  View<const std::int8_t> side;
  bool has_range;
  Medium medium;
  float beam_x, beam_y, beam_variance, drift;
  View<Record<Vote>> votes;
  View<int> density;

  void operator()(Lanes at) const {
    const Int row = at.safe_index() >> 1;
    const Mask is_on_c = has_bits(at.index(), 1);
    Trajectory path = tracks.read(row, medium.bending).trajectory().reversed();
    const Vec2 beam{beam_x, beam_y};
    medium.extrapolate(path, path.helix(medium.bending).arc_towards(beam));
    const Vec2 miss = path.position - beam;

    const Float time = gather(time0, row);
    const Float cells = fma(time + negated_if(!is_on_c, path.z / drift), cells_per_bin, float{margin});
    const Float sigma = sqrt(path.cov(1, 1) + 0.01F) * (cells_per_bin / drift);
    const Mask counts = at.active() && tracks.is_sound(row) && gather(side, row) != select(is_on_c, 1, -1) &&
                        dot(miss, miss) < fma(path.cov(0, 0) + beam_variance, 9.0F, 0.1F) &&
                        2.5F * sigma < float{widest_vote} && cells > margin / 2.0F &&
                        cells < cells_per_side - margin / 2.0F;
    const Int cell = to_int(select(counts, cells, 0.0F));
    // `min` also replaces a NaN.
    const Vote vote{select(counts, cell + select(is_on_c, cells_per_side, 0), -1),
                    select(counts, cells - to_float(cell), 0.0F), sigma,
                    has_range ? gather(time_min, row) : time - 1e4F,
                    min(has_range ? gather(time_max, row) : time + 1e4F, time + 1e4F)};
    scatter_record(votes, at.index(), vote, at.active());
    for (int step = -widest_vote; step <= widest_vote && any(counts); ++step) {
      const Float weight =
          (1.0F - square((static_cast<float>(step) - vote.rest) / (2.5F * sigma))) * 64.0F / sqrt(sigma);
      Shared::add(density, vote.cell + step, to_int(weight), counts && weight > 0.0F);
    }
  }
};

/// The highest cell around, and more than the tail of a far higher peak.
Mask is_summit(View<const int> density, Lanes at) {
  constexpr int nearest_other = 5, longest_tail = 24;
  const Int height = at.load(density);
  Mask is_highest = height > 0;
  for (int step = 1; step <= longest_tail && any(is_highest); ++step) {
    const Int before = gather(density, at.index() - step, is_highest),
              after = gather(density, at.index() + step, is_highest);
    is_highest =
        is_highest && (step <= nearest_other ? height > before && height >= after : height > max(before, after) >> 3);
  }
  return is_highest;
}

/// The sums of the votes for each peak.
struct Tallies {
  static constexpr float steps = 16; ///< Of a cell or a time bin.

  View<int> n_tracks, weight, moment, earliest, latest;
};

void count_votes(Executor& executor, const Buffer<Record<Vote>>& votes, const Buffer<int>& summits, const Tallies& to) {
  executor.for_lanes(
      votes.size(),
      [to, votes = votes.view(), summits = summits.view(), n = summits.size()](Lanes at) {
        const auto vote = gather_record<Vote>(votes, at.safe_index());
        const Int above = min(lower_bound(summits, n, vote.cell + 1), n - 1), below = max(above - 1, 0);
        const auto offset_from = [&](Int peak) { return to_float(vote.cell - gather(summits, peak)) + vote.rest; };
        const Int peak = select(abs(offset_from(above)) < abs(offset_from(below)), above, below);
        const Mask counts = at.active() && vote.cell >= 0 && abs(offset_from(peak)) < fma(vote.sigma, 2.5F, 1.0F);
        const Int weight = to_int(32.0F / square(max(vote.sigma, 1.0F)));
        Shared::add(to.n_tracks, peak, 1, counts);
        Shared::add(to.weight, peak, weight, counts);
        Shared::add(to.moment, peak, weight * to_int(offset_from(peak) * Tallies::steps), counts);
        Shared::raise_to(to.earliest, peak, to_int(vote.earliest * Tallies::steps), counts);
        Shared::lower_to(to.latest, peak, to_int(vote.latest * Tallies::steps), counts);
      },
      Work::medium);
}

} // namespace

Peaks find_peaks(Executor& executor, const tpc::Tracks& tracks, const tpc::Conditions& conditions) {
  const auto votes = executor.allocate<Record<Vote>>(checked_count(2 * tracks.size(), "tracks"));
  const auto density = executor.filled(2 * cells_per_side, 0);
  const tracking::ModelStorage storage(executor, conditions, tracking::Input::clusters);
  const CastVote cast{.tracks = TrackReader(executor, tracks),
                      .time0 = executor.input(tracks.time0),
                      .time_min = executor.input(tracks.time_min),
                      .time_max = executor.input(tracks.time_max),
                      .side = executor.input(tracks.side),
                      .has_range = !tracks.time_min.empty() && !tracks.time_max.empty(),
                      .medium = storage.model().medium,
                      .beam_x = conditions.beam_x_cm,
                      .beam_y = conditions.beam_y_cm,
                      .beam_variance = conditions.beam_width_cm * conditions.beam_width_cm,
                      .drift = conditions.drift_cm_per_bin,
                      .votes = votes.view(),
                      .density = density.view()};
  executor.for_lanes(votes.size(), cast, Work::medium);
  const auto summits =
      compact<true>(executor, density.size(), [density = density.view()](Lanes at) { return is_summit(density, at); });
  const int n = summits.size();
  Peaks found{executor.allocate<Peak>(n), 0};
  if (n == 0) return found;

  using Limits = std::numeric_limits<int>;
  const std::array sums{executor.filled(n, 0), executor.filled(n, 0), executor.filled(n, 0),
                        executor.filled(n, Limits::min()), executor.filled(n, Limits::max())};
  const Tallies tallies{sums[0].view(), sums[1].view(), sums[2].view(), sums[3].view(), sums[4].view()};
  count_votes(executor, votes, summits, tallies);
  executor.for_each(n, [tallies, summits = summits.view(), peaks = found.peaks.view()](int i) {
    const float offset = to_float(tallies.moment[i]) / (Tallies::steps * to_float(max(tallies.weight[i], 1)));
    peaks[i] = {(to_float(summits[i] % cells_per_side - margin) + offset) / cells_per_bin,
                to_float(tallies.earliest[i]) / Tallies::steps, to_float(tallies.latest[i]) / Tallies::steps,
                tallies.n_tracks[i]};
  });
  found.n_on_a = find_first(executor, n, [summits = summits.view()](Lanes at) {
                   return at.load(summits) >= cells_per_side;
                 }).value_or(n);
  return found;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
