#pragma once

#include "vertex/v0_refit.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The columns of `V0s` that every V0 has, to be filled.
struct V0Output {
  Vec3Input collisions;
  float miss_max;
  View<std::uint32_t> collision, neg, pos;
  View<std::int8_t> charge;
  Vec3Output vertex, neg_momentum, pos_momentum;
  View<PointCovariance> cov;
  View<float> dca, chi2, cos_pa, decay_length, k0s, lambda, antilambda, photon, alpha, qt;
  View<std::uint8_t> is_for_cascade;
  View<float> pt, radius, rapidity_k0s, rapidity_lambda;
  ImpactOutput impact, neg_impact, pos_impact;

  static V0Output of(Executor& executor, V0s& v0s, int n, const Vec3Input& collisions, float miss_max) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {.collisions = collisions,
            .miss_max = miss_max,
            .collision = out(v0s.collision),
            .neg = out(v0s.neg),
            .pos = out(v0s.pos),
            .charge = out(v0s.charge),
            .vertex = {out(v0s.x), out(v0s.y), out(v0s.z)},
            .neg_momentum = {out(v0s.neg_px), out(v0s.neg_py), out(v0s.neg_pz)},
            .pos_momentum = {out(v0s.pos_px), out(v0s.pos_py), out(v0s.pos_pz)},
            .cov = out(v0s.cov),
            .dca = out(v0s.dca),
            .chi2 = out(v0s.chi2),
            .cos_pa = out(v0s.cos_pa),
            .decay_length = out(v0s.decay_length),
            .k0s = out(v0s.mass_k0s),
            .lambda = out(v0s.mass_lambda),
            .antilambda = out(v0s.mass_antilambda),
            .photon = out(v0s.mass_photon),
            .alpha = out(v0s.armenteros_alpha),
            .qt = out(v0s.armenteros_qt),
            .is_for_cascade = out(v0s.is_for_cascade),
            .pt = out(v0s.pt),
            .radius = out(v0s.radius),
            .rapidity_k0s = out(v0s.rapidity_k0s),
            .rapidity_lambda = out(v0s.rapidity_lambda),
            .impact = {out(v0s.impact_xy), out(v0s.impact_z)},
            .neg_impact = {out(v0s.neg_impact_xy), out(v0s.neg_impact_z)},
            .pos_impact = {out(v0s.pos_impact_xy), out(v0s.pos_impact_z)}};
  }

  void store(Lanes at, const V0& v0) const {
    const Decay& decay = v0.decay;
    at.store(collision, v0.rows.collision);
    at.store(neg, v0.rows.neg);
    at.store(pos, v0.rows.pos);
    at.store(charge, v0.charge);
    vertex.store(at, decay.vertex.position);
    neg_momentum.store(at, decay.neg_momentum);
    pos_momentum.store(at, decay.pos_momentum);
    scatter_matrix(cov, at.index(), decay.vertex.cov, at.active());
    at.store(dca, decay.dca);
    at.store(chi2, decay.vertex.chi2);
    at.store(k0s, v0.masses.k0s);
    at.store(lambda, v0.masses.lambda);
    at.store(antilambda, v0.masses.antilambda);
    at.store(photon, v0.masses.photon);
    neg_impact.store(at, v0.neg_impact);
    pos_impact.store(at, v0.pos_impact);

    const Vec3 momentum = decay.momentum(), flight = decay.vertex.position - collisions[v0.rows.collision];
    const TwoBody daughters(decay.neg_momentum, decay.pos_momentum);
    at.store(cos_pa, pointing_of(momentum, flight));
    at.store(decay_length, sqrt(norm2(flight)));
    at.store(alpha, daughters.asymmetry(norm2(momentum)));
    at.store(qt, daughters.qt(norm2(momentum)));
    at.store(is_for_cascade, ones_where(v0.masses.may_be_of_cascade() && !passes_within(momentum, flight, miss_max)));
    at.store(pt, length(momentum.xy()));
    at.store(radius, length(decay.vertex.position.xy()));
    at.store(rapidity_k0s, rapidity_of(momentum, mass::k0s));
    at.store(rapidity_lambda, rapidity_of(momentum, mass::lambda));
    impact.store(at, impact_of_line(momentum, flight));
  }
};

/// What decides a V0's place in the table, and whether it has one.
struct V0Rank {
  V0Rows rows;
  Float pointing;
};

/// Puts some V0s into the table's order. With `best_only`, of those that share both tracks the first that points best
/// stays.
Buffer<int> in_table_order(Executor& executor, const TrackSource& source, const Buffer<Record<V0Rank>>& ranks,
                           Buffer<int> order, bool best_only);

/// The table of the `chosen` ones.
V0s output_v0s(Executor& executor, const TrackSource& source, float miss_max, const Buffer<Record<RefittedV0>>& v0s,
               const Buffer<int>& chosen);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
