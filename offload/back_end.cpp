#include "back_end.hpp"

#include <driftlane/error.hpp>

#include <string>

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

class DeviceMemory final : public lib::Memory {
public:
  explicit DeviceMemory(int device) : device_(device) {}

  [[nodiscard]] std::optional<int> device() const override { return device_; }

  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    void* const address = omp_target_alloc(bytes, device_);
    if (address == nullptr) {
      throw DeviceError(name() + " has no room for " + std::to_string(bytes) + " more bytes; pass less at a time");
    }
    return address;
  }

  void release(void* address) const noexcept override { omp_target_free(address, device_); }

  void from_host(void* to, const void* from, std::size_t bytes) const override {
    copy(to, device_, from, omp_get_initial_device(), bytes);
  }

  void to_host(void* to, const void* from, std::size_t bytes) const override {
    copy(to, omp_get_initial_device(), from, device_, bytes);
  }

private:
  [[nodiscard]] std::string name() const { return "offload:" + std::to_string(device_); }

  void copy(void* to, int to_device, const void* from, int from_device, std::size_t bytes) const {
    if (bytes > 0 && omp_target_memcpy(to, from, bytes, 0, 0, to_device, from_device) != 0) {
      throw DeviceError("a transfer of " + std::to_string(bytes) + " bytes to or from " + name() + " failed");
    }
  }

  int device_;
};

#pragma omp declare target
bool is_gpu() {
#if defined(__NVPTX__) || defined(__AMDGPU__)
  return true;
#else
  return false;
#endif
}
#pragma omp end declare target

bool is_gpu(int device) {
  bool result = false;
#pragma omp target device(device) map(from : result)
  result = is_gpu();
  return result;
}

} // namespace

// The virtual device's threads are the host's. It has one team, of OMP_NUM_THREADS.
BackEnd::BackEnd(int device) : device_(device), team_size_(omp_get_max_threads()) {
  if (is_gpu(device)) {
    max_teams_ = 2048;
    team_size_ = 128;
  }
}

int BackEnd::n_teams(int n_tiles, std::size_t scratch_bytes) const {
  constexpr std::size_t scratch_budget = std::size_t{1} << 30U;
  return static_cast<int>(std::clamp<std::size_t>(scratch_budget / scratch_bytes, 1, std::min(n_tiles, max_teams_)));
}

std::unique_ptr<const lib::Memory> BackEnd::make_memory() const { return std::make_unique<DeviceMemory>(device_); }

} // namespace driftlane::DRIFTLANE_BACK_END
