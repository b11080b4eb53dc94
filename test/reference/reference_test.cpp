// Comparisons with what O2, AliRoot, DCAFitterN, CMSSW and pixeltrack-standalone gave.

#include "io/pixel_folder.hpp"
#include "io/pixel_tables.hpp"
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
  tpc::for_each_page(pages, [&](const tpc::PageHeader& page) {
    const std::size_t offset = page.offset;
    const auto u16_at = [&](int i) {
      return std::to_integer<int>(pages[offset + i]) | std::to_integer<int>(pages[offset + i + 1]) << 8;
    };
    auto payload = pages.subspan(offset + 64, u16_at(10) - 64);
    while (!payload.empty() && payload.back() == std::byte{}) payload = payload.first(payload.size() - 1);
    if (!payload.empty()) streams[u16_at(2)].emplace_back(payload.begin(), payload.end());
  });
  return streams;
}

struct ThreeProngs {
  Column<std::uint32_t> pos, neg, third;
  Column<float> x, y, z;

  [[nodiscard]] std::size_t size() const { return x.size(); }
  static constexpr std::string_view name = "three_prong";
  static constexpr auto columns() {
    using T = ThreeProngs;
    return std::tuple{ColumnInfo{"pos", &T::pos}, ColumnInfo{"neg", &T::neg}, ColumnInfo{"third", &T::third},
                      ColumnInfo{"x", &T::x},     ColumnInfo{"y", &T::y},     ColumnInfo{"z", &T::z}};
  }
};

/// Vertices by the rows of their tracks.
using Key = std::array<std::uint32_t, 3>;
using Places = std::map<Key, std::array<float, 3>>;

template <Table T, class KeyOf> Places places_of(const T& table, const KeyOf& key_of) {
  Places places;
  for (std::size_t i = 0; i < table.size(); ++i) places[key_of(i)] = {table.x[i], table.y[i], table.z[i]};
  return places;
}

struct Tolerance {
  double lost_or_gained, cm, share_within;
};
constexpr Tolerance like_aliroot{0.005, 0.02, 0.97}, like_dcafitter{0.01, 0.1, 0.93};

void check_agreement(const Places& ours, const Places& theirs, const Tolerance& tolerance) {
  double n_common = 0, n_near = 0;
  for (const auto& [key, a] : theirs) {
    if (!ours.contains(key)) continue;
    const auto& b = ours.at(key);
    n_common += 1;
    n_near += std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) < tolerance.cm ? 1 : 0;
  }
  const double allowed = std::max(2.0, tolerance.lost_or_gained * static_cast<double>(theirs.size()));
  CHECK(static_cast<double>(theirs.size()) - n_common <= allowed);
  CHECK(static_cast<double>(ours.size()) - n_common <= allowed);
  CHECK(n_near >= tolerance.share_within * n_common);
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
  const auto tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
  const auto score = sim::score_tracks(truth, clusters, tracks);
  CHECK(score.efficiency >= 0.97);
  CHECK(score.fake_rate <= 0.01);
  CHECK(score.pt_resolution <= 0.01);
  const auto k0s =
      sim::score_v0s(truth, score, V0Finder(Device::cpu(), {.d_min_sigmas = 0})(tracks, truth.collisions, in_alice))
          .k0s;
  CHECK(k0s.efficiency >= 0.7);
  CHECK(std::abs(k0s.peak - 0.4975) <= 0.0045);
  CHECK(k0s.width <= 0.009);
}

TEST_CASE("ALICE's tracks give the V0s of AliRoot and DCAFitterN") {
  const auto [sample, cuts, method] =
      GENERATE(table<std::string, CutSet, V0Method>({{"hijing", CutSet::standard, V0Method::aliroot},
                                                     {"pp2007", CutSet::standard, V0Method::aliroot},
                                                     {"pp2009", CutSet::standard, V0Method::aliroot},
                                                     {"run2sim", CutSet::standard, V0Method::aliroot},
                                                     {"hijing", CutSet::standard, V0Method::dcafitter},
                                                     {"pp2009", CutSet::standard, V0Method::dcafitter},
                                                     {"hijing", CutSet::thesis, V0Method::aliroot_legacy},
                                                     {"hijing", CutSet::thesis, V0Method::dcafitter_weighted}}));
  const std::string name = "v0/" + sample + (cuts == CutSet::thesis ? ".thesis." : ".") +
                           std::string(V0Settings::method_names[static_cast<int>(method)]) + ".h5";
  CAPTURE(name);
  V0Settings settings = V0Settings::preset(cuts);
  settings.method = method;
  const V0s v0s =
      V0Finder(Device::cpu(), settings)(read<Tracks>("v0/" + sample + ".h5"), read<Collisions>("v0/" + sample + ".h5"));
  const auto places = [](const V0s& table) {
    return places_of(table, [&](std::size_t i) { return Key{table.neg[i], table.pos[i]}; });
  };
  check_agreement(places(v0s), places(read<V0s>(name)), method >= V0Method::dcafitter ? like_dcafitter : like_aliroot);
}

TEST_CASE("ALICE's tracks give AliRoot's cascades") {
  const auto tracks = read<Tracks>("v0/hijing.h5");
  const auto collisions = read<Collisions>("v0/hijing.h5");
  const V0s v0s = V0Finder(Device::cpu(), V0Settings::preset(CutSet::thesis))(tracks, collisions);
  const auto places = [](const Cascades& table) {
    return places_of(table, [&](std::size_t i) { return Key{table.neg[i], table.pos[i], table.bachelor[i]}; });
  };
  const Cascades ours = CascadeFinder(Device::cpu())(v0s, tracks, collisions);
  // AliRoot takes its causality cut from the origin, and so loses those that fly back towards z = 0.
  std::vector<std::size_t> ahead_of_origin;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const float along = ours.x[i] * (ours.px[i] - ours.bachelor_px[i]) +
                        ours.y[i] * (ours.py[i] - ours.bachelor_py[i]) + ours.z[i] * (ours.pz[i] - ours.bachelor_pz[i]);
    if (along >= 0) ahead_of_origin.push_back(i);
  }
  check_agreement(places(rows_of(ours, ahead_of_origin)), places(read<Cascades>("v0/hijing.thesis.aliroot.h5")),
                  like_aliroot);
}

TEST_CASE("triplets give DCAFitterN's vertices") {
  const std::string name = "v0/hijing.thesis.dcafitter.h5";
  const auto tracks = read<Tracks>("v0/hijing.h5");
  const auto v0s = read<V0s>(name);
  std::vector<std::uint32_t> first, second, third;
  for (std::size_t v0 = 0; v0 < 15; ++v0) {
    for (std::uint32_t row = 0; row < tracks.size(); ++row) {
      first.push_back(v0s.pos[v0]);
      second.push_back(v0s.neg[v0]);
      third.push_back(row);
    }
  }
  const Prongs prongs{std::move(first), std::move(second), std::move(third)};
  ProngFitter fit(Device::cpu(), {.distance = ProngDistance::absolute, .seed_r_max = 100, .chi2_max = 0.0625F});
  const auto vertices = fit(tracks, prongs, read<Collisions>("v0/hijing.h5").bz_tesla[0]);
  auto ours = places_of(vertices, [&](std::size_t i) {
    return vertices.status[i] == FitStatus::ok ? Key{prongs.first[i], prongs.second[i], prongs.third[i]} : Key{};
  });
  ours.erase(Key{});
  const auto expected = read<ThreeProngs>(name);
  check_agreement(
      ours,
      places_of(expected, [&](std::size_t i) { return Key{expected.pos[i], expected.neg[i], expected.third[i]}; }),
      like_dcafitter);
}

TEST_CASE("the CMS events give the standalone's tables") {
  const auto folder = reference("pixel/input");
  ON_EVERY_DEVICE();
  const io::PixelEvents raw(folder);
  const pixel::Conditions conditions = io::read_pixel_conditions(folder);
  pixel::HitFinder find(device);
  const auto hits = find(raw.events(), conditions);
  const auto digis = find.cluster(find.calibrate(find.unpack(raw.events(), conditions), conditions), conditions);
  CHECK(differences<pixel::Hits>(hits, read<pixel::Hits>("pixel/expected.h5")).empty());
  CHECK(differences<pixel::Digis>(digis, read<pixel::Digis>("pixel/expected.h5")).empty());
  CHECK(differences(hits.damage.errors, read<pixel::Errors>("pixel/expected.h5")).empty());
  CHECK(differences(hits.ladders, read<pixel::Ladders>("pixel/expected.h5")).empty());
  CHECK(differences(hits.endcaps, read<pixel::Endcaps>("pixel/expected.h5")).empty());
}

TEST_CASE("the standalone's clusters give CMSSW's Phase-1 hits") {
  pixel::Conditions conditions = io::read_pixel_conditions(reference("pixel/input"));
  ON_EVERY_DEVICE();
  REQUIRE(io::read_pixel_tables(io::TableReader(reference("pixel/templated_phase1.h5")), conditions));
  const pixel::Hits hits =
      pixel::HitFinder(device, {pixel::Rules::cmssw}).build_hits(read<pixel::Digis>("pixel/expected.h5"), conditions);
  std::vector<std::size_t> rows;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    if (hits.event[i] == 0 || hits.event[i] >= 10) rows.push_back(i);
  }
  CHECK(differences(rows_of(hits, rows), read<pixel::Hits>("pixel/templated_phase1.h5")).empty());
}

TEST_CASE("Phase-2 digis give CMSSW's hits") {
  const io::TableReader file(reference("pixel/templated_phase2.h5"));
  ON_EVERY_DEVICE();
  pixel::Conditions conditions{.topology = pixel::Topology::phase2()};
  REQUIRE(io::read_pixel_tables(file, conditions));
  pixel::HitFinder find(device, {pixel::Rules::cmssw});
  const auto digis = find.cluster(find.calibrate(file.read<pixel::InputDigis>(), conditions), conditions);
  CHECK(differences<pixel::Digis>(digis, file.read<pixel::Digis>()) == "event "); // The input has none.
  CHECK(differences<pixel::Hits>(find.build_hits(digis, conditions), file.read<pixel::Hits>()).empty());
}

TEST_CASE("the modules' centres give CMS's average geometry") {
  const pixel::Conditions stated = io::read_pixel_conditions(reference("pixel/input"));
  pixel::Conditions derived = stated;
  pixel::derive_average_geometry(derived);
  const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-4F; };
  for_each_column(stated.ladders, [&](const auto& info, const auto& column) {
    CAPTURE(info.name);
    CHECK(std::ranges::equal(column, derived.ladders.*info.member, is_near));
  });
  CHECK(std::ranges::equal(stated.endcaps.z, derived.endcaps.z, is_near));
}
