#include "vertex/v0_refit.hpp"

#include "vertex/carried_prong.hpp"
#include "vertex/mother.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

namespace pdg {
constexpr int photon = 22, k0s = 310, lambda = 3122;
}

Int nearest_decay(const TwoBody& daughters) {
  constexpr float k0s_over_lambda = 2; // Of the peaks' widths.
  const Float off_lambda = abs(daughters.lambda() - mass::lambda);
  const Float off_antilambda = abs(daughters.antilambda() - mass::lambda);
  return select(abs(daughters.k0s() - mass::k0s) < k0s_over_lambda * min(off_lambda, off_antilambda), pdg::k0s,
                select(off_lambda < off_antilambda, pdg::lambda, Int(-pdg::lambda)));
}

/// A Lambda's daughters may be nearly parallel too. So each reading is charged with what speaks against it: the opening
/// angle, or the distance from the Lambda's mass.
Mask is_better_as_photon(const RefittedV0& as_photon, const RefittedV0& as_decay) {
  constexpr float most_chi2 = 20, head_start = 5; // Its two more degrees of freedom, and that photons are more common.
  const V0Masses& masses = as_decay.v0.masses;
  const Float pull = min(abs(masses.lambda - mass::lambda) / as_decay.sigma_lambda,
                         abs(masses.antilambda - mass::lambda) / as_decay.sigma_antilambda);
  const Float chi2 = as_photon.v0.decay.vertex.chi2;
  return as_photon.fitted_as != 0 && chi2 < most_chi2 &&
         (as_decay.fitted_as == 0 || chi2 < fma(pull, pull, as_decay.v0.decay.vertex.chi2 + head_start));
}

struct RefitV0s {
  TrackSource source;
  Carrier carrier;
  View<const Record<V0Seed>> seeds;
  View<Record<RefittedV0>> results;
  bool are_listed;
  bool as_photons; ///< Then only the `chosen` ones, which have a result already.
  View<const int> chosen;

  void operator()(Lanes at) const {
    const Int number = as_photons ? at.load(chosen) : at.safe_index();
    const RefittedV0 fitted = fit(gather_record<V0Seed>(seeds, number));
    Mask is_kept = at.active();
    if (as_photons) is_kept = is_kept && is_better_as_photon(fitted, gather_record<RefittedV0>(results, number));
    scatter_record(results, number, fitted, is_kept);
  }

  [[nodiscard]] RefittedV0 fit(const V0Seed& seed) const {
    const V0Rows& rows = seed.rows;
    const Vec3 collision = source.collisions[rows.collision];
    const std::array stored{source.under(rows.neg, rows.collision), source.under(rows.pos, rows.collision)};
    Vec3 guess = seed.vertex;
    Int code = pdg::photon;
    if (as_photons) {
      guess = touching_point(stored[0].helix(), stored[1].helix());
    } else {
      if (are_listed) guess = first_guess(stored[0].helix(), stored[1].helix(), collision);
      code = nearest_decay({momentum_near(stored[0], guess.xy()), momentum_near(stored[1], guess.xy())});
    }

    std::array<CarriedProng, 2> carried;
    for (int i = 0; i < 2; ++i) {
      const Mask is_baryon = code == (i == 0 ? -pdg::lambda : pdg::lambda);
      carried[i] = {carrier, stored[i],
                    as_photons ? Float(mass::electron) : select(is_baryon, mass::proton, Float(mass::pion)),
                    guess.xy()};
    }
    DecayFit<2> fit({carried[0].prong(), carried[1].prong()}, guess);
    if (as_photons) constrain_opening(fit);

    const auto& [vertex, momenta] = fit.decay();
    const auto momenta_as = [&, &momenta = momenta](float mass) {
      return std::array{carried[0].momentum_as(mass, momenta[0]), carried[1].momentum_as(mass, momenta[1])};
    };
    const auto electrons = momenta_as(mass::electron), pions = momenta_as(mass::pion),
               protons = momenta_as(mass::proton);
    const auto k0s = mass_of<2>({vertex, pions}, {mass::pion, mass::pion});
    const auto lambda = mass_of<2>({vertex, {pions[0], protons[1]}}, {mass::pion, mass::proton});
    const auto antilambda = mass_of<2>({vertex, {protons[0], pions[1]}}, {mass::proton, mass::pion});
    const auto sign_of = [&](int i) { return select(stored[i].path.q_pt > 0.0F, 1, Int(-1)); };
    const V0 v0{rows,
                sign_of(0) + sign_of(1),
                {{vertex, fit.vertex_cov(), fit.chi2()},
                 momenta[0],
                 momenta[1],
                 are_listed ? distance_at(fit.helix(0), fit.helix(1), vertex.xy()) : seed.dca},
                {k0s.value, lambda.value, antilambda.value, TwoBody(electrons[0], electrons[1]).photon()},
                fit.helix(0).impact_on(collision),
                fit.helix(1).impact_on(collision)};
    const Vec3 sigmas{sqrt(fit.variance(k0s)), sqrt(fit.variance(lambda)), sqrt(fit.variance(antilambda))};
    Mask has_worked = carried[0].has_arrived() && carried[1].has_arrived() && fit.exists() &&
                      is_finite_record(sigmas) && is_finite_record(v0.decay) && is_finite_record(v0.masses);
    if (are_listed) has_worked = has_worked && source.reader.is_usable(rows.neg) && source.reader.is_usable(rows.pos);
    return {v0,       select(has_worked, code, 0),
            sigmas.x, sigmas.y,
            sigmas.z, min(source.first_radius(stored[0]), source.first_radius(stored[1]))};
  }
};

} // namespace

Buffer<Record<RefittedV0>> refit_v0s(Executor& executor, const TrackSource& source, const Carrier& carrier,
                                     const Buffer<Record<V0Seed>>& seeds, bool are_listed) {
  auto results = executor.allocate<Record<RefittedV0>>(seeds.size());
  RefitV0s refit{source, carrier, seeds.view(), results.view(), are_listed};
  executor.for_lanes(seeds.size(), refit, Work::medium);

  const auto nearly_parallel = compact(executor, seeds.size(), [results = results.view()](Lanes at) {
    constexpr float most_qt = 0.04F; // GeV/c. A TPC alone gives a conversion about 0.01.
    const auto its = gather_record<RefittedV0>(results, at.safe_index());
    const Decay& decay = its.v0.decay;
    return its.v0.charge == 0 &&
           !(TwoBody(decay.neg_momentum, decay.pos_momentum).qt(norm2(decay.momentum())) > most_qt);
  });
  refit.as_photons = true;
  refit.chosen = nearly_parallel.view();
  executor.for_lanes(nearly_parallel.size(), refit, Work::medium);
  return results;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
