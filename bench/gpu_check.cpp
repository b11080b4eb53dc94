// Every stage on an offload device beside the CPU: their times, and whether they give the same bits.

#include "core/stage_factory.hpp"
#include "kernel_table.hpp"
#include "large_inputs.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <chrono>

namespace {

using namespace driftlane;

struct Options {
  std::string device = "offload:0";
  int scale = 10;
  int orbits = 32;
  int passes = 3;
  int one_thread_passes = 1;
};

/// The columns of a result. Listing them fetches them from the device.
using Columns = std::vector<std::span<const std::byte>>;

template <Table... Tables> Columns columns_of(const Tables&... tables) {
  Columns columns;
  const auto add = [&](const auto& /*info*/, const auto& column) {
    columns.push_back(std::as_bytes(std::span(column.data(), column.size())));
  };
  (for_each_column(tables, add), ...);
  return columns;
}

struct TracksAndV0s {
  tpc::FoundTracks tracks;
  FoundV0s v0s;
};

Columns fetch(const tpc::DecodedDigits& digits) { return columns_of(digits, digits.faults); }
Columns fetch(const tpc::FoundClusters& clusters) { return columns_of(clusters, clusters.labels, clusters.faults); }
Columns fetch(const tpc::FoundTracks& tracks) {
  return columns_of(tracks, tracks.outer, tracks.clusters, tracks.cluster_classes);
}
Columns fetch(const tpc::FoundAttachments& attachments) { return columns_of(attachments); }
Columns fetch(const FoundV0s& v0s) { return columns_of(v0s); }
Columns fetch(const FoundCascades& cascades) { return columns_of(cascades); }
Columns fetch(const ProngVertices& vertices) { return columns_of(vertices); }
Columns fetch(const Mothers& mothers) { return columns_of(mothers); }
Columns fetch(const TracksAndV0s& result) { return columns_of(result.tracks, result.v0s); }
Columns fetch(const tpc::Compressed& compressed) { return columns_of(compressed); }
Columns fetch(const tpc::DecompressedClusters& clusters) { return columns_of(clusters); }
Columns fetch(const pixel::FoundTracks& tracks) { return columns_of(tracks, tracks.hits); }
Columns fetch(const pixel::FoundVertices& vertices) { return columns_of(vertices, vertices.tracks); }
Columns fetch(const pixel::FoundHits& hits) {
  Columns columns = columns_of(hits, hits.damage.errors, hits.ladders);
  for (const auto* const index : {&hits.index.modules, &hits.index.layers, &hits.index.by_phi, &hits.index.phi_bins})
    columns.push_back(std::as_bytes(std::span(index->data(), index->size())));
  return columns;
}

/// Of one call, from input in host memory to results in host memory.
struct Cost {
  double ms = std::numeric_limits<double>::infinity();
  double transfer_ms = 0;
  std::int64_t launches = 0, reads = 0, bytes_to_device = 0, bytes_to_host = 0;
};

template <class Call> Cost least_cost(const Device& device, int passes, Call& call) {
  const lib::Traffic& traffic = detail::DeviceAccess::factory(device).traffic();
  const auto so_far = [&] {
    const std::chrono::duration<double, std::milli> now = std::chrono::steady_clock::now().time_since_epoch();
    return Cost{now.count(),
                1e-6 * traffic.transfer_nanoseconds,
                traffic.launches,
                traffic.reads,
                traffic.bytes_to_device,
                traffic.bytes_to_host};
  };
  Cost least;
  for (int pass = 0; pass < passes; ++pass) {
    const Cost before = so_far();
    fetch(call());
    const Cost after = so_far();
    if (after.ms - before.ms >= least.ms) continue;
    least = {after.ms - before.ms,
             after.transfer_ms - before.transfer_ms,
             after.launches - before.launches,
             after.reads - before.reads,
             after.bytes_to_device - before.bytes_to_device,
             after.bytes_to_host - before.bytes_to_host};
  }
  return least;
}

class Comparison {
public:
  explicit Comparison(const Options& options) : options_(options), device_(Device::named(options.device)) {}

  void print_heading() const {
    fmt::print("\n| best times, ms | {0}, 1 thread | {0}, {1} threads | {2} | without transfers | times 1 thread "
               "| launches | reads | MB in | MB out | bits |\n|---|---|---|---|---|---|---|---|---|---|---|\n",
               cpu_.name(), tbb::this_task_arena::max_concurrency(), device_.name());
  }

  /// `make_call(device)` gives a function that runs the stage.
  template <class MakeCall> void add(std::string_view stage, const MakeCall& make_call) {
    auto on_cpu = make_call(cpu_);
    auto on_device = make_call(device_);
    const bool agree = std::ranges::equal(fetch(on_cpu()), fetch(on_device()), std::ranges::equal);
    all_agree_ = all_agree_ && agree;

    const Cost device = least_cost(device_, options_.passes, on_device);
    const Cost all_threads = least_cost(cpu_, options_.passes, on_cpu);
    const Cost one_thread =
        tbb::task_arena(1).execute([&] { return least_cost(cpu_, options_.one_thread_passes, on_cpu); });
    fmt::print("| {} | {:.0f} | {:.1f} | {:.1f} | {:.1f} | {:.0f} | {} | {} | {:.0f} | {:.0f} | {} |\n", stage,
               one_thread.ms, all_threads.ms, device.ms, device.ms - device.transfer_ms, one_thread.ms / device.ms,
               device.launches, device.reads, 1e-6 * device.bytes_to_device, 1e-6 * device.bytes_to_host,
               agree ? "same" : "DIFFERENT");
    std::fflush(stdout);
  }

  /// Prints where the device's time goes in a second call.
  template <class MakeCall> void profile(const MakeCall& make_call) const {
    auto call = make_call(device_);
    call();
    lib::Traffic& traffic = detail::DeviceAccess::factory(device_).traffic();
    traffic.times_kernels = true;
    call();
    traffic.times_kernels = false;
    bench::print_kernels(traffic);
  }

  [[nodiscard]] bool all_agree() const { return all_agree_; }

private:
  Options options_;
  Device cpu_ = Device::cpu();
  Device device_;
  bool all_agree_ = true;
};

/// For `Comparison::add`: a stage with default settings, called with these arguments.
template <class Stage, class... Arguments> auto calling(const Arguments&... arguments) {
  return [&](const Device& device) { return [&, stage = Stage(device)]() mutable { return stage(arguments...); }; };
}

bool compare(const Options& options) {
  Comparison table(options);
  const auto frame = bench::simulate_large_frame(options.scale);
  const auto batch = bench::simulate_large_batch(100 * options.scale);
  const auto events = batch.views();
  const auto bytes = tpc::encode(frame.digits);
  const tpc::Pages pages{{bytes}};
  const tpc::Conditions conditions{.bz_tesla = 0.5F};
  const tpc::Clusters clusters = tpc::ClusterFinder(Device::cpu())(pages);
  const tpc::FoundTracks found_tracks = tpc::Tracker(Device::cpu())(clusters, conditions);
  const tpc::Tracks& tracks = found_tracks;
  const V0s v0s = V0Finder(Device::cpu())(tracks, frame.collisions, conditions);
  const TrackParameters& untimed = tracks; // Random triplets have no collision.
  const Prongs pairs{.first = v0s.neg, .second = v0s.pos, .collision = v0s.collision};
  const Prongs triplets = bench::draw_triplets(tracks.size(), std::size_t{100000} * options.scale);
  fmt::print("{} Pb-Pb collisions: {} digits, {} clusters, {} tracks. {} pixel events.\n", options.scale,
             frame.digits.size(), clusters.size(), tracks.size(), events.size());

  table.print_heading();
  table.add("pages to digits", calling<tpc::Decoder>(pages));
  table.add("pages to clusters", calling<tpc::ClusterFinder>(pages));
  table.add("digits to clusters", calling<tpc::ClusterFinder>(frame.digits));
  table.add("the same with labels", calling<tpc::ClusterFinder>(frame.digits, conditions, frame.labels));
  table.add("clusters to tracks", calling<tpc::Tracker>(clusters, conditions));
  table.add("looper follower", calling<tpc::LooperFollower>(tracks, clusters, conditions));
  const tpc::Compressed compressed = tpc::Compressor(Device::cpu())(clusters, found_tracks.clusters);
  table.add("compression", calling<tpc::Compressor>(clusters, found_tracks.clusters));
  table.add("decompression", calling<tpc::Decompressor>(compressed));
  table.add("tracks to V0s", calling<V0Finder>(tracks, frame.collisions, conditions));
  table.add("V0s to cascades", calling<CascadeFinder>(v0s, tracks, frame.collisions, conditions));
  table.add("three-prong fits", calling<ProngFitter>(untimed, triplets, conditions.bz_tesla));
  table.add("decay fits", calling<DecayFitter>(tracks, pairs, frame.collisions, conditions));
  table.add("pages to tracks and V0s", [&](const Device& device) {
    return [&, find_clusters = tpc::ClusterFinder(device), find_tracks = tpc::Tracker(device),
            find_collisions = tpc::CollisionFinder(device), find_v0s = V0Finder(device)]() mutable {
      const auto found = find_tracks(find_clusters(pages), conditions);
      return TracksAndV0s{found, find_v0s(found, find_collisions(found, conditions), conditions)};
    };
  });
  table.add("pixel words to hits", calling<pixel::HitFinder>(events, batch.conditions));
  const pixel::Hits hits = pixel::HitFinder(Device::cpu())(events, batch.conditions);
  const pixel::Tracks pixel_tracks = pixel::Tracker(Device::cpu())(hits, batch.conditions);
  table.add("pixel hits to tracks", calling<pixel::Tracker>(hits, batch.conditions));
  table.add("pixel tracks to vertices", calling<pixel::VertexFinder>(pixel_tracks));

  const auto beam = bench::simulate_pb_pb_pages(options.orbits, 4);
  const auto beam_to_tracks = [&](const Device& device) {
    return [&, find_clusters = tpc::ClusterFinder(device), find_tracks = tpc::Tracker(device)]() mutable {
      return find_tracks(find_clusters(tpc::Pages{{beam}}), conditions);
    };
  };
  table.add(fmt::format("{} orbits of Pb-Pb at 50 kHz, pages to tracks", options.orbits), beam_to_tracks);
  table.profile(beam_to_tracks);
  return table.all_agree();
}

} // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Times every stage on an offload device and on the CPU. Fails if their results differ in any bit.");
  app.option_defaults()->always_capture_default();
  app.add_option("--device", options.device, "The device to set beside the CPU");
  app.add_option("--scale", options.scale, "Pb-Pb collisions in the frame, and hundreds of pixel events in the batch")
      ->check(CLI::Range(1, 100));
  app.add_option("--orbits", options.orbits, "The length of the frame at 50 kHz")
      ->check(CLI::IsMember({2, 4, 8, 16, 32}));
  app.add_option("--passes", options.passes, "Timed calls of each stage")->check(CLI::PositiveNumber);
  app.add_option("--one-thread-passes", options.one_thread_passes, "The same on one thread")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  return compare(options) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
