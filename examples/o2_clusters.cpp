// From O2's digits to its ClusterNative.

#include <driftlane/driftlane.hpp>

#include <array>
#include <cmath>
#include <cstdio>

namespace dl = driftlane;

namespace {

/// Stands in for one sector's std::vector<o2::tpc::Digit>: a cloud of charge around pad 30.25 and time bin 100.5.
std::vector<dl::tpc::O2Digit> digits_of(int sector) {
  const auto cru = static_cast<std::uint16_t>(dl::tpc::n_regions * sector);
  std::vector<dl::tpc::O2Digit> digits;
  for (int time = 98; time <= 103; ++time) {
    for (std::uint8_t pad = 28; pad <= 32; ++pad) {
      const double distance = std::hypot(pad - 30.25, time - 100.5);
      digits.push_back({time, static_cast<float>(200 * std::exp(-distance * distance)), cru, 7, pad});
    }
  }
  return digits;
}

} // namespace

int main() try {
  const auto sector_0 = digits_of(0), sector_20 = digits_of(20);
  const std::array<std::span<const dl::tpc::O2Digit>, 2> sectors{sector_0, sector_20};

  dl::tpc::ClusterFinder find_clusters{dl::Device::cpu()};
  const dl::tpc::NativeClusters native = dl::tpc::to_o2(find_clusters(dl::tpc::from_o2(sectors)));

  // These two members are what o2::tpc::ClusterNativeAccess needs.
  std::printf("%zu clusters, %u of them in row 7 of sector 20\n", native.clusters.size(), native.counts[20][7]);
  for (const dl::tpc::ClusterNative& cluster : native.clusters) {
    std::printf("pad %.2f, time %.2f\n", cluster.pad / 64.0, (cluster.time_and_flags & 0xFFFFFFU) / 64.0);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
