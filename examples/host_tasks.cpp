// Stages called from a framework's own TBB tasks: one time frame in each.

#include <driftlane/driftlane.hpp>

#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <cstdio>

namespace dl = driftlane;

namespace {

/// Stands in for the readout: the pages of a frame with that many clusters.
std::vector<std::byte> pages_with(int n_clusters) {
  std::vector<dl::tpc::O2Digit> digits;
  for (int cluster = 0; cluster < n_clusters; ++cluster) {
    for (std::uint8_t pad = 20; pad < 22; ++pad) {
      for (int time = 0; time < 2; ++time) digits.push_back({100 + 50 * cluster + time, 50.0F + pad, 0, 3, pad});
    }
  }
  const std::span<const dl::tpc::O2Digit> sector = digits;
  return dl::tpc::encode(dl::tpc::from_o2({&sector, 1}));
}

} // namespace

int main() {
  constexpr int n_frames = 8;
  std::vector<std::size_t> n_clusters(n_frames);

  // A stage serves one call at a time, so each thread keeps its own. That is safe because a stage isolates its work:
  // a thread that waits inside one never takes up another frame.
  tbb::enumerable_thread_specific<dl::tpc::ClusterFinder> finders(dl::Device::cpu());

  // The stages' loops run in this arena too, and start no thread of their own.
  tbb::task_arena().execute([&] {
    tbb::parallel_for(0, n_frames, [&](int frame) {
      const std::vector<std::byte> pages = pages_with(frame + 1);
      n_clusters[frame] = finders.local()(dl::tpc::Pages{.buffers = {pages}}).size();
    });
  });

  std::printf("clusters by frame:");
  for (const std::size_t count : n_clusters) std::printf(" %zu", count);
  std::printf("\n");
}
