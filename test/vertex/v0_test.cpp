#include "sim/score.hpp"
#include "vertex/decays.hpp"

#include <catch2/catch_template_test_macros.hpp>

#include <random>

using namespace driftlane;
using namespace driftlane::test;

TEST_CASE("a K0S worked by hand, in any field and by any method") {
  ON_EVERY_DEVICE();
  const float field = GENERATE(0.5F, -0.5F, 0.0F);
  const V0Method method = GENERATE(from_range(all_methods));
  CAPTURE(field, method);
  const auto v0s = V0Finder(device, {.method = method})(tracks_of(k0s, field), at_origin(field));
  REQUIRE(v0s.size() == 1);
  CHECK(v0s.neg[0] == 1);
  CHECK(v0s.pos[0] == 0);
  CHECK_THAT(std::hypot(v0s.x[0] - 20, v0s.y[0], v0s.z[0] - 15), WithinAbs(0, 1e-3));
  CHECK_THAT(std::hypot(v0s.pos_px[0] - 0.8, v0s.pos_py[0] - 0.20597, v0s.pos_pz[0] - 0.6), WithinAbs(0, 1e-5));
  CHECK_THAT(v0s.mass_k0s[0], WithinAbs(0.49761, 2e-5));
  CHECK_THAT(v0s.mass_lambda[0], WithinAbs(1.35739, 1e-4));
  CHECK(v0s.dca[0] < 1e-3);
  CHECK(v0s.cos_pa[0] > 0.999999);
  CHECK(v0s.charge[0] == 0);
  CHECK_THAT(v0s.decay_length[0], WithinAbs(25, 1e-3));
  CHECK_THAT(v0s.mass_photon[0], WithinAbs(2 * 0.20597, 1e-4));
  CHECK_THAT(v0s.armenteros_alpha[0], WithinAbs(0, 1e-4));
  CHECK_THAT(v0s.armenteros_qt[0], WithinAbs(0.20597, 1e-5));
}

TEST_CASE("tracks that miss each other have that distance, and a vertex between them") {
  ON_EVERY_DEVICE();
  const Tracks tracks = tracks_of({{+1, {20, 0, 0.2}, {1, 0.3, 0}}, {-1, {20, 0, -0.2}, {1, -0.3, 0}}}, 0.5);
  const auto v0s = V0Finder(device)(tracks, at_origin(0.5F));
  REQUIRE(v0s.size() == 1);
  CHECK_THAT(v0s.dca[0], WithinAbs(0.4, 1e-3));
  CHECK_THAT(v0s.z[0], WithinAbs(0, 1e-3));
  CHECK_THAT(v0s.chi2[0], WithinAbs(8, 0.02)); // Each is two sigma off.

  const auto cut = GENERATE(V0Settings{.d_min = 10}, V0Settings{.d_min_neg = 10}, V0Settings{.d_min_pos = 10},
                            V0Settings{.dca_max = 0.39F}, V0Settings{.r_min = 20.1F}, V0Settings{.r_max = 19.9F},
                            V0Settings{.chi2_max = 7.9F});
  CHECK(V0Finder(device, cut)(tracks, at_origin(0.5F)).size() == 0);
}

TEST_CASE("the pointing cut loosens below 1.5 GeV/c") {
  const auto count = [](double scale, float cos_pa_min, float loosen_below = 1.5F) {
    // It points 0.2 rad off: a cosine of 0.980.
    const Vector birth{20 * std::cos(0.2), 0, 20 * std::sin(0.2)};
    const auto tracks = tracks_of({{+1, birth, {scale, 0.3 * scale, 0}}, {-1, birth, {scale, -0.3 * scale, 0}}}, 0.5);
    return V0Finder(Device::cpu(), {.cos_pa_min = cos_pa_min, .loosen_below = loosen_below})(tracks, at_origin(0.5F))
        .size();
  };
  CHECK(count(1, 0.979F) == 1);
  CHECK(count(1, 0.981F) == 0);
  CHECK(count(0.5, 0.993F) == 1); // At 1 GeV/c the cut is 0.98594 of its value.
  CHECK(count(0.5, 0.995F) == 0);
  CHECK(count(0.5, 0.981F, 0) == 0);
  CHECK(count(0.5, 0.979F, 0) == 1);
}

TEST_CASE("many pairs come in order, within their collisions, with the same bits everywhere", "[teams]") {
  ON_EVERY_DEVICE();
  std::mt19937 random(1);
  const auto uniform = [&](double low, double high) {
    return low + (high - low) * static_cast<double>(random()) * 0x1P-32;
  };
  std::vector<Flight> particles(900);
  for (Flight& particle : particles) { // One narrow jet in each collision, so that most pairs are V0s.
    const int charge = random() % 2 == 0 ? 1 : -1;
    particle = {charge,
                {uniform(19, 21), 0, uniform(-0.2, 0.2)},
                {1, charge * uniform(0.1, 0.3), 0},
                random() % 8 == 0 ? 0 : 2};
  }
  const Tracks tracks = tracks_of(particles, 0.5);
  const V0Settings settings{.method = GENERATE(V0Method::aliroot, V0Method::dcafitter)};
  const auto v0s = V0Finder(device, settings)(tracks, at_origin(0.5F, 3));
  REQUIRE(v0s.size() > 100000); // More than the finder first makes room for.
  std::vector<std::array<std::uint32_t, 3>> keys;
  keys.reserve(v0s.size());
  for (std::size_t i = 0; i < v0s.size(); ++i) keys.push_back({v0s.collision[i], v0s.neg[i], v0s.pos[i]});
  CHECK(std::ranges::adjacent_find(keys, std::greater_equal{}) == keys.end());
  CHECK(std::ranges::all_of(keys, [&](const auto& key) {
    const Flight &neg = particles[key[1]], &pos = particles[key[2]];
    return neg.charge < 0 && pos.charge > 0 && std::cmp_equal(neg.collision, key[0]) && pos.collision == neg.collision;
  }));
  CHECK(
      differences<V0s>(v0s, V0Finder(Device::named(available_devices().front()), settings)(tracks, at_origin(0.5F, 3)))
          .empty());
}

TEST_CASE("unusable tracks are skipped and listed, and impossible input is refused") {
  ON_EVERY_DEVICE();
  V0Finder find(device);
  CHECK(find(Tracks{}, Collisions{}).size() == 0);
  Tracks tracks = rows_of(tracks_of(k0s, 0.5), {0, 1, 0, 1, 0, 1, 0});
  set(tracks.y, 2, std::nanf(""));
  set(tracks.snp, 3, 1);
  set(tracks.q_pt, 4, 0);
  set(tracks.cov, 5, {});
  set(tracks.tgl, 6, std::numeric_limits<float>::infinity());
  const auto v0s = find(tracks, at_origin(0.5F));
  CHECK(v0s.size() == 1);
  CHECK(values(v0s.skipped_tracks) == std::vector<std::uint32_t>{2, 3, 4, 5, 6});

  CHECK_THROWS_WITH(find(tracks, at_origin(std::nanf(""))), ContainsSubstring("collisions row 0"));
  CHECK_THROWS_WITH(find(tracks, {{0}, {0}, {0}}), ContainsSubstring("bz_tesla"));
  set(tracks.collision, 3, 1);
  CHECK_THROWS_WITH(find(tracks, at_origin(0.5F)), ContainsSubstring("tracks row 3 names collision 1"));
}

TEST_CASE("a TPC track is tried with the collisions that its time allows, shifted in z") {
  ON_EVERY_DEVICE();
  const tpc::Conditions conditions{.bz_tesla = 0.5F, .drift_cm_per_bin = 0.5F};
  tpc::Tracks tracks{tracks_of(k0s, 0.5), {100, 104}, {-50, 60}, {130, 200}, {1, 1}};
  set(tracks.z, 1, tracks.z[1] + 2); // The same z at time 100.
  const Collisions collisions{{0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}, {140, 100, -20, 90}};
  V0Finder find_all(device, {.dz_max = 0, .miss_max = 0, .best_collision_only = false, .refit = Refit::never});
  const auto v0s = find_all(tracks, collisions, conditions);
  REQUIRE(values(v0s.collision) == std::vector<std::uint32_t>{1, 3});
  CHECK_THAT(v0s.z[0], WithinAbs(15, 1e-3));
  CHECK_THAT(v0s.z[1], WithinAbs(10, 1e-3));
  CHECK_THAT(v0s.mass_k0s[0], WithinAbs(0.49761, 2e-5));

  const auto best = V0Finder(device, {.miss_max = 0, .refit = Refit::never})(tracks, collisions, conditions);
  CHECK(differences<V0s>(best, rows_of<V0s>(v0s, {0})).empty());

  tracks.time_min = tracks.time_max = {}; // Then only z must stay on its side.
  CHECK(values(find_all(tracks, collisions, conditions).collision) == std::vector<std::uint32_t>{0, 1, 3});
}

TEST_CASE("the K0S and Lambda peaks come out of simulated pages") {
  const auto truth = sim::simulate_tpc({.seed = 2, .collisions = 12, .time_bins = 2500, .strangeness = 30});
  const auto chain = tpc::encode(truth.digits);
  const Device device = Device::cpu();
  const auto clusters = tpc::ClusterFinder(device)(tpc::Pages{{chain}});
  const auto tracks = tpc::Tracker(device)(clusters, in_alice);
  const auto score = sim::score_v0s(truth, sim::score_tracks(truth, clusters, tracks),
                                    V0Finder(device, {.d_min_sigmas = 0})(tracks, truth.collisions, in_alice));
  REQUIRE(score.k0s.findable > 40);
  CHECK(score.k0s.efficiency > 0.6);
  CHECK_THAT(score.k0s.peak, WithinAbs(0.4976, 0.0045));
  CHECK(score.k0s.width < 0.009);
  CHECK_THAT(score.lambda.peak, WithinAbs(1.1157, 0.002));
}

TEST_CASE("a V0 does not depend on the frames of its tracks, nor on where they are stored") {
  const V0Method method = GENERATE(from_range(all_methods));
  const double arc = GENERATE(-19.0, 0.0, 60.0), off = GENERATE(0.0, -1.2, 1.55);
  CAPTURE(method, arc, off);
  const auto v0s = V0Finder(Device::cpu(), {.method = method})(tracks_of(k0s, 0.5, arc, off), at_origin(0.5F));
  REQUIRE(v0s.size() == 1);
  CHECK_THAT(std::hypot(v0s.x[0] - 20, v0s.y[0], v0s.z[0] - 15), WithinAbs(0, 3e-3));
  CHECK_THAT(v0s.mass_k0s[0], WithinAbs(0.49761, 5e-5));
}

TEST_CASE("nearly straight tracks, and circles that do not overlap, are seeded in single precision") {
  ON_EVERY_DEVICE();
  const V0Method method = GENERATE(V0Method::aliroot, V0Method::dcafitter, V0Method::dcafitter_weighted);
  V0Finder find(device, {.method = method});
  const double fast = GENERATE(1.0, 300.0, 1e4), faster = GENERATE(300.0, 1e5);
  CAPTURE(method, fast, faster);
  const auto straight =
      find(tracks_of({{+1, {20, 0, 0}, {fast, 0.1 * fast, 0}}, {-1, {20, 0, 0}, {faster, -0.1 * faster, 0}}}, 0.5),
           at_origin(0.5F));
  REQUIRE(straight.size() == 1);
  CHECK_THAT(std::hypot(straight.x[0] - 20, straight.y[0], straight.z[0]), WithinAbs(0, 5e-3));

  // They bend away from each other, and part in z.
  const auto apart =
      find(tracks_of({{+1, {20, -0.1, 0}, {1, 0, 0.2}}, {-1, {20, 0.1, 0}, {1, 0, -0.2}}}, 0.5, 0), at_origin(0.5F));
  REQUIRE(apart.size() == 1);
  CHECK_THAT(std::hypot(apart.x[0] - 20, apart.y[0], apart.z[0]), WithinAbs(0, 5e-3));
  CHECK_THAT(apart.dca[0], WithinAbs(0.2, 2e-3));
}

TEST_CASE("the vertex's covariance is the inverse of the summed weights") {
  // Stored at their vertex, at right angles, each with a variance of 0.01 across its flight.
  const auto tracks = tracks_of({{+1, {20, 20, 0}, {1, 0, 0}}, {-1, {20, 20, 0}, {0, 1, 0}}}, 0.5, 0, 0);
  const auto cov_of = [&](V0Method method) {
    const auto v0s = V0Finder(Device::cpu(), {.method = method})(tracks, at_origin(0.5F));
    REQUIRE(v0s.size() == 1);
    return v0s.cov[0];
  };
  const auto check = [](const PointCovariance& cov, double in_xy) {
    const std::array expected{in_xy, 0.0, in_xy, 0.0, 0.0, 0.005};
    for (std::size_t i = 0; i < cov.size(); ++i) CHECK_THAT(cov[i], WithinAbs(expected[i], 1e-4));
  };
  check(cov_of(V0Method::aliroot), 0.01);
  check(cov_of(V0Method::dcafitter_weighted), 1 / (100.0 + 20.0));
}

TEST_CASE("a collinear fit finds photon conversions") {
  ON_EVERY_DEVICE();
  V0Finder find(device, {.method = V0Method::dcafitter, .collinear = true, .photon_window = 0.02F});
  const auto exact =
      find(tracks_of({{+1, {30, 0, 9}, {1, 0, 0.3}}, {-1, {30, 0, 9}, {0.4, 0, 0.12}}}, 0.5, 20), at_origin(0.5F));
  REQUIRE(exact.size() == 1);
  CHECK_THAT(std::hypot(exact.x[0] - 30, exact.y[0], exact.z[0] - 9), WithinAbs(0, 0.02));
  CHECK(exact.mass_photon[0] < 0.0015);

  const auto event = sim::simulate_tracks({.collisions = 300, .conversions = 1});
  const auto v0s =
      V0Finder(device, {.method = V0Method::dcafitter, .d_min = 0, .collinear = true, .photon_window = 0.02F})(
          event.tracks, event.collisions);
  std::size_t n_pairs = 0, n_found = 0;
  for (std::size_t row = 1; row < event.truth.size(); ++row)
    n_pairs += event.truth[row].mother_pdg == sim::pdg::photon && event.truth[row].mother == event.truth[row - 1].mother
                   ? 1
                   : 0;
  for (std::size_t i = 0; i < v0s.size(); ++i) {
    const auto &neg = event.truth[v0s.neg[i]], &pos = event.truth[v0s.pos[i]];
    n_found += neg.mother_pdg == sim::pdg::photon && neg.mother == pos.mother ? 1 : 0;
  }
  REQUIRE(n_pairs > 300);
  CHECK(n_found * 100 >= n_pairs * 97);
  CHECK_THROWS_WITH(V0Finder(device, {.collinear = true}), ContainsSubstring("v0.collinear needs"));
}

TEST_CASE("mass windows keep what lies in any of them") {
  const auto event = sim::simulate_tracks({.collisions = 30, .multiplicity = 30, .strangeness = 5});
  const auto all = V0Finder(Device::cpu())(event.tracks, event.collisions);
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const float off_lambda =
        std::min(std::abs(all.mass_lambda[i] - 1.11568F), std::abs(all.mass_antilambda[i] - 1.11568F));
    if (std::abs(all.mass_k0s[i] - 0.497611F) < 0.02F || off_lambda < 0.005F || all.mass_photon[i] < 0.05F)
      rows.push_back(i);
  }
  REQUIRE((rows.size() > 100 && rows.size() < all.size() / 2));
  V0Finder find(Device::cpu(), {.k0s_window = 0.02F, .lambda_window = 0.005F, .photon_window = 0.05F});
  CHECK(differences<V0s>(find(event.tracks, event.collisions), rows_of<V0s>(all, rows)).empty());
}

TEST_CASE("like-sign pairs come once each, in the order of their rows") {
  ON_EVERY_DEVICE();
  const V0Method method = GENERATE(V0Method::aliroot, V0Method::dcafitter);
  std::vector<Flight> star; // Their paths all meet in one point.
  for (const int charge : {+1, -1, -1, +1, +1}) {
    const double angle = 0.1 * static_cast<double>(star.size()) + 0.15;
    star.push_back({charge, {20, 0, 0}, {1, angle, angle * angle}});
  }
  const auto v0s =
      V0Finder(device, {.method = method, .cos_pa_min = 0, .like_sign = true})(tracks_of(star, 0.5), at_origin(0.5F));
  CHECK(values(v0s.neg) == std::vector<std::uint32_t>{0, 0, 1, 3});
  CHECK(values(v0s.pos) == std::vector<std::uint32_t>{3, 4, 2, 4});
  CHECK(values(v0s.charge) == std::vector<std::int8_t>{2, 2, -2, 2});
  for (const float x : v0s.x) CHECK_THAT(x, WithinAbs(20, 0.01));
}

TEST_CASE("each collision has its own field, and tracks without one are left out or tried under all") {
  ON_EVERY_DEVICE();
  Tracks tracks = tracks_of(k0s, -0.2, 30);
  const Collisions collisions{{0, 0, 0}, {0, 0, 0}, {3, 0, 0}, {}, {-0.2F, -0.2F, 2}};
  tracks.collision = {1, 1};
  const auto v0s = V0Finder(device)(tracks, collisions);
  REQUIRE(v0s.size() == 1);
  CHECK_THAT(v0s.mass_k0s[0], WithinAbs(0.49761, 2e-5));

  tracks.collision = {Tracks::no_collision, 1};
  CHECK(V0Finder(device)(tracks, collisions).n_unassigned_tracks == 1);
  CHECK(V0Finder(device)(tracks, collisions).size() == 0);
  CHECK(differences<V0s>(V0Finder(device, {.try_unassigned = true})(tracks, collisions), v0s).empty());
  tracks.collision = {Tracks::no_collision, Tracks::no_collision};
  const V0Settings all{.k0s_window = 0.001F, .try_unassigned = true, .best_collision_only = false};
  CHECK(values(V0Finder(device, all)(tracks, collisions).collision) == std::vector<std::uint32_t>{0, 1});
  V0Settings best = all;
  best.best_collision_only = true;
  CHECK(differences<V0s>(V0Finder(device, best)(tracks, collisions), v0s).empty());
}

TEST_CASE("many small collisions in any order give what each gives alone", "[teams]") {
  ON_EVERY_DEVICE();
  const auto event = sim::simulate_tracks({.collisions = 1500, .strangeness = 5, .strays = 0.2});
  std::vector<std::size_t> rows(event.tracks.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = i * 100003 % rows.size();
  const Tracks shuffled = rows_of(event.tracks, rows);
  V0Finder find(device, {.method = GENERATE(V0Method::aliroot, V0Method::dcafitter)});
  const auto all = find(shuffled, event.collisions);
  REQUIRE(all.size() > 2000);
  for (const int collision : {0, 700, 1499}) {
    std::vector<std::size_t> own_tracks, own_v0s;
    for (std::size_t i = 0; i < shuffled.size(); ++i)
      if (shuffled.collision[i] == collision) own_tracks.push_back(i);
    for (std::size_t i = 0; i < all.size(); ++i)
      if (std::cmp_equal(all.collision[i], collision)) own_v0s.push_back(i);
    CHECK(values(find(rows_of(shuffled, own_tracks), event.collisions).x) == values(rows_of<V0s>(all, own_v0s).x));
  }
}

TEST_CASE("no value of a track gives a V0 that is not finite") {
  ON_EVERY_DEVICE();
  const auto event = hostile_tracks(GENERATE(0.5, 0.0));
  for (const V0Method method : all_methods) {
    for (const bool like_sign : {false, true}) {
      CAPTURE(method, like_sign);
      const V0Settings settings{.method = method,
                                .d_min = 0,
                                .dca_max = 50,
                                .cos_pa_min = -1,
                                .r_min = 0,
                                .chi2_max = 1e9F,
                                .like_sign = like_sign};
      const auto v0s = V0Finder(device, settings)(event.tracks, event.collisions);
      CHECK(v0s.size() > 1000);
      CHECK(v0s.skipped_tracks.size() > 30);
      CHECK(all_finite<V0s>(v0s));
    }
  }
}

TEST_CASE("errors that are not positive definite are flagged by a null covariance, or drop a weighted fit") {
  Tracks tracks = tracks_of(k0s, 0.5);
  TrackCovariance cov = tracks.cov[0];
  cov[1] = 0.05F; // A correlation of 5 between y and z.
  set(tracks.cov, 0, cov);
  for (const V0Method method : {V0Method::aliroot, V0Method::dcafitter}) {
    const auto v0s = V0Finder(Device::cpu(), {.method = method})(tracks, at_origin(0.5F));
    REQUIRE(v0s.size() == 1);
    CHECK_THAT(v0s.x[0], WithinAbs(20, 1e-3));
    CHECK(v0s.cov[0] == PointCovariance{});
  }
  CHECK(V0Finder(Device::cpu(), {.method = V0Method::dcafitter_weighted})(tracks, at_origin(0.5F)).size() == 0);
}

TEMPLATE_TEST_CASE("tracks come from an array of structs", "", float, double) {
  struct Track {
    void* table = nullptr;
    TestType x, alpha;
    std::array<TestType, 5> parameters;
    std::array<TestType, 15> cov;
    char charge = 0;
  };
  const auto event = sim::simulate_tracks({.multiplicity = 20});
  const Tracks& t = event.tracks;
  std::vector<Track> structs;
  for (std::size_t i = 0; i < t.size(); ++i) {
    structs.push_back({nullptr, t.x[i], t.alpha[i], {t.y[i], t.z[i], t.snp[i], t.tgl[i], t.q_pt[i]}, {}});
    std::ranges::copy(t.cov[i], structs.back().cov.begin());
  }
  const Track& first = structs.at(0);
  const Tracks tracks{StridedTracks<TestType>{structs.size(), sizeof(Track), &first.x, &first.alpha,
                                              first.parameters.data(), first.cov.data()},
                      t.collision};
  CHECK(differences(tracks, t).empty());
}
