#pragma once

#include "vertex/cascade_refit.hpp"
#include "vertex/mother.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// The columns of `Cascades` that every cascade has, to be filled.
struct CascadeOutput {
  View<std::uint32_t> collision, v0, neg, pos, bachelor;
  View<std::int8_t> charge;
  Vec3Output vertex, bachelor_momentum, momentum;
  View<PointCovariance> cov;
  View<float> dca, cos_pa, decay_length, xi, omega, pt, radius, rapidity_xi, rapidity_omega;
  ImpactOutput impact, bachelor_impact;

  static CascadeOutput of(Executor& executor, Cascades& table, int n) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {.collision = out(table.collision),
            .v0 = out(table.v0),
            .neg = out(table.neg),
            .pos = out(table.pos),
            .bachelor = out(table.bachelor),
            .charge = out(table.charge),
            .vertex = {out(table.x), out(table.y), out(table.z)},
            .bachelor_momentum = {out(table.bachelor_px), out(table.bachelor_py), out(table.bachelor_pz)},
            .momentum = {out(table.px), out(table.py), out(table.pz)},
            .cov = out(table.cov),
            .dca = out(table.dca),
            .cos_pa = out(table.cos_pa),
            .decay_length = out(table.decay_length),
            .xi = out(table.mass_xi),
            .omega = out(table.mass_omega),
            .pt = out(table.pt),
            .radius = out(table.radius),
            .rapidity_xi = out(table.rapidity_xi),
            .rapidity_omega = out(table.rapidity_omega),
            .impact = {out(table.impact_xy), out(table.impact_z)},
            .bachelor_impact = {out(table.bachelor_impact_xy), out(table.bachelor_impact_z)}};
  }

  void store(Lanes at, const TrackSource& source, const V0Reader& v0s, const Cascade& cascade) const {
    const CascadeDecay& decay = cascade.decay;
    const Int its_collision = gather(v0s.collision, cascade.rows.v0);
    at.store(collision, its_collision);
    at.store(v0, cascade.rows.v0);
    at.store(neg, gather(v0s.neg, cascade.rows.v0));
    at.store(pos, gather(v0s.pos, cascade.rows.v0));
    at.store(bachelor, cascade.rows.bachelor);
    at.store(charge, cascade.charge);
    vertex.store(at, decay.vertex);
    bachelor_momentum.store(at, decay.bachelor_momentum);
    scatter_matrix(cov, at.index(), cascade.cov, at.active());
    at.store(dca, cascade.dca);
    at.store(xi, cascade.masses.xi);
    at.store(omega, cascade.masses.omega);
    bachelor_impact.store(at, cascade.bachelor_impact);

    const Vec3 total = decay.momentum(), origin = source.collisions[its_collision];
    momentum.store(at, total);
    at.store(cos_pa, pointing_of(total, decay.vertex - origin));
    at.store(decay_length, sqrt(norm2(decay.vertex - origin)));
    at.store(pt, length(total.xy()));
    at.store(radius, length(decay.vertex.xy()));
    at.store(rapidity_xi, rapidity_of(total, mass::xi));
    at.store(rapidity_omega, rapidity_of(total, mass::omega));
    const MotherHelix mother(decay.vertex, total, to_float(cascade.charge), source.bending_under(its_collision));
    impact.store(at, mother.helix().impact_on(origin));
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
