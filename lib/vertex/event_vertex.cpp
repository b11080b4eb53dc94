// An M-estimator with Tukey's biweight, whose cut is narrowed step by step as in the adaptive vertex fit of
// Waltenberger, Fruehwirth and Vanlaer, J. Phys. G 34 (2007) N343. Each lane fits one event.

#include "vertex/event_vertex.hpp"

#include "vertex/beam.hpp"
#include "vertex/columns.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

struct EventVertex {
  Vec3 position;
  Mat3 cov;
  Int n_tracks;
  Float chi2;
};

struct FitEvent {
  static constexpr int most_seeds = 64;

  View<const Record<Passage>> passages; ///< By event.
  View<const int> begin;
  float beam_x, beam_y, beam_variance;
  float seed_blur; ///< cm^2: how far from the beam's stated or assumed place a vertex is sought.
  float z_sigma, gate;
  View<Record<EventVertex>> vertices;

  template <class Body> void for_tracks(Lanes at, const Body& body) const {
    const Int end = at.load(begin + 1);
    for (Int i = at.load(begin); any(i < end); i = i + 1)
      body(gather_record<Passage>(passages, select(i < end, i, 0)), i < end);
  }

  /// The z of the track that most others agree with. Precise tracks count more, since they seldom agree by chance.
  [[nodiscard]] Float seed(Lanes at) const {
    const Int first = at.load(begin), n = at.load(begin + 1) - first;
    const Float stride = max(to_float(n) * (1.0F / most_seeds), 1.0F);
    Float best_z = 0.0F, best_score = 0.0F;
    for (int i = 0; i < most_seeds && any(n > i); ++i) {
      const Int chosen = min(to_int(stride * static_cast<float>(i)), n - 1);
      const Vec3 point{beam_x, beam_y, gather_record<Passage>(passages, select(n > i, first + chosen, 0)).helix.z};
      Float score = 0.0F;
      for_tracks(at, [&](const Passage& track, Mask exists) {
        const Float closeness = max(1.0F - track.chi2(track.residual(point), seed_blur) / gate, 0.0F);
        score = score + select(exists, closeness * sqrt(sqrt(min(track.weight.z, 1 / seed_blur))), 0.0F);
      });
      score = score / (1.0F + square(point.z / (4 * z_sigma)));
      const Mask is_better = n > i && score > best_score;
      best_z = select(is_better, point.z, best_z);
      best_score = select(is_better, score, best_score);
    }
    return best_z;
  }

  /// One step of reweighted least squares. The counts are those of the point that it starts from.
  [[nodiscard]] EventVertex refined(Lanes at, const Vec3& point, float blur) const {
    constexpr float loose_z = 1e-4F; // 1 / cm^2; keeps the matrix regular where no track counts.
    Mat3 weights = Mat3::diagonal({1 / beam_variance, 1 / beam_variance, loose_z});
    Vec3 pull{(beam_x - point.x) / beam_variance, (beam_y - point.y) / beam_variance, 0.0F};
    Int n_tracks = 0;
    Float sum = 0.0F;
    for_tracks(at, [&](const Passage& track, Mask exists) {
      const Across miss = track.residual(point);
      const Float chi2 = track.chi2(miss, blur);
      const Mask counts = exists && chi2 < gate;
      const Across weight = track.weight * square(1.0F - square(chi2 / gate));
      const Vec2 along = track.helix.direction;
      const Vec3 by_y{-along.y, along.x, 0.0F}, by_z{-track.helix.tgl * along.x, -track.helix.tgl * along.y, 1.0F};
      weights = select_record(counts, weights.plus_outer(by_y, weight.y).plus_outer(by_z, weight.z), weights);
      pull = select_record(counts, moved(moved(pull, by_y, -weight.y * miss.y), by_z, -weight.z * miss.z), pull);
      n_tracks = n_tracks + ones_where(counts);
      sum = sum + select(counts, chi2, 0.0F);
    });
    const Inverse cov(weights);
    return {select_record(cov.exists(), point + cov * pull, point), cov.matrix(), select(cov.exists(), n_tracks, 0),
            sum};
  }

  void operator()(Lanes at) const {
    constexpr std::array blurs{1.0F, 0.3F, 0.1F, 0.02F, 0.0F, 0.0F, 0.0F, 0.0F}; // In `seed_blur`.
    EventVertex vertex{.position = {beam_x, beam_y, seed(at)}};
    for (const float blur : blurs) vertex = refined(at, vertex.position, blur * seed_blur);
    scatter_record(vertices, at.index(), vertex, at.active());
  }
};

/// For each track: the row of its event's vertex, if it points there.
Buffer<int> assign_tracks(Executor& executor, const FitEvent& fit, const RowsByNumber& by_event,
                          const Buffer<int>& kept) {
  auto owners = executor.filled(by_event.rows.size(), Tracks::no_collision);
  executor.for_lanes(
      kept.size(),
      [fit, kept = kept.view(), rows = by_event.rows.view(), owners = owners.view()](Lanes at) {
        const Vec3 vertex = gather_record<EventVertex>(fit.vertices, at.load(kept)).position;
        const auto [begin, end] = gather_row<2>(fit.begin, at.load(kept));
        for (Int i = begin; any(i < end); i = i + 1) {
          const auto track = gather_record<Passage>(fit.passages, select(i < end, i, 0));
          scatter(owners, gather(rows, i, i < end), at.index(),
                  at.active() && i < end && track.chi2(track.residual(vertex), 0.0F) < fit.gate);
        }
      },
      Work::heavy);
  return owners;
}

} // namespace

tpc::FoundCollisions fit_event_vertices(Executor& executor, const tpc::Tracks& tracks,
                                        const tpc::Conditions& conditions, const tpc::CollisionSettings& settings) {
  constexpr float narrowest_search = 0.2F; // cm
  const Beam beam = Beam::of(conditions);
  const auto events = executor.input(tracks.event);
  const RowsByNumber by_event = group_by_number(executor, events, static_cast<int>(tracks.size()));
  const auto passages = take(executor, pass_beam(executor, tracks, conditions), by_event.rows);
  const auto vertices = executor.allocate<Record<EventVertex>>(by_event.size());
  const FitEvent fit{.passages = passages.view(),
                     .begin = by_event.begin.view(),
                     .beam_x = beam.x,
                     .beam_y = beam.y,
                     .beam_variance = beam.variance,
                     .seed_blur = max(beam.variance, narrowest_search * narrowest_search),
                     .z_sigma = settings.z_sigma,
                     .gate = settings.event_chi2,
                     .vertices = vertices.view()};
  executor.for_lanes(by_event.size(), fit, Work::heavy);
  const auto kept = compact(executor, vertices.size(),
                            [vertices = vertices.view(), fewest = conditions.states_beam() ? 1 : 2](Lanes at) {
                              return gather_record<EventVertex>(vertices, at.safe_index()).n_tracks >= fewest;
                            });

  tpc::FoundCollisions found;
  found.tracks.collision = executor.into_column(assign_tracks(executor, fit, by_event, kept), passages.size());
  const auto out = [&](auto& column) { return executor.output(column, kept.size()); };
  executor.for_lanes(kept.size(),
                     [events, kept = kept.view(), vertices = vertices.view(), begin = by_event.begin.view(),
                      rows = by_event.rows.view(), position = Vec3Output{out(found.x), out(found.y), out(found.z)},
                      time = out(found.time), event = out(found.event), cov = out(found.cov),
                      n_tracks = out(found.n_tracks), chi2 = out(found.chi2)](Lanes at) {
                       const auto vertex = gather_record<EventVertex>(vertices, at.load(kept));
                       position.store(at, vertex.position);
                       at.store(time, 0.0F);
                       at.store(event, gather(events, gather(rows, gather(begin, at.load(kept)))));
                       scatter_matrix(cov, at.index(), vertex.cov, at.active());
                       at.store(n_tracks, vertex.n_tracks);
                       at.store(chi2, vertex.chi2);
                     });
  return found;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
