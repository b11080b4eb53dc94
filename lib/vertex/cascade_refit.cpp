#include "vertex/cascade_refit.hpp"

#include "vertex/carried_prong.hpp"
#include "vertex/mother.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

struct RefitCascades {
  TrackSource source;
  V0Reader v0s;
  Carrier carrier;
  View<const Record<CascadeSeed>> seeds;
  View<Record<RefittedCascade>> results;
  bool are_listed;

  struct Lambda {
    AlignedTrack track;
    Float chi2;
    Mask exists;
  };

  [[nodiscard]] Lambda fit_lambda(Int v0, Int collision, Mask is_anti) const {
    const std::array rows{gather(v0s.neg, v0), gather(v0s.pos, v0)};
    const std::array masses{select(is_anti, mass::proton, Float(mass::pion)),
                            select(is_anti, mass::pion, Float(mass::proton))};
    const Vec3 guess = v0s.vertex[v0];
    std::array<CarriedProng, 2> carried;
    for (int i = 0; i < 2; ++i) carried[i] = {carrier, source.under(rows[i], collision), masses[i], guess.xy()};
    DecayFit<2> fit({carried[0].prong(), carried[1].prong()}, guess);
    constrain_mass(fit, masses, mass::lambda);
    return {mother_of(fit, 0.0F, 0.0F), fit.chi2(),
            fit.exists() && carried[0].has_arrived() && carried[1].has_arrived()};
  }

  void operator()(Lanes at) const {
    const auto seed = gather_record<CascadeSeed>(seeds, at.safe_index());
    const Int collision = gather(v0s.collision, seed.rows.v0);
    const Vec3 origin = source.collisions[collision];
    const AlignedTrack stored = source.under(seed.rows.bachelor, collision);
    const Mask is_anti = stored.path.q_pt > 0.0F;
    const Lambda lambda = fit_lambda(seed.rows.v0, collision, is_anti);
    const Prong neutral{lambda.track, {mass::lambda, 0.0F}};

    const Vec3 guess = are_listed ? first_guess(lambda.track.helix(), stored.helix(), origin) : seed.vertex;
    const TwoBody rough(neutral.momentum(), momentum_near(stored, guess.xy()));
    const Mask is_omega = abs(rough.omega() - mass::omega) < abs(rough.xi() - mass::xi);
    const CarriedProng bachelor(carrier, stored, select(is_omega, mass::kaon, Float(mass::pion)), guess.xy());
    const DecayFit<2> fit({neutral, bachelor.prong()}, guess);

    const Kinematics<2>& decay = fit.decay();
    const auto mass_with = [&](float of_bachelor) {
      return mass_of<2>({decay.vertex, {decay.momenta[0], bachelor.momentum_as(of_bachelor, decay.momenta[1])}},
                        {mass::lambda, of_bachelor});
    };
    const auto xi = mass_with(mass::pion), omega = mass_with(mass::kaon);
    const Cascade cascade{seed.rows,
                          select(is_anti, 1, Int(-1)),
                          {decay.vertex, lambda.track.helix().point(), decay.momenta[0], decay.momenta[1]},
                          fit.vertex_cov(),
                          are_listed ? distance_at(fit.helix(0), fit.helix(1), decay.vertex.xy()) : seed.dca,
                          {xi.value, omega.value},
                          fit.helix(1).impact_on(origin)};
    const Vec3 errors{lambda.chi2 + fit.chi2(), sqrt(fit.variance(xi)), sqrt(fit.variance(omega))};
    const Mask has_worked = lambda.exists && bachelor.has_arrived() && fit.exists() && is_finite_record(errors) &&
                            is_finite_record(cascade.decay) && is_finite_record(cascade.cov) &&
                            source.reader.is_usable(seed.rows.bachelor);
    scatter_record(results, at.index(), RefittedCascade{cascade, ones_where(has_worked), errors.x, errors.y, errors.z},
                   at.active());
  }
};

} // namespace

Buffer<Record<RefittedCascade>> refit_cascades(Executor& executor, const TrackSource& source, const V0Reader& v0s,
                                               const Carrier& carrier, const Buffer<Record<CascadeSeed>>& seeds,
                                               bool are_listed) {
  auto results = executor.allocate<Record<RefittedCascade>>(seeds.size());
  executor.for_lanes(seeds.size(), RefitCascades{source, v0s, carrier, seeds.view(), results.view(), are_listed},
                     Work::medium);
  return results;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
