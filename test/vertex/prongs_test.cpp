#include "vertex/decays.hpp"

using namespace driftlane;
using namespace driftlane::test;

namespace {

const std::vector<Flight> star{{+1, {3, 1, 2}, {1, 0.5, 0.3}},
                               {-1, {3, 1, 2}, {0.6, -0.2, 0.5}},
                               {+1, {3, 1, 2}, {0.3, 0.4, -0.1}},
                               {-1, {3, 1, 2}, {2, 0.1, 0}}};

} // namespace

TEST_CASE("two, three and four prongs give their vertex and their momenta there") {
  ON_EVERY_DEVICE();
  const ProngDistance distance = GENERATE(ProngDistance::weighted, ProngDistance::absolute, ProngDistance::mixed);
  const float field = GENERATE(-0.5F, 0.0F);
  ProngFitter fit(device, {.distance = distance});
  float last_variance = 1;
  for (std::size_t n = 2;
       const Prongs& prongs : {Prongs{{0}, {1}}, Prongs{{0}, {1}, {2}}, Prongs{{0}, {1}, {2}, {3}}}) {
    CAPTURE(distance, field, n);
    const auto vertices = fit(tracks_of(star, field, 20, 0.3), prongs, field);
    REQUIRE(values(vertices.status) == std::vector{FitStatus::ok});
    CHECK_THAT(std::hypot(vertices.x[0] - 3, vertices.y[0] - 1, vertices.z[0] - 2), WithinAbs(0, 1e-3));
    CHECK(vertices.chi2[0] < 1e-4);
    for (std::size_t i = 0; i < star.size(); ++i) {
      const Vector p = i < n ? star[i].momentum : Vector{};
      CHECK_THAT(std::hypot(vertices.px[0][i] - p[0], vertices.py[0][i] - p[1], vertices.pz[0][i] - p[2]),
                 WithinAbs(0, 1e-5));
    }
    CHECK(vertices.cov[0][5] > 0);
    CHECK(vertices.cov[0][5] < std::exchange(last_variance, vertices.cov[0][5]));
    ++n;
  }
}

TEST_CASE("weights pull the vertex towards the better track") {
  Tracks tracks = tracks_of({{+1, {20, 0, 0.2}, {1, 0.3, 0}}, {-1, {20, 0, -0.2}, {1, -0.3, 0}}}, 0.5, 0, 0);
  TrackCovariance cov = tracks.cov[1];
  cov[2] = 0.03F;
  set(tracks.cov, 1, cov);
  const auto fit = [&](ProngDistance distance) {
    return ProngFitter(Device::cpu(), {.distance = distance})(tracks, {{0}, {1}}, 0.5F);
  };
  CHECK_THAT(fit(ProngDistance::absolute).z[0], WithinAbs(0, 1e-4));
  CHECK_THAT(fit(ProngDistance::absolute).chi2[0], WithinAbs(0.04, 1e-4));
  CHECK_THAT(fit(ProngDistance::weighted).z[0], WithinAbs(0.1, 1e-4));
  CHECK_THAT(fit(ProngDistance::weighted).chi2[0], WithinAbs(2, 1e-3));
  CHECK_THAT(fit(ProngDistance::weighted).cov[0][5], WithinAbs(0.0075, 1e-6));
  CHECK_THAT(fit(ProngDistance::mixed).z[0], WithinAbs(0.1, 1e-4));
  CHECK_THAT(fit(ProngDistance::mixed).chi2[0], WithinAbs(0.04, 1e-4));
}

TEST_CASE("each candidate says why it failed, and a failure holds no vertex") {
  ON_EVERY_DEVICE();
  std::vector<Flight> flights(7, star[1]);
  flights[0] = star[0];
  flights[2].birth[2] += 40; // Far off in z.
  flights[3].birth[2] += 3.5;
  flights[6] = {-1, {3, 1, 2}, {0.06, -0.02, 0.05}};
  Tracks tracks = tracks_of(flights, 0.5, 0);
  set(tracks.z, 4, std::nanf(""));
  TrackCovariance cov = tracks.cov[5];
  cov[1] = 1;
  set(tracks.cov, 5, cov);
  ProngFitter fit(device, {.chi2_max = 10});
  const auto vertices = fit(tracks, {{0, 0, 0, 0, 0, 0, 1}, {1, 2, 3, 4, 5, 0, 5}}, 0.5F);
  using enum FitStatus;
  CHECK(values(vertices.status) == std::vector{ok, no_seed, large_chi2, bad_track, bad_covariance, bad_track, no_seed});
  for (std::size_t i = 1; i < vertices.size(); ++i) CHECK((vertices.x[i] == 0 && vertices.px[i][0] == 0));

  // Stored beyond a quarter turn, a track cannot be transported back. That is no distance of 0.
  const Tracks curled = tracks_of(flights, 0.5, 75);
  CHECK(fit(curled, {{0}, {6}}, 0.5F).status[0] != ok);

  CHECK(fit(TrackParameters{}, {}, 0.5F).size() == 0);
  CHECK_THROWS_WITH(fit(tracks, {{0}, {7}}, 0.5F), ContainsSubstring("prongs row 0 names track 7"));
  CHECK_THROWS_WITH(fit(tracks, {{0}, {1}, {}, {2}}, 0.5F), ContainsSubstring("prongs/third"));
  CHECK_THROWS_WITH(fit(tracks, {{0}, {1}}, std::nanf("")), ContainsSubstring("must be finite"));
  CHECK_THROWS_WITH(fit(tracks, {{0}, {1}}, Column<float>{1, 2}), ContainsSubstring("2 fields for 1 rows"));
}

TEST_CASE("each candidate may have its own field") {
  ProngFitter fit(Device::cpu());
  const auto vertices = fit(tracks_of(star, 0.5, 20), {{0, 0}, {1, 1}}, Column<float>{0, 0.5F});
  CHECK(std::abs(vertices.x[0] - 3) > 0.1);
  CHECK_THAT(vertices.x[1], WithinAbs(3, 1e-3));
}

TEST_CASE("no value of a track gives a fit that is not finite, and the bits are the same everywhere", "[teams]") {
  ON_EVERY_DEVICE();
  const float field = GENERATE(0.5F, 0.0F);
  const auto event = hostile_tracks(field);
  sim::Random random(2);
  const auto rows = [&] {
    std::vector<std::uint32_t> column(20000);
    for (std::uint32_t& row : column) row = random.bits() % event.tracks.size();
    return Column(std::move(column));
  };
  for (const Prongs& prongs :
       {Prongs{rows(), rows()}, Prongs{rows(), rows(), rows()}, Prongs{rows(), rows(), rows(), rows()}}) {
    for (const ProngDistance distance : {ProngDistance::weighted, ProngDistance::absolute, ProngDistance::mixed}) {
      const ProngSettings settings{.distance = distance, .seed_gap_z = 1e9F, .chi2_max = 1e9F};
      const auto vertices = ProngFitter(device, settings)(event.tracks, prongs, field);
      CHECK(std::ranges::count(vertices.status, FitStatus::ok) > 1000);
      CHECK(all_finite(vertices));
      CHECK(differences(vertices, ProngFitter(Device::cpu(), settings)(event.tracks, prongs, field)).empty());
    }
  }
}
