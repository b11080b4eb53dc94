// Every stage on every device, in input items per second of wall time. The input is simulated.

#include "core/stage_factory.hpp"
#include "large_inputs.hpp"
#include "sim/pixel.hpp"
#include "sim/tpc.hpp"
#include "sim/tracks.hpp"

#include <driftlane/driftlane.hpp>

#include <benchmark/benchmark.h>
#include <malloc.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <map>
#include <set>

namespace {

using namespace driftlane;

const tpc::Conditions in_alice{.bz_tesla = 0.5F};

/// Pb-Pb collisions of middling centrality, one after the other, at each stage of the chain.
struct TpcInput {
  bench::LargeFrame frame;
  std::vector<std::byte> pages = tpc::encode(frame.digits);
  tpc::Clusters clusters = tpc::ClusterFinder(Device::cpu())(frame.digits);
  tpc::Tracks tracks = tpc::Tracker(Device::cpu())(clusters, in_alice);
};

const TpcInput& tpc_input(int n_collisions) {
  static std::map<int, TpcInput> inputs;
  if (!inputs.contains(n_collisions)) inputs.emplace(n_collisions, TpcInput{bench::simulate_large_frame(n_collisions)});
  return inputs.at(n_collisions);
}

/// The benchmark's input is this many times the usual size.
int scale_of(const benchmark::State& state) { return static_cast<int>(state.range(1)); }

double resident_bytes() {
  malloc_trim(0);
  double all_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  return resident_pages * static_cast<double>(getpagesize());
}

template <Table T> double bytes_of(const T& table) {
  std::size_t bytes = 0;
  for_each_column(table, [&](const auto& /*info*/, const auto& column) { bytes += column.size() * sizeof column[0]; });
  return static_cast<double>(bytes);
}

template <class Call> void measure(benchmark::State& state, std::size_t n_items, const char* items, Call call) {
  tbb::task_arena(static_cast<int>(state.range(0))).execute([&] {
    // The first call fills the stage's pool, which keeps the most that it ever needed.
    const double before = resident_bytes(), table = bytes_of(call());
    state.counters["scratch_MB"] = 1e-6 * (resident_bytes() - before - table);
    for ([[maybe_unused]] const auto iteration : state) benchmark::DoNotOptimize(call());
  });
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(n_items));
  state.SetLabel(items);
}

template <int Version> void decode(benchmark::State& state, const Device& device) {
  const tpc::Digits& digits = tpc_input(scale_of(state)).frame.digits;
  const auto pages = tpc::encode(digits, {.version = Version});
  tpc::Decoder stage(device);
  measure(state, digits.size(), "digits", [&] { return stage({{pages}}); });
}

void clusters_from_pages(benchmark::State& state, const Device& device) {
  const TpcInput& input = tpc_input(scale_of(state));
  tpc::ClusterFinder stage(device);
  measure(state, input.frame.digits.size(), "digits", [&] { return stage(tpc::Pages{{input.pages}}); });
}

void clusters_from_digits(benchmark::State& state, const Device& device) {
  const tpc::Digits& digits = tpc_input(scale_of(state)).frame.digits;
  tpc::ClusterFinder stage(device);
  measure(state, digits.size(), "digits", [&] { return stage(digits); });
}

void clusters_with_labels(benchmark::State& state, const Device& device) {
  const bench::LargeFrame& frame = tpc_input(scale_of(state)).frame;
  tpc::ClusterFinder stage(device);
  measure(state, frame.digits.size(), "digits", [&] { return stage(frame.digits, {}, frame.labels); });
}

/// Thirty pp collisions, close together or spread over a whole time frame. There, noise adds as many lone digits.
template <int TimeBins, bool HasNoise> void clusters_in_pp(benchmark::State& state, const Device& device) {
  static const auto frame = sim::simulate_tpc({.collisions = 30, .time_bins = TimeBins, .noise = HasNoise ? 0.6F : 0});
  static const auto pages = tpc::encode(frame.digits);
  tpc::ClusterFinder stage(device);
  measure(state, frame.digits.size(), "digits", [&] { return stage(tpc::Pages{{pages}}); });
}

void tracks(benchmark::State& state, const Device& device) {
  const tpc::Clusters& clusters = tpc_input(scale_of(state)).clusters;
  tpc::Tracker stage(device);
  const auto call = [&] { return stage(clusters, in_alice); };
  measure(state, clusters.size(), "clusters", call);

  lib::LaneCounts& lanes = detail::DeviceAccess::factory(device).lane_counts();
  lanes.all = lanes.busy = 0;
  lanes.is_on = true;
  tbb::task_arena(static_cast<int>(state.range(0))).execute(call);
  lanes.is_on = false;
  if (lanes.all > 0)
    state.counters["lane_occupancy"] = static_cast<double>(lanes.busy) / static_cast<double>(lanes.all);
}

template <bool ScansAllRows> void looper_follower(benchmark::State& state, const Device& device) {
  const TpcInput& input = tpc_input(scale_of(state));
  tpc::LooperFollower stage(device, {.scans_all_rows = ScansAllRows});
  const auto call = [&] { return stage(input.tracks, input.clusters, in_alice); };
  measure(state, input.clusters.size(), "clusters", call);
  state.counters["lane_occupancy"] = call().lane_occupancy;
}

void collisions(benchmark::State& state, const Device& device) {
  const tpc::Tracks& tracks = tpc_input(scale_of(state)).tracks;
  tpc::CollisionFinder stage(device);
  measure(state, tracks.size(), "tracks", [&] { return stage(tracks, in_alice); });
}

template <bool Backwards> void compression(benchmark::State& state, const Device& device) {
  const tpc::Clusters& clusters = tpc_input(scale_of(state)).clusters;
  const tpc::TrackClusters links = tpc::Tracker(Device::cpu())(clusters, in_alice).clusters;
  tpc::Compressor compress(device, {tpc::Rounding::o2});
  const tpc::Compressed bytes = compress(clusters, links);
  if constexpr (Backwards) {
    tpc::Decompressor decompress(device);
    measure(state, clusters.size(), "clusters", [&] { return decompress(bytes); });
  } else {
    measure(state, clusters.size(), "clusters", [&] { return compress(clusters, links); });
  }
  state.counters["bits"] = 8 * bytes_of(bytes) / static_cast<double>(clusters.size());
}

void v0s(benchmark::State& state, const Device& device) {
  const TpcInput& input = tpc_input(scale_of(state));
  V0Finder stage(device);
  measure(state, input.tracks.size(), "tracks", [&] { return stage(input.tracks, input.frame.collisions, in_alice); });
}

/// From pages to cascades. The counters are each stage's seconds.
void pb_pb_at_50_khz(benchmark::State& state, const Device& device) {
  static const auto pages = bench::simulate_pb_pb_pages(32, 32);
  tpc::ClusterFinder find_clusters(device, {.orbits = 32});
  tpc::Tracker find_tracks(device);
  tpc::CollisionFinder find_collisions(device);
  V0Finder find_v0s(device);
  CascadeFinder find_cascades(device);
  const auto timed = [&](const char* name, auto& stage, const auto&... arguments) {
    const auto start = std::chrono::steady_clock::now();
    auto result = stage(arguments..., in_alice);
    state.counters[name] = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  };
  static const std::size_t n_clusters = tpc::ClusterFinder(Device::cpu())(tpc::Pages{{pages}}).size();
  measure(state, n_clusters, "clusters", [&] {
    const auto tracks = timed("tracks_s", find_tracks, timed("clusters_s", find_clusters, tpc::Pages{{pages}}));
    const auto collisions = timed("collisions_s", find_collisions, tracks);
    return timed("cascades_s", find_cascades, timed("v0s_s", find_v0s, tracks, collisions), tracks, collisions);
  });
}

template <V0Method Method, int Collisions, int Multiplicity>
void v0s_of_pairs(benchmark::State& state, const Device& device) {
  const auto event =
      sim::simulate_tracks({.collisions = Collisions * scale_of(state), .multiplicity = Multiplicity, .strays = 0.5});
  std::vector<std::array<std::size_t, 2>> charges(event.collisions.size());
  for (std::size_t i = 0; i < event.tracks.size(); ++i)
    ++charges[event.tracks.collision[i]][event.tracks.q_pt[i] > 0 ? 1 : 0];
  std::size_t n_pairs = 0;
  for (const auto& [negative, positive] : charges) n_pairs += negative * positive;
  V0Finder stage(device, {.method = Method, .d_min = 0});
  measure(state, n_pairs, "pairs", [&] { return stage(event.tracks, event.collisions); });
  state.counters["tracks"] = static_cast<double>(event.tracks.size());
}

void cascades(benchmark::State& state, const Device& device) {
  const auto event = sim::simulate_tracks({.collisions = scale_of(state), .multiplicity = 1300, .strays = 0.5});
  const V0s v0s = V0Finder(device, V0Settings::preset(CutSet::thesis))(event.tracks, event.collisions);
  CascadeFinder stage(device);
  measure(state, v0s.size(), "V0s", [&] { return stage(v0s, event.tracks, event.collisions); });
}

void three_prongs(benchmark::State& state, const Device& device) {
  const auto event = sim::simulate_tracks({.multiplicity = 1300});
  const Prongs prongs = bench::draw_triplets(event.tracks.size(), std::size_t{100000} * scale_of(state));
  ProngFitter stage(device);
  measure(state, prongs.size(), "candidates", [&] { return stage(event.tracks, prongs, 0.5F); });
}

/// K0S of many small collisions, each constrained to its mass and its collision.
template <bool HasMaterial> void constrained_decays(benchmark::State& state, const Device& device) {
  const auto event = sim::simulate_tracks({.collisions = 5000 * scale_of(state), .multiplicity = 2, .strangeness = 30});
  const V0s v0s = V0Finder(device, {.k0s_window = 0.03F})(event.tracks, event.collisions);
  const Prongs prongs{.first = v0s.neg, .second = v0s.pos, .collision = v0s.collision};
  const auto conditions = HasMaterial ? std::optional(in_alice) : std::nullopt;
  DecayFitter stage(device, {.mother_mass = mass::k0s, .from_collision = true});
  measure(state, prongs.size(), "candidates",
          [&] { return stage(event.tracks, prongs, event.collisions, conditions); });
}

const sim::PixelBatch& pixel_input() {
  static const auto batch = sim::simulate_pixels({.events = 100});
  return batch;
}

std::vector<pixel::RawEvent> pixel_events(int n) {
  auto events = pixel_input().views();
  events.resize(n);
  return events;
}

template <int Events> void pixel_hits(benchmark::State& state, const Device& device) {
  const pixel::Conditions& conditions = pixel_input().conditions;
  const auto events = pixel_events(Events * scale_of(state));
  pixel::HitFinder stage(device);
  measure(state, pixel::HitFinder(device).unpack(events, conditions).size(), "words",
          [&] { return stage(events, conditions); });
}

void pixel_hits_from_clustered_digis(benchmark::State& state, const Device& device) {
  const pixel::Conditions& conditions = pixel_input().conditions;
  pixel::HitFinder before(Device::cpu()), stage(device);
  const auto events = pixel_events(10 * scale_of(state));
  const auto digis = before.cluster(before.calibrate(before.unpack(events, conditions), conditions), conditions);
  measure(state, before.build_hits(digis, conditions).size(), "hits",
          [&] { return stage.build_hits(digis, conditions); });
}

void pixel_tracks(benchmark::State& state, const Device& device) {
  const pixel::Conditions& conditions = pixel_input().conditions;
  const pixel::Hits hits = pixel::HitFinder(Device::cpu())(pixel_events(10 * scale_of(state)), conditions);
  pixel::Tracker stage(device);
  measure(state, hits.size(), "hits", [&] { return stage(hits, conditions); });
}

void pixel_vertices(benchmark::State& state, const Device& device) {
  const pixel::Conditions& conditions = pixel_input().conditions;
  const pixel::Tracks tracks = pixel::Tracker(Device::cpu())(
      pixel::HitFinder(Device::cpu())(pixel_events(10 * scale_of(state)), conditions), conditions);
  pixel::VertexFinder stage(device);
  measure(state, tracks.size(), "tracks", [&] { return stage(tracks); });
}

/// Every pixel of a tenth of one module, or of all of it.
void pixel_clusters_in_a_lit_module(benchmark::State& state, const Device& device) {
  const int n_rows = 16 * scale_of(state);
  std::vector<std::uint16_t> rows, columns;
  for (int i = 0; i < n_rows * pixel::module_columns; ++i) rows.push_back(i % n_rows), columns.push_back(i / n_rows);
  const std::size_t n = rows.size();
  const pixel::Digis digis{
      {}, std::vector<std::uint16_t>(n), std::move(rows), std::move(columns), std::vector<std::uint16_t>(n, 5000)};
  pixel::HitFinder stage(device);
  measure(state, n, "digis", [&] { return stage.cluster(digis, pixel_input().conditions); });
}

} // namespace

int main(int argc, char** argv) {
  struct Stage {
    std::string name;
    void (*function)(benchmark::State&, const Device&);
    std::vector<std::int64_t> scales{1, 10};
    bool needs_speed = false; ///< It runs on the fastest CPU back end alone.
  };
  const std::vector<Stage> stages{{"decode_v1", decode<1>},
                                  {"decode_v2", decode<2>},
                                  {"decode_v3", decode<3>},
                                  {"decode_v4", decode<4>},
                                  {"clusters_from_pages", clusters_from_pages},
                                  {"clusters_from_digits", clusters_from_digits},
                                  {"clusters_with_labels", clusters_with_labels},
                                  {"clusters_in_short_pp_frame", clusters_in_pp<4000, false>, {1}},
                                  {"clusters_in_long_pp_frame", clusters_in_pp<114048, false>, {1}},
                                  {"clusters_in_long_noisy_pp_frame", clusters_in_pp<114048, true>, {1}},
                                  {"tracks", tracks},
                                  {"looper_follower", looper_follower<false>},
                                  {"looper_follower_scanning_all_rows", looper_follower<true>, {1}},
                                  {"collisions", collisions},
                                  {"compress", compression<false>},
                                  {"decompress", compression<true>},
                                  {"v0s", v0s},
                                  {"pb_pb_at_50_khz", pb_pb_at_50_khz, {1}, true},
                                  {"v0s_aliroot", v0s_of_pairs<V0Method::aliroot, 1, 1300>},
                                  {"v0s_dcafitter", v0s_of_pairs<V0Method::dcafitter, 1, 1300>},
                                  {"v0s_in_small_collisions", v0s_of_pairs<V0Method::aliroot, 10000, 8>},
                                  {"v0s_of_30000_tracks", v0s_of_pairs<V0Method::aliroot, 1, 14500>, {1}},
                                  {"cascades", cascades},
                                  {"three_prongs", three_prongs},
                                  {"constrained_decays", constrained_decays<false>},
                                  {"constrained_decays_through_material", constrained_decays<true>},
                                  {"pixel_hits", pixel_hits<10>},
                                  {"pixel_hits_of_one_event", pixel_hits<1>, {1}},
                                  {"pixel_hits_from_clustered_digis", pixel_hits_from_clustered_digis},
                                  {"pixel_tracks", pixel_tracks},
                                  {"pixel_vertices", pixel_vertices},
                                  {"pixel_clusters_in_a_lit_module", pixel_clusters_in_a_lit_module}};
  for (const auto& [stage, function, scales, needs_speed] : stages) {
    for (const auto& device : Device::list()) {
      const bool is_offload = device.name.starts_with("offload");
      if (!device.is_available || (is_offload && device.name != "offload:0")) continue;
      if (needs_speed && device.name != Device::cpu().name()) continue;
      const std::string name = stage + "/" + device.name;
      // NOLINTNEXTLINE(readability-redundant-string-cstr): before version 1.8 it takes no string.
      auto* const entry = benchmark::RegisterBenchmark(name.c_str(), function, Device::named(device.name));
      entry->ArgNames({"threads", "scale"})->UseRealTime()->Unit(benchmark::kMillisecond);
      // An offload device has threads of its own.
      for (const int threads : std::set{1, is_offload ? 1 : tbb::info::default_concurrency()}) {
        for (const std::int64_t scale : scales) entry->Args({threads, scale});
      }
    }
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
