#pragma once

#include "tpc/track/follower.hpp"
#include "tpc/track/maps.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A fit under way. Its z is the true one if `z_shift` is; see `Chains`.
struct Fit {
  Trajectory path;
  Float z_shift;
  Int sector;
  Int n_hits;
  Float chi2;
  Float turn;                    ///< In rad, since the first hit.
  Float least_depth, most_depth; ///< Of the hits: their distance from the central electrode.

  /// Before the first hit. `end` is near that and heads away from the others; it only says where to linearise.
  static Fit at(const TrackState& end, Float z_shift) {
    Trajectory path = end.path.reversed();
    path.z = path.z + fma(side_of(end.sector), z_shift, end.z_origin);
    path.cov = Covariance::diagonal(
        {4.0F, 4.0F, 0.02F, 0.02F * fma(path.tgl, path.tgl, 1.0F), fma(square(path.q_pt), 0.1F, 4.0F)});
    return {path, z_shift, end.sector, 0, 0.0F, 0.0F, 1e9F, -1e9F};
  }

  [[nodiscard]] TrackState state() const { return {path, -side_of(sector) * z_shift, sector}; }
};

/// A fit as it arrives at a hit, before it takes that.
struct Encounter {
  Hit hit;
  Trajectory path;
  Float arc;    ///< From the hit before.
  Float cosine; ///< Of the angle to the row's normal.
  Float pad_length;
  Float chi2;
  Vec2 shift;    ///< From where the hit was measured to where it is,
  Float z_shift; ///< and the same in z.
};

/// The Kalman filter over given hits.
struct Fitter {
  TrackingContext context;
  Maps::Views maps{};
  float flight = 0; ///< +1 along the particle's flight, -1 against it, 0 if that is unknown.

  /// `takes(Encounter)` says whether the hit is used.
  template <class Takes> [[nodiscard]] Fit with_hit(Fit fit, const Hit& hit, const Takes& takes) const {
    const Row row = context.layout.row(hit.row());
    const Vec2 frame = context.layout.frame(hit.sector()), measured = turned({row.x, hit.y}, frame);
    const Float side = side_of(hit.sector()), measured_z = fma(side, fit.z_shift, hit.z);
    const auto [point, z] = maps.corrected({measured, measured_z}, side);

    Trajectory& path = fit.path;
    const Float arc = approach(path, point);
    const Across residual{cross(path.direction, point - path.position), z - path.z};
    const Vec2 local = in_frame(path.direction, frame);
    const Across usual =
        hit_variances(local, path.tgl, row.pad_length, clamp(tpc::drift_length - side * z, 0.0F, tpc::drift_length));
    const Float chi2 = chi2_of(path, residual, usual * hit.variance_factor());
    const Mask is_taken =
        takes(Encounter{hit, path, arc, abs(local.x), row.pad_length, chi2, point - measured, z - hit.z});

    // A doubtful hit loses weight rather than its place, so that a fit which has strayed can find back.
    constexpr float doubtful_chi2 = 9;
    update(path, residual, usual * (hit.variance_factor() * max(chi2 * (1 / doubtful_chi2), 1.0F)), is_taken);
    return {path,
            fit.z_shift,
            hit.sector(),
            fit.n_hits + ones_where(is_taken),
            fit.chi2 + select(is_taken, min(chi2, 4 * doubtful_chi2), 0.0F),
            fma(context.bending * path.q_pt, arc, fit.turn),
            min(fit.least_depth, side * z),
            max(fit.most_depth, side * z)};
  }

private:
  /// Gives the arc.
  Float approach(Trajectory& path, const Vec2& point) const {
    constexpr float longest_step = 70; // cm
    const Float arc = arc_ahead(path.helix(context.bending), point);
    Float rest = arc;
    if (any(arc > longest_step)) {
      Trajectory landed = path;
      leap(landed, arc, context.bending);
      path = select_record(arc > longest_step, landed, path);
      rest = select(arc > longest_step, 0.0F, arc);
    }
    advance(path, rest);
    return arc;
  }

  void advance(Trajectory& path, Float arc) const {
    if (maps.field.exists()) {
      advance_in_field(path, arc, maps.field_at(path.helix(context.bending), 0.5F * arc));
    } else {
      path.advance(arc, context.bending);
    }
    add_gas_noise(path, arc);
    if (flight != 0) lose_energy(path, flight * arc);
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
