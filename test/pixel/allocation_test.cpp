// It replaces the program's `operator new`, to count its calls.

#include "pixel/detector.hpp"

#include <malloc.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <cstdlib>

namespace {
std::atomic<std::size_t> n_allocations = 0;
} // namespace

// A sanitizer's own form of this one does not call the next, and would not match `free`.
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++n_allocations;
  return std::malloc(bytes);
}
void* operator new(std::size_t bytes) {
  void* const address = operator new(bytes, std::nothrow);
  if (address == nullptr) throw std::bad_alloc();
  return address;
}
[[gnu::noinline]] void operator delete(void* address) noexcept { std::free(address); }
[[gnu::noinline]] void operator delete(void* address, std::size_t /*bytes*/) noexcept { std::free(address); }

using namespace driftlane;

TEST_CASE("after the first events, a call allocates nothing but the handles of its columns") {
  const auto batch = sim::simulate_pixels({.events = 6, .pile_up = 20});
  const auto events = batch.views();
  pixel::HitFinder find(Device::cpu());
  const auto one_by_one = [&](const auto& after_each) {
    for (const pixel::RawEvent& event : events) after_each(find({&event, 1}, batch.conditions));
  };
  const auto bytes_held = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  std::size_t n_calls = 0, least = SIZE_MAX, most = 0;
  tbb::task_arena(1).execute([&] {
    for (int round = 0; round < 3; ++round) one_by_one([](const auto& /*hits*/) {});
    const std::size_t before = n_allocations;
    one_by_one(
        [&](const auto& /*hits*/) { least = std::min(least, bytes_held()), most = std::max(most, bytes_held()); });
    n_calls = n_allocations - before;
  });
  constexpr std::size_t n_columns = 14 + 5 + 5 + 6 + 1; // Hits, errors, index, ladders, endcaps.
  CHECK(n_calls == n_columns * events.size());
  CHECK(most - least < 1024);
}

TEST_CASE("letting go of results allocates nothing") {
  const auto batch = sim::simulate_pixels({.events = 1, .pile_up = 2});
  pixel::HitFinder find(Device::cpu());
  std::vector<pixel::FoundHits> results(50);
  for (auto& hits : results) hits = find(batch.views(), batch.conditions);
  const std::size_t before = n_allocations;
  results.clear();
  CHECK(n_allocations == before);
}
