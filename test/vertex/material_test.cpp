// Fits through the detector's material, against the simulation's truth.

#include "vertex/decays.hpp"
#include "vertex/pulls.hpp"

namespace driftlane::test {
namespace {

struct Events {
  sim::PointEvents truth = simulate_events({.collisions = 600, .multiplicity = 2, .strangeness = 100});
  tpc::FoundTracks tracks = tpc::Tracker(Device::cpu())(truth.points, truth.conditions);
  Ancestry ancestry{truth.particles.pdg, truth.particles.mother};

  Events() {
    const auto matched = sim::score_tracks(truth, tracks).particle;
    tracks.label = std::vector<std::uint64_t>(matched.begin(), matched.end());
  }

  [[nodiscard]] sim::State birth_of(std::size_t particle) const {
    const sim::Particles& all = truth.particles;
    return {{all.vx[particle], all.vy[particle], all.vz[particle]},
            {all.px[particle], all.py[particle], all.pz[particle]}};
  }
  [[nodiscard]] sim::Vector origin_of(std::size_t track) const { return birth_of(tracks.label[track]).position; }
  [[nodiscard]] V0s v0s(const Device& device) const {
    return V0Finder(device)(tracks, truth.collisions, truth.conditions, ancestry);
  }
};

const Events& events() {
  static const Events once;
  return once;
}

TEST_CASE("refitted V0s have their true masses at every pT, and their stated errors") {
  const Events& all = events();
  const V0s v0s = all.v0s(Device::cpu());
  const int code = GENERATE(sim::pdg::k0s, sim::pdg::lambda, -sim::pdg::lambda);
  INFO("PDG code " << code);
  const auto of_baryon = code > 0 ? std::tie(v0s.mass_lambda, v0s.sigma_mass_lambda)
                                  : std::tie(v0s.mass_antilambda, v0s.sigma_mass_antilambda);
  const auto& [masses, sigmas] = code == sim::pdg::k0s ? std::tie(v0s.mass_k0s, v0s.sigma_mass_k0s) : of_baryon;
  Pulls pulls;
  std::array<std::vector<float>, 3> shifts_by_pt;
  for (std::size_t i = 0; i < v0s.size(); ++i) {
    if (v0s.true_pdg[i] != code) continue;
    const float shift = masses[i] - (code == sim::pdg::k0s ? mass::k0s : mass::lambda);
    pulls.add("mass", shift, sigmas[i]);
    pulls.add("vertex", sim::Vector{v0s.x[i], v0s.y[i], v0s.z[i]} - all.origin_of(v0s.neg[i]), v0s.cov[i]);
    const double pt = transverse(all.birth_of(v0s.true_mother[i]).momentum);
    shifts_by_pt[(pt < 0.7 ? 0 : 1) + (pt < 1.3 ? 0 : 1)].push_back(shift);
  }
  pulls.check(0.8, 1.3, 0.3);
  // The cuts favour decays that seem further out than they are, and those seem to open wider.
  CHECK(std::abs(median(shifts_by_pt[0])) < 0.0015);
  CHECK(std::abs(median(shifts_by_pt[1])) < 0.001);
  CHECK(std::abs(median(shifts_by_pt[2])) < 0.001);
}

TEST_CASE("with no cuts, a K0S through the material has its true mass at every pT") {
  const Events& all = events();
  std::map<std::int32_t, std::vector<std::uint32_t>> tracks_of_k0s;
  for (std::uint32_t row = 0; row < all.tracks.size(); ++row) {
    if (all.tracks.label[row] >= all.ancestry.size() || all.tracks.n_fitted[row] < 50) continue;
    const std::int32_t mother = all.ancestry.mother[all.tracks.label[row]];
    if (mother >= 0 && all.ancestry.pdg[mother] == sim::pdg::k0s) tracks_of_k0s[mother].push_back(row);
  }
  for (const auto [lowest, highest] : {std::pair{0.0, 0.5}, {0.5, 1.0}, {1.0, 10.0}}) {
    std::vector<std::uint32_t> first, second, collision;
    for (const auto& [mother, rows] : tracks_of_k0s) {
      const double pt = transverse(all.birth_of(mother).momentum);
      if (rows.size() != 2 || pt < lowest || pt >= highest) continue;
      first.push_back(rows[0]);
      second.push_back(rows[1]);
      collision.push_back(all.truth.particles.collision[mother]);
    }
    const Prongs pairs{.first = std::move(first), .second = std::move(second), .collision = std::move(collision)};
    const Mothers fitted = DecayFitter(Device::cpu())(all.tracks, pairs, all.truth.collisions, all.truth.conditions);
    CHECK_THAT(median(values(fitted.mass)), WithinAbs(mass::k0s, 0.0006));
  }
}

TEST_CASE("conversions get the collinear fit by default") {
  const Events& all = events();
  const V0s v0s = all.v0s(Device::cpu());
  std::vector<float> radial_errors, masses;
  for (std::size_t i = 0; i < v0s.size(); ++i) {
    if (v0s.true_pdg[i] != sim::pdg::photon) continue;
    radial_errors.push_back(static_cast<float>(std::abs(v0s.radius[i] - transverse(all.origin_of(v0s.neg[i])))));
    masses.push_back(v0s.mass_photon[i]);
  }
  CHECK(median(radial_errors) < 2.5);
  CHECK(median(masses) < 0.002);
}

TEST_CASE("refitted cascades have their true mass and stated errors, on every device") {
  const Events& all = events();
  const auto find_on = [&](const Device& device) {
    const V0s v0s = V0Finder(device, {.d_min_sigmas = 0, .miss_max = 10, .lambda_window = 0.01F})(
        all.tracks, all.truth.collisions, all.truth.conditions);
    return CascadeFinder(device, {.d_min_sigmas = 0, .cos_pa_min = 0.8F, .miss_max = 3})(
        v0s, all.tracks, all.truth.collisions, all.truth.conditions, all.ancestry);
  };
  static const Cascades cascades = find_on(Device::cpu());
  Pulls pulls;
  std::vector<float> masses;
  for (std::size_t i = 0; i < cascades.size(); ++i) {
    if (std::abs(cascades.true_pdg[i]) != sim::pdg::xi) continue;
    masses.push_back(cascades.mass_xi[i]);
    pulls.add("mass", cascades.mass_xi[i] - mass::xi, cascades.sigma_mass_xi[i]);
    pulls.add("vertex", sim::Vector{cascades.x[i], cascades.y[i], cascades.z[i]} - all.origin_of(cascades.bachelor[i]),
              cascades.cov[i]);
  }
  pulls.check(0.8, 1.3, 0.5);
  CHECK_THAT(median(masses), WithinAbs(mass::xi, 0.001));
  ON_EVERY_DEVICE();
  CHECK(differences(cascades, Cascades(find_on(device))).empty());
}

TEST_CASE("a track that is moved back through the material has its momentum at birth, and its stated errors") {
  ON_EVERY_DEVICE();
  const Events& all = events();
  const auto [code, its_mass] =
      GENERATE(std::pair{sim::pdg::pion, mass::pion}, std::pair{sim::pdg::proton, mass::proton});
  INFO("PDG code " << code);
  std::vector<std::size_t> rows;
  std::vector<float> x, y;
  for (std::size_t row = 0; row < all.tracks.size(); ++row) {
    const std::uint64_t label = all.tracks.label[row];
    if (label >= all.ancestry.size() || std::abs(all.ancestry.pdg[label]) != code) continue;
    if (all.tracks.n_fitted[row] < 70 || transverse(all.origin_of(row)) > 60) continue;
    rows.push_back(row);
    x.push_back(static_cast<float>(all.origin_of(row).x));
    y.push_back(static_cast<float>(all.origin_of(row).y));
  }
  const auto chosen = rows_of<TrackParameters>(all.tracks, rows);
  const MovedTracks moved =
      Transporter(device, {.mass = its_mass})(chosen, {std::move(x), std::move(y)}, all.truth.conditions);
  Pulls pulls;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint64_t label = all.tracks.label[rows[i]];
    pulls.add(moved, i, all.birth_of(label), all.truth.particles.charge[label], 0.5);
  }
  pulls.check(0.8, 1.3, 0.3);
}

TEST_CASE("the fitted curve of dE/dx gives each species an n-sigma about 0, of width 1") {
  static const auto frame =
      simulate({.collisions = 40, .time_bins = 20000, .multiplicity = 25, .strangeness = 3, .noise = 0});
  static const auto tracks = tpc::Tracker(Device::cpu())(frame.clusters, in_alice);
  static const auto matched = sim::score_tracks(frame.truth, frame.clusters, tracks).particle;
  const Ionisations measured{tracks.q_pt, tracks.tgl, tracks.dedx, tracks.n_fitted};
  ON_EVERY_DEVICE();
  const Identities found = DedxFitter(device)(measured);
  Pulls pulls;
  for (std::size_t row = 0; row < tracks.size(); ++row) {
    if (matched[row] == sim::no_particle || tracks.n_fitted[row] < 60) continue;
    const int code = std::abs(frame.truth.particles.pdg[matched[row]]);
    if (code == sim::pdg::pion) pulls.add("pions", found.n_sigma_pion[row], 1);
    if (code == sim::pdg::kaon) pulls.add("kaons", found.n_sigma_kaon[row], 1);
    if (code == sim::pdg::proton) pulls.add("protons", found.n_sigma_proton[row], 1);
  }
  pulls.check(0.8, 1.3, 0.5);
  CHECK(differences(found, DedxFitter(Device::cpu())(measured)).empty());

  const Ionisations few = rows_of(measured, first_rows(20));
  CHECK(differences(DedxFitter(device, found.curve)(few), rows_of(found, first_rows(20))).empty());
  CHECK_THROWS_AS(DedxFitter(device)(few), InputError);
}

} // namespace
} // namespace driftlane::test
