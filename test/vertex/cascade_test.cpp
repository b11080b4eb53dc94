#include "sim/score.hpp"
#include "vertex/decays.hpp"

using namespace driftlane;
using namespace driftlane::test;

namespace {

/// A Xi flies along x and decays 10 cm out, across its flight, with 139.5 MeV/c. So does its Lambda, 10 cm further
/// and along z, with 100.6 MeV/c. Each daughter has its mother's speed.
std::vector<Flight> xi(int charge) {
  constexpr double q = 0.139507, k = 0.100581, lambda_px = 2, pion_px = lambda_px * 0.197338 / 1.124372;
  constexpr double proton_share = 0.943648 / 1.115683;
  constexpr Vector second{20, 10 * q / lambda_px, 0};
  return {{charge, {10, 0, 0}, {pion_px, -q, 0}},
          {-charge, second, {proton_share * lambda_px, proton_share * q, k}},
          {charge, second, {(1 - proton_share) * lambda_px, (1 - proton_share) * q, -k}}};
}

const V0Settings open_v0s{.d_min = 0, .lambda_window = 0.01F};

} // namespace

TEST_CASE("a Xi worked by hand") {
  ON_EVERY_DEVICE();
  const int charge = GENERATE(-1, 1);
  const float field = GENERATE(0.5F, 0.0F);
  const CascadeMethod method = GENERATE(CascadeMethod::aliroot, CascadeMethod::aliroot_legacy);
  CAPTURE(charge, field, method);
  const Tracks tracks = tracks_of(xi(charge), field);
  const V0s v0s = V0Finder(device, open_v0s)(tracks, at_origin(field));
  const Cascades cascades = CascadeFinder(device, {.method = method})(v0s, tracks, at_origin(field));
  REQUIRE(cascades.size() == 1);
  CHECK(cascades.bachelor[0] == 0);
  CHECK(cascades.charge[0] == charge);
  CHECK(cascades.neg[0] == v0s.neg[cascades.v0[0]]);
  // The legacy mode takes the bachelor for its tangent near the collision.
  const bool is_rough = method == CascadeMethod::aliroot_legacy && field != 0;
  CHECK_THAT(std::hypot(cascades.x[0] - 10, cascades.y[0], cascades.z[0]), WithinAbs(0, is_rough ? 0.6 : 2e-3));
  CHECK_THAT(cascades.mass_xi[0], WithinAbs(1.32171, is_rough ? 2e-3 : 1e-4));
  CHECK_THAT(cascades.decay_length[0], WithinAbs(cascades.x[0], 0.01));
  CHECK(cascades.dca[0] < 2e-3);
  CHECK(cascades.cos_pa[0] > 0.9999);
  CHECK((cascades.cov[0][0] > 0) == (method == CascadeMethod::aliroot));
}

TEST_CASE("each cut on cascades acts, and V0s from elsewhere are checked") {
  const Tracks tracks = tracks_of(xi(-1), 0.5);
  V0s v0s = V0Finder(Device::cpu(), open_v0s)(tracks, at_origin(0.5F));
  const auto count = [&](const CascadeSettings& settings) {
    return CascadeFinder(Device::cpu(), settings)(v0s, tracks, at_origin(0.5F)).size();
  };
  CHECK(count({.v0_d_min = 0.68F, .xi_window = 0.001F}) == 1);
  for (const CascadeSettings& cut : {CascadeSettings{.v0_d_min = 0.7F},
                                     {.lambda_window = 0},
                                     {.d_min = 5},
                                     {.r_min = 10.1F},
                                     {.r_max = 9.9F},
                                     {.omega_window = 0.001F}})
    CHECK(count(cut) == 0);

  v0s.cov = {};
  CHECK(count({}) == 1);
  set(v0s.pos, 0, 3);
  CHECK_THROWS_WITH(count({}), ContainsSubstring("v0s row 0 names a collision or a track that is not there"));
}

TEST_CASE("simulated Xi and Omega peak at their masses, with the same bits everywhere", "[teams]") {
  ON_EVERY_DEVICE();
  const auto event = sim::simulate_tracks({.collisions = 3000, .multiplicity = 0.5, .strangeness = 200, .sigma = 0.02});
  const V0s v0s = V0Finder(Device::cpu())(event.tracks, event.collisions);
  const Cascades cascades = CascadeFinder(device)(v0s, event.tracks, event.collisions);
  CHECK(differences<Cascades>(cascades, CascadeFinder(Device::cpu())(v0s, event.tracks, event.collisions)).empty());
  std::vector<float> xis, omegas;
  for (std::size_t i = 0; i < cascades.size(); ++i) {
    const auto &bachelor = event.truth[cascades.bachelor[i]], &neg = event.truth[cascades.neg[i]];
    if (bachelor.mother < 0 || bachelor.mother != neg.grandmother || neg.mother != event.truth[cascades.pos[i]].mother)
      continue;
    if (std::abs(bachelor.mother_pdg) == sim::pdg::xi)
      xis.push_back(cascades.mass_xi[i]);
    else
      omegas.push_back(cascades.mass_omega[i]);
  }
  CHECK(xis.size() > 100);
  CHECK(omegas.size() > 10);
  CHECK_THAT(median(xis), WithinAbs(1.32171, 3e-4));
  CHECK_THAT(median(omegas), WithinAbs(1.67245, 1e-3));
}

TEST_CASE("the Xi peak comes out of simulated TPC data") {
  const auto truth = sim::simulate_tpc({.collisions = 30, .time_bins = 6000, .multiplicity = 1, .strangeness = 300});
  const Device device = Device::cpu();
  const auto clusters = tpc::ClusterFinder(device)(truth.digits);
  const auto tracks = tpc::Tracker(device)(clusters, in_alice);
  const auto cascades =
      CascadeFinder(device)(V0Finder(device)(tracks, truth.collisions, in_alice), tracks, truth.collisions, in_alice);
  const auto particle = sim::score_tracks(truth, clusters, tracks).particle;
  const auto mother_of = [&](int row) { return row < 0 ? -1 : truth.particles.mother[row]; };
  std::vector<float> masses;
  for (std::size_t i = 0; i < cascades.size(); ++i) {
    const int xi = mother_of(particle[cascades.bachelor[i]]), lambda = mother_of(particle[cascades.neg[i]]);
    if (xi >= 0 && std::abs(truth.particles.pdg[xi]) == sim::pdg::xi && xi == mother_of(lambda) &&
        lambda == mother_of(particle[cascades.pos[i]]))
      masses.push_back(cascades.mass_xi[i]);
  }
  CHECK(masses.size() >= 5);
  CHECK_THAT(median(masses), WithinAbs(1.32171, 0.004));
}

TEST_CASE("no value of a track gives a cascade that is not finite") {
  ON_EVERY_DEVICE();
  const auto event = hostile_tracks(GENERATE(0.5, 0.0));
  const V0s v0s = V0Finder(device)(event.tracks, event.collisions);
  const CascadeSettings settings{.method = GENERATE(CascadeMethod::aliroot, CascadeMethod::aliroot_legacy),
                                 .lambda_window = 0.05F,
                                 .dca_max = 20,
                                 .cos_pa_min = -1};
  const auto cascades = CascadeFinder(device, settings)(v0s, event.tracks, event.collisions);
  CHECK(cascades.skipped_tracks.size() > 30);
  CHECK(cascades.size() > 1000);
  CHECK(all_finite(cascades));
}
