#include "back_end.hpp"

#include "device_memory.hpp"

#include <driftlane/export.hpp>

#include <omp.h>

namespace driftlane::DRIFTLANE_BACK_END {

BackEnd::BackEnd(const lib::DeviceContext& device)
    : device_(device), launch_(device), next_lot_(std::static_pointer_cast<int>(allocate_on(device, sizeof(int)))) {
  launch_(1, 1, [word = next_lot_.get()](const Team& /*team*/) { *word = 0; });
}

int BackEnd::n_devices() { return omp_get_num_devices(); }

int BackEnd::n_teams(int n_tiles, lib::TeamSize size, std::size_t scratch_bytes) const {
  constexpr std::size_t scratch_budget = std::size_t{1} << 30U;
  constexpr int most_threads = 1 << 18; // About what the largest GPUs run at once.
  const int most = std::min({n_tiles, launch_.most_teams, most_threads / size_of(size)});
  return static_cast<int>(std::clamp<std::size_t>(scratch_budget / scratch_bytes, 1, most));
}

std::shared_ptr<lib::Pool> BackEnd::make_pool() const {
  const auto pinned = std::make_shared<lib::Pool>(make_pinned_memory(device_.number));
  return std::make_shared<lib::Pool>(make_device_memory(device_, pinned), pinned);
}

extern "C" DRIFTLANE_API const char* driftlane_offload_targets() { return DRIFTLANE_OFFLOAD_TARGETS; }

} // namespace driftlane::DRIFTLANE_BACK_END
