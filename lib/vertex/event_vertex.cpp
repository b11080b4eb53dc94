// An M-estimator with Tukey's biweight, whose cut is narrowed step by step as in the adaptive vertex fit of
// Waltenberger, Fruehwirth and Vanlaer, J. Phys. G 34 (2007) N343. Each lane fits one event.

#include "vertex/event_vertex.hpp"

#include "tpc/track/model.hpp"
#include "track/track_reader.hpp"
#include "vertex/columns.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using namespace track;

namespace {

/// A track where it passes the beam, or the axis.
struct Passage {
  Helix helix;
  Across weight; ///< Its inverse variances; 0 if it is unusable.

  /// Of a point nearby.
  [[nodiscard]] Across residual(const Vec3& point) const {
    const Vec2 offset = in_frame(point.xy() - helix.position, helix.direction);
    return {offset.y - 0.5F * helix.curvature * square(offset.x), point.z - fma(helix.tgl, offset.x, helix.z)};
  }

  /// `blur` is the point's own variance along each axis.
  [[nodiscard]] Float chi2(const Across& miss, Float blur) const {
    return select(weight.y > 0.0F,
                  square(miss.y) * weight.y / fma(blur, weight.y, 1.0F) +
                      square(miss.z) * weight.z / fma(blur, weight.z, 1.0F),
                  1e9F);
  }
};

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

Buffer<Record<Passage>> pass_beam(Executor& executor, const tpc::Tracks& tracks, const Buffer<int>& rows,
                                  const tpc::Conditions& conditions) {
  const tracking::ModelStorage storage(executor, conditions, tracking::Input::points);
  auto passages = executor.allocate<Record<Passage>>(rows.size());
  executor.for_lanes(
      rows.size(),
      [reader = TrackReader(executor, tracks), medium = storage.model().medium, x = conditions.beam_x_cm,
       y = conditions.beam_y_cm, rows = rows.view(), passages = passages.view()](Lanes at) {
        constexpr float widest_error = 5; // cm; a vaguer track points anywhere.
        const Int row = at.load(rows);
        Trajectory path = reader.read(row, medium.bending).trajectory().reversed();
        medium.extrapolate(path, path.helix(medium.bending).arc_towards({x, y}));
        const Across variance{path.cov(0, 0), path.cov(1, 1)};
        const Mask is_usable = reader.is_sound(row) && min(variance.y, variance.z) > 1e-12F &&
                               variance.y + variance.z < widest_error * widest_error;
        const Passage passage{path.helix(medium.bending), {1.0F / variance.y, 1.0F / variance.z}};
        scatter_record(passages, at.index(),
                       select_record(is_usable, passage, from_words<Passage>([](int /*word*/) { return Int(0); })),
                       at.active());
      },
      Work::medium);
  return passages;
}

} // namespace

Collisions fit_event_vertices(Executor& executor, const tpc::Tracks& tracks, const tpc::Conditions& conditions,
                              const tpc::CollisionSettings& settings) {
  // In cm. A beam that is not stated is held loosely to the axis, so that a decay cannot draw a few tracks away.
  constexpr float narrowest_beam = 0.005F, unstated_beam = 0.6F, narrowest_search = 0.2F;
  const bool has_beam = conditions.states_beam();
  const float width = has_beam ? max(conditions.beam_width_cm, narrowest_beam) : unstated_beam;
  const float search = max(width, narrowest_search);

  const auto events = executor.input(tracks.event);
  const RowsByNumber by_event = group_by_number(executor, events, static_cast<int>(tracks.size()));
  const auto passages = pass_beam(executor, tracks, by_event.rows, conditions);
  const auto vertices = executor.allocate<Record<EventVertex>>(by_event.size());
  const FitEvent fit{.passages = passages.view(),
                     .begin = by_event.begin.view(),
                     .beam_x = conditions.beam_x_cm,
                     .beam_y = conditions.beam_y_cm,
                     .beam_variance = width * width,
                     .seed_blur = search * search,
                     .z_sigma = settings.z_sigma,
                     .gate = settings.event_chi2,
                     .vertices = vertices.view()};
  executor.for_lanes(by_event.size(), fit, Work::heavy);
  const auto kept =
      compact(executor, vertices.size(), [vertices = vertices.view(), fewest = has_beam ? 1 : 2](Lanes at) {
        return gather_record<EventVertex>(vertices, at.safe_index()).n_tracks >= fewest;
      });

  Collisions found;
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
