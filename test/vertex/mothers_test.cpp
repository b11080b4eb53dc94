// DecayFitter and Transporter, on exact helices that are smeared by the errors that they state.

#include "vertex/decays.hpp"
#include "vertex/pulls.hpp"

namespace driftlane::test {
namespace {

constexpr float field = 0.5F;
constexpr int n_decays = 1500;
const tpc::Conditions in_field{.bz_tesla = field};

struct Body {
  double mass;
  int charge;
  sim::State state{};

  void fly(double path) { state = sim::advance(state, sim::turn_rate(charge, norm(state.momentum), field), path); }
  [[nodiscard]] double energy() const { return std::hypot(mass, norm(state.momentum)); }
};

Body launched(Body body, double pt, sim::Random& random) {
  body.state.momentum =
      pt * random.uniform(1, 2) * sim::from_cylindrical(1, random.azimuth(), random.uniform(-0.8, 0.8));
  return body;
}

std::array<Body, 2> split(const Body& mother, Body a, Body b, sim::Random& random) {
  const double energy = (sim::square(mother.mass) + sim::square(a.mass) - sim::square(b.mass)) / (2 * mother.mass);
  const double cosine = random.uniform(-1, 1);
  const sim::Vector at_rest = std::sqrt(sim::square(energy) - sim::square(a.mass)) *
                              sim::from_cylindrical(std::sqrt(1 - cosine * cosine), random.azimuth(), cosine);
  const sim::Vector p = mother.state.momentum;
  const sim::Vector boosted = at_rest + (dot(p, at_rest) / (mother.energy() + mother.mass) + energy) / mother.mass * p;
  a.state = {mother.state.position, boosted};
  b.state = {mother.state.position, p - boosted};
  return {a, b};
}

/// Each is stored `arc` cm after its birth.
Tracks measured(const std::vector<Body>& bodies, sim::Random& random, double arc = 8) {
  std::vector<Flight> flights;
  for (const auto& [mass, charge, state] : bodies) {
    const auto [place, p] = state;
    flights.push_back({charge, {place.x, place.y, place.z}, {p.x, p.y, p.z}});
  }
  Tracks tracks = tracks_of(flights, field, arc);
  constexpr TrackCovariance cov{1e-4F, 0, 1e-4F, 0, 0, 1e-6F, 0, 0, 0, 1e-6F, 0, 0, 0, 0, 1e-4F};
  tracks.cov = std::vector(bodies.size(), cov);
  for (const auto [column, variance] : {std::pair{&tracks.y, cov[0]},
                                        {&tracks.z, cov[2]},
                                        {&tracks.snp, cov[5]},
                                        {&tracks.tgl, cov[9]},
                                        {&tracks.q_pt, cov[14]}}) {
    auto smeared = values(*column);
    for (float& value : smeared) value += static_cast<float>(std::sqrt(variance) * random.normal());
    *column = std::move(smeared);
  }
  return tracks;
}

/// Mothers from a collision at the origin, each with its daughters' tracks in a row.
struct Sample {
  std::vector<Body> mothers, daughters;
  std::vector<double> flights;
  Tracks tracks;

  template <class Decay> Sample(const Body& kind, double pt, double flight, const Decay& decay) {
    sim::Random random(7);
    for (int i = 0; i < n_decays; ++i) {
      Body& mother = mothers.emplace_back(launched(kind, pt, random));
      mother.fly(flights.emplace_back(flight * random.uniform(0.5, 2)));
      std::ranges::copy(decay(mother, random), std::back_inserter(daughters));
    }
    tracks = measured(daughters, random);
  }

  [[nodiscard]] Column<std::uint32_t> rows(std::size_t prong) const {
    std::vector<std::uint32_t> found(n_decays);
    for (std::size_t i = 0; i < found.size(); ++i) found[i] = i * (daughters.size() / n_decays) + prong;
    return found;
  }
  [[nodiscard]] Prongs pairs() const { return {rows(0), rows(1), {}, {}, std::vector<std::uint32_t>(n_decays)}; }

  void check(const Mothers& fitted, bool is_photon = false) const {
    Pulls pulls;
    std::vector<float> chi2;
    for (std::size_t i = 0; i < mothers.size(); ++i) {
      if (fitted.status[i] != FitStatus::ok || fitted.charge[i] != mothers[i].charge) continue;
      const Body& truth = mothers[i];
      pulls.add("vertex", sim::Vector{fitted.vx[i], fitted.vy[i], fitted.vz[i]} - truth.state.position,
                fitted.vertex_cov[i]);
      pulls.add(fitted, i, truth.state, truth.charge, field);
      pulls.add("decay length", fitted.decay_length[i] - flights[i], fitted.sigma_decay_length[i]);
      if (!is_photon) pulls.add("mass", fitted.mass[i] - truth.mass, fitted.sigma_mass[i]);
      chi2.push_back(fitted.chi2[i]);
    }
    CHECK(chi2.size() > 0.99 * n_decays);
    pulls.check(0.85, 1.15, is_photon ? 0.35 : 0.15); // Parallel tracks are far from linear along their way.
    const double ndf = std::ranges::max(fitted.ndf);
    CHECK_THAT(median(chi2), WithinRel(ndf * std::pow(1 - 2 / (9 * ndf), 3), 0.15));
  }
};

auto into(const Body& a, const Body& b) {
  return [=](const Body& mother, sim::Random& random) { return split(mother, a, b, random); };
}

/// The first two come from `between`, which flies so far.
auto through(const Body& between, double flight, const Body& a, const Body& b, const Body& c) {
  return [=](const Body& mother, sim::Random& random) {
    auto [pair, last] = split(mother, between, c, random);
    pair.fly(flight);
    const auto [first, second] = split(pair, a, b, random);
    return std::array{first, second, last};
  };
}

const Body pi_plus{mass::pion, 1}, pi_minus{mass::pion, -1}, proton{mass::proton, 1};

TEST_CASE("a K0S has its stated errors, with and without each constraint") {
  ON_EVERY_DEVICE();
  static const Sample sample({mass::k0s, 0}, 1, 10, into(pi_plus, pi_minus));
  const bool has_mass = GENERATE(false, true), from_collision = GENERATE(false, true);
  INFO("mass " << has_mass << ", collision " << from_collision);
  const DecaySettings settings{.mother_mass = has_mass ? mass::k0s : unstated, .from_collision = from_collision};
  const Mothers fitted = DecayFitter(device, settings)(sample.tracks, sample.pairs(), at_origin(field));
  sample.check(fitted);
  CHECK(fitted.ndf[0] == 1 + (has_mass ? 1 : 0) + (from_collision ? 2 : 0));
  CHECK(differences(fitted, DecayFitter(Device::cpu(), settings)(sample.tracks, sample.pairs(), at_origin(field)))
            .empty());
}

TEST_CASE("a hypertriton's helium has twice the momentum that its track tells") {
  ON_EVERY_DEVICE();
  static const Sample sample({2.9913, 1}, 4, 8, into({mass::helium3, 2}, pi_minus));
  sample.check(DecayFitter(device, {.first_mass = mass::helium3, .first_charge = 2})(sample.tracks, sample.pairs(),
                                                                                     at_origin(field)));
}

TEST_CASE("a D+ is fitted from three prongs, and a D0 from four") {
  ON_EVERY_DEVICE();
  const Body kaon{mass::kaon, -1}, k_star{0.892, 0};
  static const Sample three({1.8697, 1}, 3, 0.2, through(k_star, 0, kaon, pi_plus, pi_plus));
  static const Sample four({1.8648, 0}, 3, 0.2, [&](const Body& mother, sim::Random& random) {
    const auto [one, other] = split(mother, k_star, {0.775, 0}, random);
    const auto first = split(one, kaon, pi_plus, random), second = split(other, pi_plus, pi_minus, random);
    return std::array{first[0], first[1], second[0], second[1]};
  });
  DecayFitter fit(device, {.first_mass = mass::kaon, .from_collision = true});
  Prongs prongs = three.pairs();
  prongs.third = three.rows(2);
  three.check(fit(three.tracks, prongs, at_origin(field)));
  four.check(
      fit(four.tracks, {four.rows(0), four.rows(1), four.rows(2), four.rows(3), prongs.collision}, at_origin(field)));
}

TEST_CASE("a conversion's collinear fit has its stated errors") {
  ON_EVERY_DEVICE();
  static const Sample sample({0, 0}, 0.8, 20, [](const Body& photon, sim::Random& random) {
    const auto [place, p] = photon.state;
    const double share = random.uniform(0.2, 0.8);
    return std::array{Body{mass::electron, 1, {place, share * p}}, Body{mass::electron, -1, {place, (1 - share) * p}}};
  });
  DecayFitter fit(device, {.first_mass = mass::electron, .second_mass = mass::electron, .collinear = true});
  const Mothers fitted = fit(sample.tracks, sample.pairs(), at_origin(field));
  sample.check(fitted, true);
  CHECK(median(values(fitted.mass)) < 3 * mass::electron);
}

TEST_CASE("a mother is a prong of the next decay") {
  ON_EVERY_DEVICE();
  static const Sample sample({mass::xi, -1}, 2, 6, through({mass::lambda, 0}, 10, proton, pi_minus, pi_minus));
  const Collisions collisions = at_origin(field);
  Prongs prongs = sample.pairs();
  const Mothers lambdas =
      DecayFitter(device, {.first_mass = mass::proton, .mother_mass = mass::lambda})(sample.tracks, prongs, collisions);
  std::vector<std::uint32_t> all(n_decays);
  std::iota(all.begin(), all.end(), 0);
  prongs.first = std::move(all);
  prongs.second = sample.rows(2);
  sample.check(DecayFitter(device, {.first_mass = mass::lambda})(sample.tracks, prongs, collisions, {}, lambdas));
}

TEST_CASE("a decay of unusable tracks gets a status, and no NaN") {
  ON_EVERY_DEVICE();
  const auto event = hostile_tracks(field);
  std::vector<std::uint32_t> first(event.tracks.size()), second(first.size());
  std::iota(first.begin(), first.end(), 0);
  std::iota(second.begin() + 1, second.end(), 0);
  Prongs prongs{std::move(first), std::move(second), {}, {}, std::vector<std::uint32_t>(event.tracks.size())};
  DecayFitter fit(device, {.mother_mass = mass::k0s, .from_collision = true});
  const Mothers fitted = fit(event.tracks, prongs, event.collisions, in_field);
  CHECK(all_finite(fitted));
  CHECK(fitted.status[0] == FitStatus::bad_track);
  CHECK(std::ranges::count(fitted.status, FitStatus::ok) > std::ssize(prongs) / 4);
  set(prongs.collision, 2, 1);
  CHECK_THROWS_WITH(fit(event.tracks, prongs, event.collisions), ContainsSubstring("row 2 names collision 1"));
}

TEST_CASE("a track that is moved through vacuum keeps to its helix and its errors") {
  ON_EVERY_DEVICE();
  sim::Random random(3);
  std::vector<Body> bodies(n_decays);
  for (Body& body : bodies) body = launched({mass::pion, random.sign()}, 0.3, random);
  const Tracks tracks = measured(bodies, random, 70);
  Transporter move(device, {.material = false});
  const MovedTracks at_beam = move(tracks, {{0.0F}, {0.0F}}, in_field);
  const MovedTracks outside = move.to_radius(tracks, {120.0F}, in_field);
  const Momenta there = move.momenta(outside);

  Pulls inwards, outwards;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    Body body = bodies[i];
    REQUIRE(at_beam.has_arrived[i] + outside.has_arrived[i] == 2);
    inwards.add(at_beam, i, body.state, body.charge, field);
    inwards.add("impact", at_beam.impact_xy[i], std::sqrt(at_beam.cov[i][0]));
    while (transverse(body.state.position) < 119) body.fly(1);
    outwards.add(outside, i, body.state, body.charge, field);
    CHECK_THAT(std::hypot(there.x[i], there.y[i]), WithinAbs(120, 1e-3));
    CHECK_THAT(there.p[i], WithinRel(norm(body.state.momentum), 0.04));
  }
  inwards.check(0.9, 1.1, 0.15);
  outwards.check(0.9, 1.1, 0.15);
  CHECK(std::ranges::count(move.to_radius(tracks, {900.0F}, in_field).has_arrived, 1) == 0);
}

} // namespace
} // namespace driftlane::test
