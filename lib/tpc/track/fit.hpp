#pragma once

#include "tpc/track/follower.hpp"
#include "tpc/track/maps.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A fit under way. Its z is the true one if `z_shift` is; see `Chains`.
struct Fit {
  Trajectory path;
  Float z_shift;
  Int volume, sector;
  Int n_hits;
  Float chi2;
  Float turn;                    ///< In rad, since the first hit.
  Float least_depth, most_depth; ///< Of the hits: their distance from the central electrode.

  /// Before the first hit. `end` is near that and heads away from the others; it only says where to linearise, so its
  /// variances are far wider than those of any segment's end.
  static Fit at(const Model& model, const TrackState& end, Float z_shift) {
    constexpr float position = 4, angle = 0.02F, q_pt = 4, share_of_q_pt = 0.1F;
    Trajectory path = end.path.reversed();
    path.z = path.z + fma(model.shift_sign(end.volume), z_shift, end.z_origin);
    path.cov = Covariance::diagonal({position, position, angle, angle * fma(path.tgl, path.tgl, 1.0F),
                                     fma(square(path.q_pt), share_of_q_pt, q_pt)});
    return {.path = path,
            .z_shift = z_shift,
            .volume = end.volume,
            .sector = end.sector,
            .n_hits = 0,
            .chi2 = 0.0F,
            .turn = 0.0F,
            .least_depth = 1e9F,
            .most_depth = -1e9F};
  }

  [[nodiscard]] TrackState state(const Model& model) const {
    return {path, -model.shift_sign(volume) * z_shift, volume, sector};
  }
};

/// A fit as it arrives at a hit, before it takes that.
struct Encounter {
  Trajectory path;
  Int volume, sector;
  Row row;
  Float arc;                 ///< From the hit before.
  Float cosine;              ///< Of the angle to the row's normal.
  Across residual, variance; ///< The hit's.
  Float chi2;
  Spatial shift; ///< From where the hit was measured to where it is.
};

/// The Kalman filter over given hits.
struct Fitter {
  Context context;
  Maps::Views maps{};
  float flight = 0; ///< +1 along the particle's flight, -1 against it, 0 if that is unknown.

  /// `takes(Encounter)` says whether the hit is used.
  template <class Takes> [[nodiscard]] Fit with_hit(Fit fit, const Hit& hit, const Takes& takes) const {
    constexpr float most_doubts = 4; // What one hit can add to the track's chi2, in `fit_doubt_chi2`.
    const Model& model = context.model;
    const float doubtful_chi2 = context.settings.fit_doubt_chi2;
    const Row row = model.row(hit.row());
    const Float side = select(hit.side() == 0, 1.0F, -1.0F);
    const auto [point, z] = maps.corrected({hit.position, fma(side, fit.z_shift, hit.z)}, side, model.drift_length);

    Trajectory& path = fit.path;
    const Float arc = approach(path, point);
    const Across residual{cross(path.direction, point - path.position), z - path.z};
    const Vec2 local = in_frame(path.direction, model.normal(hit.position, hit.sector()));
    const Float drift = clamp(model.drift_length - side * z, 0.0F, model.drift_length);
    const Across variance = model.errors.at(local, path.tgl, row.pad_length, drift).of(hit.factors());
    const Float chi2 = chi2_of(path, residual, variance);
    if (model.is_continuous) fit.volume = hit.side();
    fit.sector = hit.sector();
    const Mask is_taken = takes(Encounter{.path = path,
                                          .volume = fit.volume,
                                          .sector = fit.sector,
                                          .row = row,
                                          .arc = arc,
                                          .cosine = abs(local.x),
                                          .residual = residual,
                                          .variance = variance,
                                          .chi2 = chi2,
                                          .shift = {point - hit.position, z - hit.z}});

    update_robustly(path, residual, variance, chi2, doubtful_chi2, is_taken);
    fit.n_hits = fit.n_hits + ones_where(is_taken);
    fit.chi2 = fit.chi2 + select(is_taken, min(chi2, most_doubts * doubtful_chi2), 0.0F);
    fit.turn = fma(context.bending() * path.q_pt, arc, fit.turn);
    fit.least_depth = min(fit.least_depth, side * z);
    fit.most_depth = max(fit.most_depth, side * z);
    return fit;
  }

private:
  /// Gives the arc.
  Float approach(Trajectory& path, const Vec2& point) const {
    const Float arc = arc_ahead(path.helix(context.bending()), point);
    const Mask is_gap = arc > context.settings.gap_cm;
    if (any(is_gap)) {
      Trajectory beyond = path;
      context.model.medium.extrapolate(beyond, arc);
      path = select_record(is_gap, beyond, path);
    }
    advance(path, select(is_gap, 0.0F, arc));
    return arc;
  }

  void advance(Trajectory& path, Float arc) const {
    if (maps.field.exists()) {
      const Spatial tesla = maps.field_at(path.helix(context.bending()), 0.5F * arc);
      advance_in_field(path, arc, tesla.xy, tesla.z);
    } else {
      path.advance(arc, context.bending());
    }
    context.model.medium.add_noise(path, arc);
    if (flight != 0) context.model.medium.lose_energy(path, flight * arc);
  }
};

enum class FitOrder : std::uint8_t { forwards, backwards };

struct HitLists {
  View<const int> begin, hits;
  FitOrder order;

  /// The one that a fit meets after `n_before` others.
  [[nodiscard]] Int entry(Int list_begin, Int list_end, int n_before) const {
    return order == FitOrder::forwards ? list_begin + n_before : list_end - (n_before + 1);
  }
};

/// A place in those lists.
struct Entry {
  Mask exists;
  Int list, index;
  int n_before; ///< The list's hits that the fit has met.
};

/// Fits the `chosen` lists: from `start(list)`, through the hits for which `takes(Entry, Encounter)` holds, to
/// `finish(list, fit, mask)`.
template <class Start, class Takes, class Finish>
void fit_lists(Executor& executor, const Fitter& fitter, const HitLists& lists, Buffer<int> chosen, const Start& start,
               const Takes& takes, const Finish& finish) {
  // Lists of like length share a batch, and the longest start first.
  constexpr int length_bits = 8;
  sort_by(executor, chosen, length_bits, [lists](Int list) {
    const auto [begin, end] = gather_row<2>(lists.begin, list);
    return max((1 << length_bits) - 1 - truncate(4.0F * sqrt(to_float(end - begin))), 0);
  });
  executor.for_lanes(
      chosen.size(),
      [=, chosen = chosen.view()](Lanes at) {
        const Int list = gather(chosen, at.safe_index());
        const auto [begin, end] = gather_row<2>(lists.begin, list);
        Fit fit = start(list);
        for (int i = 0; any(at.active() && end - begin > i); ++i) {
          const Mask exists = at.active() && end - begin > i;
          const Int entry = lists.entry(begin, end, i);
          const Int coming = gather(lists.hits, lists.entry(begin, end, i + 2), end - begin > i + 2);
          prefetch(fitter.context.index.hits, coming, true);
          const Hit hit = fitter.context.index.hit(gather(lists.hits, entry, exists));
          fit = select_record(exists,
                              fitter.with_hit(fit, hit,
                                              [&](const Encounter& encounter) {
                                                return takes(Entry{exists, list, entry, i}, encounter);
                                              }),
                              fit);
        }
        finish(list, fit, at.active());
      },
      Work::heavy);
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
