// What passes between the host and an offload device.

#include "core/stage_factory.hpp"
#include "sim/pixel.hpp"
#include "sim/tpc.hpp"
#include "support/tracks.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <oneapi/tbb/task_arena.h>

using namespace driftlane;
using namespace driftlane::test;

namespace {

Device offload_device() {
  if (std::ranges::count(available_devices(), "offload:0") == 0) SKIP("there is no offload device");
  return Device::named("offload:0");
}

struct Cost {
  std::size_t launches, reads, bytes_to_device, bytes_to_host;
};

template <class Action> Cost cost_of(const Device& device, const Action& action) {
  const lib::Traffic& traffic = detail::DeviceAccess::factory(device).traffic();
  const std::size_t launches = traffic.launches, reads = traffic.reads, to_device = traffic.bytes_to_device,
                    to_host = traffic.bytes_to_host;
  action();
  return {traffic.launches - launches, traffic.reads - reads, traffic.bytes_to_device - to_device,
          traffic.bytes_to_host - to_host};
}

/// Each page as a buffer of its own.
tpc::Pages page_by_page(std::span<const std::byte> bytes) {
  std::vector<std::size_t> begins;
  tpc::for_each_page(bytes, [&](const tpc::PageHeader& page) { begins.push_back(page.offset); });
  begins.push_back(bytes.size());
  tpc::Pages pages;
  for (std::size_t i = 0; i + 1 < begins.size(); ++i) {
    pages.buffers.push_back(bytes.subspan(begins[i], begins[i + 1] - begins[i]));
  }
  return pages;
}

constexpr std::size_t few_words = 4096; // Counts that steer the host, and small tables.

} // namespace

// The limits on launches hold at any size: only a sort's passes vary, with the bits of its keys, and the rounds
// of following ends, of which there are at most six.
TEST_CASE("from pages to cascades, only the pages go in, and only what is read comes out") {
  const Device device = offload_device();
  const int n_collisions = GENERATE(2, 40);
  const auto frame = sim::simulate_tpc({.collisions = n_collisions, .time_bins = 500 * n_collisions});
  const auto bytes = tpc::encode(frame.digits);
  const tpc::Pages pages = page_by_page(bytes);
  tpc::ClusterFinder find_clusters(device);
  tpc::Tracker find_tracks(device);
  V0Finder find_v0s(device);

  tpc::Clusters clusters;
  const Cost clustering = cost_of(device, [&] { clusters = find_clusters(pages); });
  CHECK(clustering.launches <= 75);
  CHECK(clustering.bytes_to_device >= bytes.size());
  CHECK(clustering.bytes_to_device <= bytes.size() + 72 * pages.buffers.size());
  CHECK(clustering.bytes_to_host <= pages.buffers.size() + few_words);

  tpc::Tracks tracks;
  const Cost detector = cost_of(device, [&] { find_tracks({}, in_alice); });
  CHECK(detector.bytes_to_device <= 4 * few_words);
  const Cost tracking = cost_of(device, [&] { tracks = find_tracks(clusters, in_alice); });
  CHECK(tracking.launches <= (n_collisions == 2 ? 750U : 1500U)); // The long frame has seams, which take as many again.
  CHECK(tracking.reads <= (n_collisions == 2 ? 30U : 55U));
  CHECK(tracking.bytes_to_device + tracking.bytes_to_host <= few_words);

  V0s v0s;
  const Cost vertexing = cost_of(device, [&] { v0s = find_v0s(tracks, frame.collisions, in_alice); });
  CHECK(vertexing.launches <= 150);
  CHECK(vertexing.bytes_to_device + vertexing.bytes_to_host <= detector.bytes_to_device + few_words);

  CascadeFinder find_cascades(device, {.lambda_window = 1});
  const Cost cascading = cost_of(device, [&] { find_cascades(v0s, tracks, frame.collisions, in_alice); });
  CHECK(cascading.launches <= 150);
  CHECK(cascading.bytes_to_device + cascading.bytes_to_host <= detector.bytes_to_device + few_words);

  ProngFitter fit(device);
  const TrackParameters& untimed = tracks;
  const Cost fitting = cost_of(device, [&] { fit(untimed, {v0s.pos, v0s.neg}, 0.5F); });
  CHECK(fitting.launches <= 15);
  CHECK(fitting.bytes_to_device + fitting.bytes_to_host <= few_words);

  const Prongs prongs{.first = v0s.pos, .second = v0s.neg, .collision = v0s.collision};
  const Cost aligning = cost_of(device, [&] { fit(tracks, prongs, frame.collisions, in_alice); });
  CHECK(aligning.launches <= 20);
  CHECK(aligning.bytes_to_device + aligning.bytes_to_host <= few_words);

  const auto read_twice = [&] { CHECK(values(tracks.q_pt) == values(tracks.q_pt)); };
  REQUIRE(tracks.size() > 0);
  CHECK(cost_of(device, read_twice).bytes_to_host == tracks.size() * sizeof(float));
}

TEST_CASE("a frame of many slabs takes the tracker no more launches than one of a few") {
  const Device device = offload_device();
  const auto launches = [&](int n_edges) {
    tpc::Clusters clusters;
    for (int edge = 1; edge <= n_edges; ++edge) {
      for (const double before : {400, 900}) // One across the edge, and one within the slab.
        clusters = joined(clusters, ideal_clusters({0.2, 0.5, 0.4, 1782.0 * edge - before}));
    }
    tpc::Tracker find(device);
    return cost_of(device, [&] { CHECK(std::cmp_equal(find(clusters, in_alice).size(), 2 * n_edges)); }).launches;
  };
  CHECK(launches(60) <= launches(10) + 20); // Longer keys may take a sort one more pass.
}

TEST_CASE("a batch of pixel events takes no more launches than one event") {
  const Device device = offload_device();
  const auto batch = sim::simulate_pixels({.events = 20, .pile_up = 10});
  const auto events = batch.views();
  pixel::HitFinder find_hits(device);
  find_hits({}, batch.conditions); // The conditions go up.
  for (const std::size_t n_events : {1, 20}) {
    const std::size_t n_words = find_hits.unpack(std::span(events).first(n_events), batch.conditions).size();
    const Cost cost = cost_of(device, [&] { find_hits(std::span(events).first(n_events), batch.conditions); });
    CHECK(cost.launches <= 85);
    const std::size_t n_fragments = n_events * batch.conditions.feds.size();
    CHECK(cost.bytes_to_device <= few_words + 4 * n_words + 24 * n_fragments);
    CHECK(cost.bytes_to_host <= few_words);
  }
}

TEST_CASE("input arrives whole, however it is scattered and whatever threads send it") {
  const Device device = offload_device();
  const auto bytes = tpc::encode(sim::simulate_tpc({.collisions = 1, .time_bins = 600, .multiplicity = 300}).digits);
  REQUIRE(bytes.size() > 3 << 20); // Several parcels.
  tpc::Pages scattered = page_by_page(bytes);
  scattered.buffers.insert(scattered.buffers.begin() + 1, 2, {});
  const tpc::Digits expected = tpc::Decoder(Device::cpu())({{bytes}});
  for (const int n_threads : {1, 2}) {
    tbb::task_arena(n_threads).execute([&] {
      for (const tpc::Pages& pages : {tpc::Pages{{bytes}}, scattered}) {
        CHECK(differences<tpc::Digits>(tpc::Decoder(device)(pages), expected).empty());
      }
    });
  }
}

TEST_CASE("conditions go to the device when they change, also in place") {
  const Device device = offload_device();
  const tpc::Clusters clusters = ideal_clusters({0.2, 0.5, 0.4, 100});
  tpc::Conditions conditions{.field_map = tpc::Solenoid{.bz_tesla = 0.5, .drop = 0.01}.map()};
  std::vector<float> bz = values(conditions.field_map.b_z);
  conditions.field_map.b_z = Column<float>::view(bz);
  tpc::Tracker find(device);
  const auto bytes_sent = [&] {
    tpc::Tracks tracks;
    const Cost cost = cost_of(device, [&] { tracks = find(clusters, conditions); });
    CHECK(differences<tpc::Tracks>(tracks, tpc::Tracker(Device::cpu())(clusters, conditions)).empty());
    return cost.bytes_to_device;
  };
  const std::size_t first = bytes_sent(), second = bytes_sent(), map_bytes = 3 * sizeof(float) * bz.size();
  CHECK(first > second + map_bytes);
  for (float& value : bz) value *= 1.1F;
  CHECK(bytes_sent() == second + map_bytes);
}

TEST_CASE("a caller's memory on the device goes in without a copy, and can be read") {
  const Device device = offload_device();
  const auto frame = sim::simulate_tpc({.collisions = 2, .time_bins = 1000});
  const tpc::Clusters found = tpc::ClusterFinder(device)(frame.digits);
  tpc::Clusters viewed = found;
  for_each_column(viewed, [&]<class T>(const auto& /*info*/, Column<T>& column) {
    if (column.empty()) return;
    const DeviceAddress place = column.on_device().value_or(DeviceAddress{-1, nullptr});
    REQUIRE(place.number == 0);
    column = device.view(static_cast<const T*>(place.address), column.size());
  });
  tpc::Tracker find(device);
  const tpc::Tracks expected = find(found, in_alice);
  tpc::Tracks tracks;
  const Cost cost = cost_of(device, [&] { tracks = find(viewed, in_alice); });
  CHECK(cost.bytes_to_device + cost.bytes_to_host <= few_words);
  CHECK(differences(tracks, expected).empty());
  CHECK(differences<tpc::Tracks>(tpc::Tracker(Device::cpu())(viewed, in_alice), expected).empty());
}
