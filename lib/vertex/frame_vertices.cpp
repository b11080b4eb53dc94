#include "vertex/frame_vertices.hpp"

#include "vertex/columns.hpp"
#include "vertex/pile_up.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// The sources that are reported, and their primaries.
struct Reported {
  Buffer<int> sources;
  Buffer<int> witnesses; ///< By collision. Those of none come last.
  Buffer<int> collision; ///< Of each of those.
  Buffer<int> begin;     ///< For each collision, and then the end.
};

Reported choose(Executor& executor, const PileUp& found, int min_tracks) {
  constexpr float least_certainty = 0.3F; // Below it, z is little more than a guess.
  const int n_witnesses = found.source_of_witness.size();
  const auto owners = found.source_of_witness.view();
  const auto counts = executor.filled(found.sources.size(), 0);
  executor.for_lanes(n_witnesses, [owners, counts = counts.view()](Lanes at) {
    Shared::add(counts, at.load(owners), 1, at.active() && at.load(owners) != PileUp::no_source);
  });
  Reported reported{
      compact(executor, counts.size(), [=, all = found.sources.views(), counts = counts.view()](Lanes at) {
        return at.load(counts) >= min_tracks && all[at.safe_index()].certainty > least_certainty;
      })};
  const int n = reported.sources.size();
  reported.witnesses = count_to(executor, n_witnesses);
  reported.collision =
      sort_by(executor, reported.witnesses, bits_below(n + 1), [n, owners, kept = reported.sources.view()](Int i) {
        const Int source = gather(owners, i), place = lower_bound(kept, n, source);
        return select(place < n && gather(kept, place, place < n) == source, place, n);
      });
  reported.begin = offsets_of(executor, reported.collision, n);
  return reported;
}

/// Each collision's primaries, where they pass the beam.
struct Primaries {
  View<const Record<Passage>> passages;
  View<const int> rows, begin;
  Beam beam;

  /// Calls `body(Int row, Passage, Mask)`.
  template <class Body> void for_each(Int collision, const Body& body) const {
    const auto [first, end] = gather_row<2>(begin, collision);
    for (Int i = first; any(i < end); i = i + 1) {
      const Int row = gather(rows, i, i < end);
      body(row, gather_record<Passage>(passages, row), i < end);
    }
  }

  [[nodiscard]] PlaneFit fit(Int collision) const {
    PlaneFit sums = PlaneFit::of(beam);
    for_each(collision, [&](Int /*row*/, const Passage& track, Mask exists) {
      sums = select_record(exists, sums + PlaneFit::of(track, beam, track.weight.y), sums);
    });
    return sums;
  }
};

struct WriteCollision {
  Sources::Views sources;
  View<const int> reported;
  Primaries primaries;
  View<const float> time0;
  View<const std::int8_t> side;
  float drift;
  float earliest_whole, latest_whole; ///< The times of collisions whose charge all arrives within the recording.

  Vec3Output position;
  View<float> time, sigma_time, chi2;
  View<PointCovariance> cov;
  View<std::uint32_t> n_tracks;
  View<std::uint8_t> is_cut;

  void operator()(Lanes at) const {
    constexpr float least_time_error = 0.04F; // Time bins: how well the last cluster before the pads is modelled.
    const Source source = sources[at.load(reported)];
    const PlaneFit fit = primaries.fit(at.safe_index());
    const Vec2 xy = fit.point() + Vec2{primaries.beam.x, primaries.beam.y};
    const Vec3 vertex{xy.x, xy.y, source.z * drift};
    Float sum = 0.0F;
    primaries.for_each(at.safe_index(), [&](Int row, Passage track, Mask exists) {
      track.helix.z = fma(to_float(gather(side, row)) * drift, source.time - gather(time0, row), track.helix.z);
      sum = sum + select(exists, track.chi2(track.residual(vertex), 0.0F), 0.0F);
    });
    Mat3 matrix = fit.cov().matrix();
    matrix.zz = source.z_variance * (drift * drift);

    position.store(at, vertex);
    at.store(time, source.time);
    at.store(sigma_time, sqrt(source.time_variance + least_time_error * least_time_error));
    at.store(chi2, sum);
    scatter_matrix(cov, at.index(), matrix, at.active());
    at.store(n_tracks, at.load(primaries.begin + 1) - at.load(primaries.begin));
    at.store(is_cut, ones_where(source.time < earliest_whole || source.time > latest_whole));
  }
};

tpc::DriftVelocity velocity_from(const PadDelay& delay, float drift, float drift_length) {
  const float full_drift = drift_length / drift - delay.bins; // Time bins.
  return {{drift_length / full_drift}, {drift_length * delay.error / (full_drift * full_drift)}};
}

} // namespace

tpc::FoundCollisions fit_frame_vertices(Executor& executor, const tpc::Tracks& tracks,
                                        const tpc::Conditions& conditions, const tpc::CollisionSettings& settings) {
  const float drift = conditions.drift_cm_per_bin, drift_length = conditions.drift_length_cm();
  const LuminousRegion region{settings.z_sigma / drift};
  const auto passages = pass_beam(executor, tracks, conditions);
  const Beam beam = find_beam(executor, passages, conditions);
  const auto [witnesses, delay] = hear_tracks(executor, tracks, passages, conditions, beam, region.furthest());
  const PileUp pile_up = resolve_pile_up(executor, witnesses, region);
  const Reported reported = choose(executor, pile_up, settings.min_tracks);

  const int n = reported.sources.size();
  const auto rows = take(executor, witnesses.rows, reported.witnesses);
  const Primaries primaries{passages.view(), rows.view(), reported.begin.view(), beam};

  tpc::FoundCollisions found;
  const auto out = [&](auto& column) { return executor.output(column, n); };
  const WriteCollision write{.sources = pile_up.sources.views(),
                             .reported = reported.sources.view(),
                             .primaries = primaries,
                             .time0 = executor.input(tracks.time0),
                             .side = executor.input(tracks.side),
                             .drift = drift,
                             .earliest_whole = tracks.recording.since - conditions.time_offset,
                             .latest_whole = tracks.recording.until - conditions.time_offset - drift_length / drift,
                             .position = {out(found.x), out(found.y), out(found.z)},
                             .time = out(found.time),
                             .sigma_time = out(found.sigma_time),
                             .chi2 = out(found.chi2),
                             .cov = out(found.cov),
                             .n_tracks = out(found.n_tracks),
                             .is_cut = out(found.is_cut)};
  executor.for_lanes(n, write, Work::heavy);

  auto owners = executor.filled(passages.size(), Tracks::no_collision);
  executor.for_lanes(rows.size(),
                     [n, rows = rows.view(), collision = reported.collision.view(), to = owners.view()](Lanes at) {
                       scatter(to, at.load(rows), at.load(collision), at.active() && at.load(collision) < n);
                     });
  found.tracks.collision = executor.into_column(std::move(owners), passages.size());
  if (delay) found.drift = velocity_from(*delay, drift, drift_length);
  return found;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
