// The library as a guest in a program that runs for weeks.

#include "chain/chain.hpp"
#include "sim/pixel.hpp"

#include <malloc.h>
#include <oneapi/tbb/task_arena.h>

#include <future>
#include <thread>

using namespace driftlane;
using namespace driftlane::test;

TEST_CASE("stages on several of the host's threads give what each gives alone", "[threads]") {
  const auto pages = tpc::encode(strange_collision(1));
  const auto batch = sim::simulate_pixels({.events = 2, .pile_up = 5});
  const auto events = batch.views();
  const int n_threads_each = GENERATE(1, 2);
  const auto device = Device::named(GENERATE(from_range(available_devices())));
  CAPTURE(device.name(), n_threads_each);

  // They begin at once, so that whatever is set up on first use is contended too.
  std::vector<std::future<std::pair<Results, pixel::Hits>>> running(4);
  for (auto& future : running) {
    future = std::async(std::launch::async, [&] {
      return tbb::task_arena(n_threads_each).execute([&] {
        return std::pair<Results, pixel::Hits>(Chain(device)(pages),
                                               pixel::HitFinder(device)(events, batch.conditions));
      });
    });
  }
  for (auto& future : running) {
    const auto [results, hits] = future.get();
    CHECK(results.differences_from(Chain()(pages)).empty());
    CHECK(differences<pixel::Hits>(hits, pixel::HitFinder(Device::cpu())(events, batch.conditions)).empty());
  }
}

TEST_CASE("a thousand frames in a row leave memory flat") {
  const auto allocated = [] {
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  std::vector<std::vector<std::byte>> frames;
  for (int seed = 1; seed <= 7; ++seed)
    frames.push_back(tpc::encode(strange_collision(seed, static_cast<float>(seed) / 2)));
  frames.push_back(frames.back());
  frames.back().resize(frames.back().size() - 10); // It is refused.
  const auto batch = sim::simulate_pixels({.events = 5, .pile_up = 2});
  const auto events = batch.views();
  if (allocated() < frames.front().size()) SKIP("this allocator does not say what it holds");

  Chain reconstruct;
  pixel::HitFinder find_hits(Device::cpu());
  std::array<std::size_t, 2> peaks{};
  int n_refused = 0;
  for (std::size_t frame = 0; frame < 1000; ++frame) {
    try {
      reconstruct(frames[frame % frames.size()]);
    } catch (const InputError&) {
      ++n_refused;
    }
    find_hits(std::span(events).first(frame % events.size()), batch.conditions);
    std::size_t& peak = peaks[frame < 300 ? 0 : 1];
    peak = std::max(peak, allocated());
  }
  CHECK(n_refused == 125);
  CHECK(100 * peaks[1] <= 105 * peaks[0]);
}

TEST_CASE("a stage works in an arena of one thread while the host enqueues tasks there", "[threads]") {
  const tpc::Digits digits = strange_collision(1);
  tpc::ClusterFinder find(Device::cpu());
  const tpc::Clusters expected = find(digits);
  tbb::task_arena arena(1);
  // Each such task makes TBB lend the arena a second thread for a moment.
  const std::jthread host([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(200))) arena.enqueue([] {});
  });
  for (int call = 0; call < 100; ++call)
    REQUIRE(differences<tpc::Clusters>(arena.execute([&] { return find(digits); }), expected).empty());
}
