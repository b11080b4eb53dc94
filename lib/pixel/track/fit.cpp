// A Kalman filter from the outermost hit to the beam line. It flies against the particle, which it takes for a pion.

#include "pixel/track/fit.hpp"

#include "track/kalman.hpp"
#include "track/matter.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {
namespace {

struct FitTrack {
  Model model;
  HitViews input;
  View<const int> begin, rows;
  View<Record<FittedTrack>> tracks;

  [[nodiscard]] Vec3 point_of(Int row) const {
    return {gather(input.x, row), gather(input.y, row), gather(input.z, row)};
  }

  void operator()(Lanes at) const {
    const auto [first, end] = gather_row<2>(begin, at.safe_index());
    Trajectory path = start(first, end);
    const Float per_pt = model.measures_pt() ? abs(path.q_pt) : 1.0F; // The filter's own is rough at first.
    const Float per_p2 = square(per_pt) / fma(path.tgl, path.tgl, 1.0F),
                per_beta2 = fma(per_p2, mass::pion * mass::pion, 1.0F);
    Float chi2 = 0.0F;
    for (Int entry = first; any(entry < end); entry = entry + 1) {
      Trajectory next = path;
      const Float its_chi2 = take(next, gather(rows, min(entry, end - 1)), per_p2, per_beta2);
      path = select_record(entry < end, next, path);
      chi2 = chi2 + select(entry < end, its_chi2, 0.0F);
    }
    const pixel::Material& material = model.material;
    const Float to_beam = path.helix(model.bending).arc_towards({0.0F, 0.0F}),
                to_pipe = max(to_beam - material.pipe_radius, 0.0F);
    path.advance(to_pipe, model.bending);
    add_scattering(path, {material.pipe, 0.0F}, sqrt(fma(path.tgl, path.tgl, 1.0F)), per_p2, per_beta2);
    path.advance(to_beam - to_pipe, model.bending);
    scatter_record(tracks, at.index(), FittedTrack{path.reversed(), chi2, first, end - first}, at.active());
  }

  /// The helix through the outermost hit, the one nearest half way, and the innermost, with errors far above the fit's.
  [[nodiscard]] Trajectory start(Int first, Int end) const {
    const Vec3 outer = point_of(gather(rows, first)), inner = point_of(gather(rows, end - 1));
    const Vec2 chord = inner.xy() - outer.xy();
    Vec2 middle = outer.xy();
    Float best = -1.0F;
    for (Int entry = first + 1; any(entry < end - 1); entry = entry + 1) {
      const Vec2 point = point_of(gather(rows, min(entry, end - 1))).xy();
      const Float arms = length(point - outer.xy()) * length(point - inner.xy());
      middle = select_record(entry < end - 1 && arms > best, point, middle);
      best = select(entry < end - 1, max(arms, best), best);
    }
    const Float way = length(chord),
                curvature = model.measures_pt() ? 2.0F * cross(middle - outer.xy(), chord) / (best * way) : Float(0.0F);
    const Float sine = clamp(0.5F * curvature * way, -0.95F, 0.95F), cosine = cosine_of(sine);
    const Float tgl = (inner.z - outer.z) / (way * angle_per_sine(cosine));
    const Float q_pt = model.measures_pt() ? curvature * (1 / model.bending) : Float(0.0F);
    constexpr float position = 0.1F, angle = 0.03F; // cm, rad
    const Float secant2 = fma(tgl, tgl, 1.0F), looseness = fma(abs(q_pt), 0.5F, 1.0F);
    return {outer.xy(),
            turned(chord * (1.0F / way), {cosine, -sine}),
            outer.z,
            tgl,
            q_pt,
            Covariance::diagonal({position * position, position * position * secant2, square(angle * looseness),
                                  square(angle * looseness * secant2), square(looseness)})};
  }

  /// Moves to a hit, takes it in, and scatters in its module. It gives the hit's chi2.
  Float take(Trajectory& path, Int row, Float per_p2, Float per_beta2) const {
    const Vec3 point = point_of(row);
    path.advance(path.helix(model.bending).arc_towards(point.xy()), model.bending);
    const auto facts = gather(model.modules, gather(input.module, row));
    const Vec3 u{facts[0], facts[1], facts[2]}, v{facts[3], facts[4], facts[5]};
    // An error along the track shows in z, once the track has slid back to the hit.
    const auto seen = [&](const Vec3& axis, Float variance) {
      return Across{square(cross(path.direction, axis.xy())),
                    square(fma(-path.tgl, dot(path.direction, axis.xy()), axis.z))} *
             variance;
    };
    constexpr float least_variance = 5e-4F * 5e-4F;
    const Across of_u = seen(u, gather(input.variance_x, row) + least_variance),
                 of_v = seen(v, gather(input.variance_y, row) + least_variance);
    const Across variance{of_u.y + of_v.y + 1e-8F, of_u.z + of_v.z + 1e-8F};
    const Across residual{cross(path.direction, point.xy() - path.position), point.z - path.z};
    const Float chi2 = chi2_of(path, residual, variance);
    update(path, residual, variance, true);

    constexpr float longest = 12; // Times the module's thickness.
    const Vec3 tangent{path.direction.x, path.direction.y, path.tgl};
    add_scattering(path, {facts[6], 0.0F}, min(sqrt(norm2(tangent)) / abs(dot(tangent, cross(u, v))), longest), per_p2,
                   per_beta2);
    return chi2;
  }
};

} // namespace

FittedTracks fit_tracks(Executor& executor, const Model& model, const HitViews& input, const HitIndex& index,
                        const Candidates& candidates, const Buffer<int>& chosen) {
  const int n = chosen.size();
  const Candidates::Slots slots = candidates.slots();
  const auto begin = executor.allocate<int>(n + 1);
  executor.for_each(n, [slots, chosen = chosen.view(), sizes = begin.view()](int i) {
    int size = 0;
    while (size < slots.count && slots[size][chosen[i]] >= 0) ++size;
    sizes[i] = size;
  });
  FittedTracks fitted{.rows = executor.allocate<int>(scan(executor, begin.view(), n).value() + 1)};
  executor.for_each(n, [slots, chosen = chosen.view(), begin = begin.view(), row_of = index.views().row,
                        rows = fitted.rows.view()](int i) {
    for (int slot = 0; slot < begin[i + 1] - begin[i]; ++slot) rows[begin[i] + slot] = row_of[slots[slot][chosen[i]]];
  });

  const auto all = executor.allocate<Record<FittedTrack>>(n);
  executor.for_lanes(n, FitTrack{model, input, begin.view(), fitted.rows.view(), all.view()}, Work::heavy);
  fitted.tracks = take(executor, all, compact(executor, n, [all = all.view()](Lanes at) {
                         const auto track = gather_record<FittedTrack>(all, at.safe_index());
                         Mask is_sound = is_finite_record(track.path) &&
                                         track.chi2 < fma(to_float(2 * track.n_hits - 5), 6.0F, 12.0F);
                         unroll<Parameter::count>([&](auto i) { is_sound = is_sound && track.path.cov(i, i) > 0.0F; });
                         return is_sound;
                       }));
  fitted.hits_before = executor.allocate<int>(fitted.tracks.size() + 1);
  executor.for_lanes(fitted.tracks.size(), [tracks = fitted.tracks.view(), to = fitted.hits_before.view()](Lanes at) {
    at.store(to, gather_record<FittedTrack>(tracks, at.safe_index()).n_hits);
  });
  fitted.n_hits = scan(executor, fitted.hits_before.view(), fitted.tracks.size()).value();
  return fitted;
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
