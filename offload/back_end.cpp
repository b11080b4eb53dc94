#include "back_end.hpp"

#include "device_memory.hpp"

#include <driftlane/export.hpp>

#include <omp.h>

namespace driftlane::DRIFTLANE_BACK_END {

BackEnd::BackEnd(const lib::DeviceContext& device) : device_(device) {
  const std::shared_ptr<const lib::Memory> memory = make_device_memory(device, nullptr);
  auto* const word = static_cast<int*>(memory->allocate(sizeof(int)));
  next_lot_.reset(word, [memory](int* address) { memory->release(address); });

  launch({device.number, 1, 1}, [word](const Team& /*team*/) { *word = Threads::warp_size(); });
  memory->to_host(&warp_size_, word, sizeof warp_size_);
  launch({device.number, 1, 1}, [word](const Team& /*team*/) { *word = 0; });

  if (warp_size_ > 0) {
    loop_size_ = 128;
    block_size_ = 256;
    most_teams_ = 1 << 15;
  } else {
    const auto n_threads = static_cast<unsigned>(std::min(omp_get_max_threads(), 64));
    warp_size_ = loop_size_ = block_size_ = static_cast<int>(std::bit_floor(n_threads));
    most_teams_ = 1;
  }
}

int BackEnd::n_devices() { return omp_get_num_devices(); }

int BackEnd::n_teams(int n_tiles, lib::TeamSize size, std::size_t scratch_bytes) const {
  constexpr std::size_t scratch_budget = std::size_t{1} << 30U;
  constexpr int most_threads = 1 << 18; // About what the largest GPUs run at once.
  const int most = std::min({n_tiles, most_teams_, most_threads / size_of(size)});
  return static_cast<int>(std::clamp<std::size_t>(scratch_budget / scratch_bytes, 1, most));
}

std::shared_ptr<lib::Pool> BackEnd::make_pool() const {
  const auto pinned = std::make_shared<lib::Pool>(make_pinned_memory(device_.number));
  return std::make_shared<lib::Pool>(make_device_memory(device_, pinned), pinned);
}

extern "C" DRIFTLANE_API const char* driftlane_offload_targets() { return DRIFTLANE_OFFLOAD_TARGETS; }

} // namespace driftlane::DRIFTLANE_BACK_END
