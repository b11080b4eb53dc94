#pragma once

#include "tpc/track/chains.hpp"
#include "tpc/track/follower.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A fit under way. Its z is the true one if `z_shift` is; see `Chains`.
struct Fit {
  Trajectory path;
  Float z_shift, mass;
  Int volume, sector;
  Int n_hits;
  Float chi2;
  Float turn;                    ///< In rad, since the first hit.
  Float least_depth, most_depth; ///< Of the hits: their distance from the central electrode.

  /// Before the first hit. `end` is near that and heads away from the others; it only says where to linearise, so its
  /// variances are far wider than those of any segment's end.
  static Fit at(const Model& model, const TrackState& end, Float z_shift, Float mass) {
    constexpr float position = 4, angle = 0.02F, q_pt = 4, share_of_q_pt = 0.1F;
    Trajectory path = end.path.reversed();
    path.z = path.z + fma(model.shift_sign(end.volume), z_shift, end.z_origin);
    path.cov = Covariance::diagonal({position, position, angle, angle * fma(path.tgl, path.tgl, 1.0F),
                                     fma(square(path.q_pt), share_of_q_pt, q_pt)});
    return {.path = path,
            .z_shift = z_shift,
            .mass = mass,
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

/// A fit's meeting with a hit, before it takes that.
struct Encounter {
  Hit hit;
  Spatial place;   ///< Where the hit is, as against where it was measured.
  Float arc;       ///< From the hit before.
  Float short_arc; ///< The part of it that is still to go.
  Float pad_length, pitch;
  Float cosine;              ///< Of the angle to the row's normal.
  Across residual, variance; ///< The hit's.
  Float chi2;
  Mask is_taken;
};

/// The Kalman filter over given hits. Its functions are the parts of a step, in their order.
struct Fitter {
  Context context;
  float flight; ///< +1 along the particle's flight, -1 against it.

  /// Few hits are far from the one before, so only their lanes pay for the exact helix.
  void approach(Fit& fit, Encounter& at, Mask mask) const {
    const Float side = side_of(at.hit);
    at.place =
        context.maps.corrected({at.hit.position, fma(side, fit.z_shift, at.hit.z)}, side, context.model.drift_length);
    const Helix helix = fit.path.helix(context.bending());
    const auto [arc, is_near] = helix.approach(at.place.xy);
    const Mask is_far = mask && !(is_near && arc < context.settings.gap_cm);
    at.arc = arc;
    at.short_arc = select(mask && !is_far, arc, 0.0F);
    if (!any(is_far)) return;
    at.arc = select(is_far, arc_ahead(helix, at.place.xy), arc);
    fit.path = select_record(is_far, far_ahead(fit.path, fit.mass, at.arc, is_far), fit.path);
  }

  void arrive(Fit& fit, const Encounter& at) const { advance<true>(fit.path, fit.mass, at.short_arc); }

  void compare(Fit& fit, Encounter& at) const {
    const Model& model = context.model;
    const Trajectory& path = fit.path;
    const Hit& hit = at.hit;
    const Row row = model.row(hit.row());
    const Float depth = side_of(hit) * at.place.z;
    const Vec2 local = in_frame(path.direction, model.normal(hit.position, hit.sector()));
    const Float drift = clamp(model.drift_length - depth, 0.0F, model.drift_length);
    at.pad_length = row.pad_length;
    at.pitch = row.pitch;
    at.cosine = abs(local.x);
    at.residual = {cross(path.direction, at.place.xy - path.position), at.place.z - path.z};
    at.variance = model.errors.at(local, path.tgl, row.pad_length, drift).of(hit.factors());
    at.chi2 = chi2_of(path, at.residual, at.variance);
    if (model.is_continuous) fit.volume = (fit.volume & ~1) | hit.side();
    fit.sector = hit.sector();
    fit.least_depth = min(fit.least_depth, depth);
    fit.most_depth = max(fit.most_depth, depth);
  }

  void take(Fit& fit, const Encounter& at) const {
    constexpr float most_doubts = 4; // What one hit can add to the track's chi2, in `fit_doubt_chi2`.
    const float doubtful_chi2 = context.settings.fit_doubt_chi2;
    update_robustly(fit.path, at.residual, at.variance, at.chi2, doubtful_chi2, at.is_taken);
    fit.n_hits = fit.n_hits + ones_where(at.is_taken);
    fit.chi2 = fit.chi2 + select(at.is_taken, min(at.chi2, most_doubts * doubtful_chi2), 0.0F);
    fit.turn = fma(context.bending() * fit.path.q_pt, at.arc, fit.turn);
  }

private:
  static Float side_of(const Hit& hit) { return select(hit.side() == 0, 1.0F, -1.0F); }

  [[nodiscard]] Trajectory far_ahead(Trajectory path, Float mass, Float arc, Mask mask) const {
    const Mask is_gap = mask && arc > context.settings.gap_cm;
    if (any(is_gap)) {
      Trajectory beyond = path;
      context.model.medium.extrapolate(beyond, arc);
      path = select_record(is_gap, beyond, path);
    }
    advance<false>(path, mass, select(is_gap, 0.0F, arc));
    return path;
  }

  template <bool IsShort> void advance(Trajectory& path, Float mass, Float arc) const {
    if (context.maps.field.exists()) {
      const Spatial tesla = context.maps.field.along(path.helix(context.bending()), 0.5F * arc);
      advance_in_field(path, arc, tesla.xy, tesla.z);
    } else {
      const Helix helix = path.helix(context.bending());
      path.advance(IsShort ? helix.short_arc(arc) : helix.arc(arc), context.bending());
    }
    context.model.medium.add_noise(path, arc, mass);
    context.model.medium.lose_energy(path, flight * arc, mass);
  }
};

/// A place in the chains' hits.
struct Entry {
  Mask exists;
  Int chain, index;
  Int n_before; ///< The chain's hits that the fit has met.
};

/// Fits the `chosen` chains, of which none is empty: from `start(chain)`, through the hits for which
/// `takes(Entry, Fit, Encounter)` holds, into their rows of `fits`.
template <class Start, class Takes>
void fit_chains(Executor& executor, const Fitter& fitter, const Chains& chains, const Buffer<int>& chosen,
                const Start& start, const Takes& takes, View<Record<Fit>> fits) {
  struct Job {
    Fit fit;
    Int chain, entry, next_hit, n_before, size;
  };
  using Batch = JobBatch<Job, Encounter>;
  const int step = truncate(fitter.flight);
  const auto hits = chains.hits.view();
  const auto jobs = make_jobs(executor, chosen.count(),
                              [hits, step, start, begins = chains.begin.view(), chosen = chosen.view()](Int i) {
                                const Int chain = gather(chosen, i);
                                const auto [begin, end] = gather_row<2>(begins, chain);
                                const Int entry = step > 0 ? begin : end - 1;
                                return Job{start(chain), chain, entry, gather(hits, entry), 0, end - begin};
                              });
  run_jobs<Job, Encounter>(
      executor, jobs, fitter,
      [hits, step](const Fitter& its, Batch& batch) {
        Job& job = batch.state;
        batch.passing.hit = its.context.index.hit(job.next_hit);
        job.next_hit = gather(hits, job.entry + step, job.n_before + 1 < job.size);
        prefetch(its.context.index.hits, job.next_hit, true);
        prefetch(hits, job.entry + 8 * step, true);
      },
      [](const Fitter& its, Batch& batch) { its.approach(batch.state.fit, batch.passing, batch.is_busy); },
      [](const Fitter& its, Batch& batch) { its.arrive(batch.state.fit, batch.passing); },
      [](const Fitter& its, Batch& batch) { its.compare(batch.state.fit, batch.passing); },
      [takes](const Fitter& /*fitter*/, Batch& batch) {
        const Job& job = batch.state;
        batch.passing.is_taken =
            takes(Entry{batch.is_busy, job.chain, job.entry, job.n_before}, job.fit, batch.passing);
      },
      [step](const Fitter& its, Batch& batch) {
        Job& job = batch.state;
        its.take(job.fit, batch.passing);
        job.entry = job.entry + step;
        job.n_before = job.n_before + 1;
        batch.is_busy = batch.is_busy && job.n_before < job.size;
      });
  for_jobs<Job>(executor, jobs,
                [fits](Lanes at, const Job& job) { scatter_record(fits, job.chain, job.fit, at.active()); });
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
