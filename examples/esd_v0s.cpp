// From an array of track objects, as an ESD holds them, to V0s.

#include <driftlane/driftlane.hpp>

#include <array>
#include <cstdio>

namespace dl = driftlane;

namespace {

/// Stands in for AliExternalTrackParam.
struct EsdTrack {
  double x, alpha;
  std::array<double, 5> parameters; // y, z, snp, tgl, q/pT
  std::array<double, 15> cov{1e-4, 0, 1e-4, 0, 0, 1e-6, 0, 0, 0, 1e-6, 0, 0, 0, 0, 1e-4};
};

} // namespace

int main() try {
  // The pions of a K0S that decays 10 cm from the beam, each with 0.206 GeV/c across its flight.
  const std::vector<EsdTrack> event{{10, 0, {0, 0, 0.412, 0, 2}}, {10, 0, {0, 0, -0.412, 0, -2}}};

  const EsdTrack& first = event.front();
  const dl::StridedTracks<double> parameters{event.size(), sizeof(EsdTrack),        &first.x,
                                             &first.alpha, first.parameters.data(), first.cov.data()};
  const dl::Tracks tracks{parameters, std::vector<std::int32_t>(event.size(), 0)}; // All of collision 0.
  const dl::Collisions collisions{.x = {0}, .y = {0}, .z = {0}, .bz_tesla = {0.5F}};

  dl::V0Finder find_v0s{dl::Device::cpu(), {.cos_pa_min = 0.99F}};
  const dl::V0s v0s = find_v0s(tracks, collisions);

  for (std::size_t i = 0; i < v0s.size(); ++i) {
    std::printf("tracks %u and %u meet at x = %.2f cm; as a K0S, %.3f GeV\n", v0s.neg[i], v0s.pos[i], v0s.x[i],
                v0s.mass_k0s[i]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
