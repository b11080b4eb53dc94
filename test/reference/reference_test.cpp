// Comparisons with what O2, AliRoot and pixeltrack-standalone gave.

#include "io/pixel_folder.hpp"
#include "io/tables.hpp"
#include "sim/score.hpp"
#include "support/devices.hpp"
#include "support/digits.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <map>

using namespace driftlane;
using namespace driftlane::test;

namespace {

io::Path reference(const std::string& name) {
  const io::Path folder = DRIFTLANE_REFERENCE_DATA;
  if (!exists(folder)) SKIP("there is no reference data in " << folder);
  return folder / name;
}

template <Table T> T read(const std::string& name) { return io::TableReader(reference(name)).read<T>(); }

/// By FEE id: what follows each RDH, less trailing zeros.
std::map<int, std::vector<std::vector<std::byte>>> payloads(std::span<const std::byte> pages) {
  std::map<int, std::vector<std::vector<std::byte>>> streams;
  tpc::for_each_page(pages, [&](std::size_t offset, std::uint32_t /*orbit*/) {
    const auto u16_at = [&](int i) {
      return std::to_integer<int>(pages[offset + i]) | std::to_integer<int>(pages[offset + i + 1]) << 8;
    };
    auto payload = pages.subspan(offset + 64, u16_at(10) - 64);
    while (!payload.empty() && payload.back() == std::byte{}) payload = payload.first(payload.size() - 1);
    if (!payload.empty()) streams[u16_at(2)].emplace_back(payload.begin(), payload.end());
  });
  return streams;
}

} // namespace

TEST_CASE("O2's pages give its digits and its clusters") {
  const std::string name = GENERATE("sparse", "dense");
  const std::string version = GENERATE("1", "2", "3", "4");
  CAPTURE(name, version);
  auto digits = sorted_rows(read<tpc::Digits>("tpc/" + name + ".h5"));
  if (version == "1") {
    for (Digit& digit : digits) digit.adc = std::floor(digit.adc + 0.5F);
  }
  const auto clusters = read<tpc::Clusters>("tpc/" + name + (version == "1" ? ".v1" : "") + ".o2_clusters.h5");
  const auto bytes = io::read_bytes(io::Path(DRIFTLANE_REFERENCE_PAGES) / (name + ".v" + version + ".raw"));
  for (const auto& device : available_devices()) {
    CAPTURE(device);
    CHECK((sorted_rows(tpc::Decoder(Device::named(device))({{bytes}})) == digits));
    CHECK(differences<tpc::Clusters>(tpc::ClusterFinder(Device::named(device))(tpc::Pages{{bytes}}), clusters).empty());
  }
}

TEST_CASE("the encoder writes O2's payloads") {
  const std::string name = GENERATE("sparse", "dense");
  const int version = GENERATE(1, 2, 3, 4);
  CAPTURE(name, version);
  const auto ours = tpc::encode(read<tpc::Digits>("tpc/" + name + ".h5"), {.version = version});
  CHECK((payloads(ours) == payloads(io::read_bytes(io::Path(DRIFTLANE_REFERENCE_PAGES) /
                                                   (name + ".v" + std::to_string(version) + ".raw")))));
}

TEST_CASE("digits give O2's clusters and their labels") {
  const std::string name = GENERATE("tiny", "pp", "loopers", "pbpb", "crowded");
  CAPTURE(name);
  const io::TableReader file(reference("tpc/" + name + ".h5"));
  const auto clusters = tpc::ClusterFinder(Device::cpu())(file.read<tpc::Digits>(), {}, file.read<tpc::DigitLabels>());
  CHECK(differences(clusters.labels, read<tpc::ClusterLabels>("tpc/" + name + ".o2_clusters.h5")).empty());
  CHECK(differences<tpc::Clusters>(clusters, read<tpc::Clusters>("tpc/" + name + ".o2_clusters.h5")).empty());
}

TEST_CASE("the pp sample gives its tracks and its K0S") {
  const io::TableReader file(reference("tpc/pp.h5"));
  const sim::TpcFrame truth{file.read<tpc::Digits>(), file.read<Collisions>(), file.read<sim::Particles>(),
                            file.read<sim::DigitLabels>()};
  const auto clusters = read<tpc::Clusters>("tpc/pp.o2_clusters.h5");
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, {});
  const auto score = sim::score_tracks(truth, clusters, tracks);
  CHECK(score.efficiency >= 0.97);
  CHECK(score.fake_rate <= 0.01);
  CHECK(score.pt_resolution <= 0.01);
  const auto k0s = sim::score_v0s(truth, score, V0Finder(Device::cpu())(tracks, truth.collisions, {})).k0s;
  CHECK(k0s.efficiency >= 0.7);
  CHECK(std::abs(k0s.peak - 0.4975) <= 0.0045);
  CHECK(k0s.width <= 0.009);
}

TEST_CASE("ALICE's tracks give AliRoot's V0s") {
  const std::string name = GENERATE("hijing", "pp2007", "pp2009", "run2sim");
  CAPTURE(name);
  const auto v0s = V0Finder(Device::cpu())(read<Tracks>("v0/" + name + ".h5"), read<Collisions>("v0/" + name + ".h5"));
  const auto expected = read<V0s>("v0/" + name + ".aliroot.h5");
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> row_of;
  for (std::size_t i = 0; i < v0s.size(); ++i) row_of[{v0s.neg[i], v0s.pos[i]}] = i;
  double n_common = 0, n_near = 0;
  for (std::size_t j = 0; j < expected.size(); ++j) {
    const auto found = row_of.find({expected.neg[j], expected.pos[j]});
    if (found == row_of.end()) continue;
    const std::size_t i = found->second;
    n_common += 1;
    if (std::hypot(v0s.x[i] - expected.x[j], v0s.y[i] - expected.y[j], v0s.z[i] - expected.z[j]) < 0.02 &&
        std::abs(v0s.mass_k0s[i] - expected.mass_k0s[j]) < 0.002 && std::abs(v0s.dca[i] - expected.dca[j]) < 0.03) {
      n_near += 1;
    }
  }
  const double allowed = std::max(2.0, 0.005 * static_cast<double>(expected.size()));
  CHECK(static_cast<double>(expected.size()) - n_common <= allowed);
  CHECK(static_cast<double>(v0s.size()) - n_common <= allowed);
  CHECK(n_near >= 0.97 * n_common);
}

TEST_CASE("the CMS events give the standalone's tables") {
  const auto folder = reference("pixel/input");
  ON_EVERY_DEVICE();
  const io::PixelEvents raw(folder);
  const auto hits = pixel::HitFinder(device)(raw.events(), io::read_pixel_conditions(folder));
  CHECK(differences<pixel::Hits>(hits, read<pixel::Hits>("pixel/expected.h5")).empty());
  CHECK(differences(hits.digis, read<pixel::Digis>("pixel/expected.h5")).empty());
  CHECK(differences(hits.errors, read<pixel::Errors>("pixel/expected.h5")).empty());
  CHECK(differences(hits.ladders, read<pixel::Ladders>("pixel/expected.h5")).empty());
  CHECK(differences(hits.endcaps, read<pixel::Endcaps>("pixel/expected.h5")).empty());
}
