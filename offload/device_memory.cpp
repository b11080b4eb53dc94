#include "device_memory.hpp"

#include <driftlane/error.hpp>

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

// LLVM's runtime has these, but its header leaves them out.
extern "C" void* llvm_omp_target_alloc_host(std::size_t bytes, int device);
extern "C" void llvm_omp_target_free_host(void* address, int device);

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

using lib::Bytes;

std::string name_of(int device) { return "offload:" + std::to_string(device); }

void* or_refuse(void* address, const std::string& memory, std::size_t bytes) {
  if (address == nullptr) {
    throw DeviceError(memory + " has no room for " + std::to_string(bytes) + " more bytes; pass less at a time");
  }
  return address;
}

class PinnedMemory final : public lib::Memory {
public:
  explicit PinnedMemory(int device) : device_(device) {}

  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    return or_refuse(llvm_omp_target_alloc_host(bytes, device_), "the host's pinned memory", bytes);
  }

  void release(void* address) const noexcept override { llvm_omp_target_free_host(address, device_); }

private:
  int device_;
};

/// Pieces of memory, read as if they lay end to end.
class Joined {
public:
  explicit Joined(std::span<const Bytes> pieces) : pieces_(pieces) {
    for (const Bytes piece : pieces) begins_.push_back(begins_.back() + piece.size());
  }

  [[nodiscard]] std::size_t size() const { return begins_.back(); }

  void read(std::size_t offset, std::span<std::byte> to) const {
    for (auto i = std::ranges::upper_bound(begins_, offset) - begins_.begin() - 1; !to.empty(); ++i) {
      const Bytes rest = pieces_[i].subspan(offset - begins_[i]);
      const std::size_t n = std::min(rest.size(), to.size());
      std::copy_n(rest.begin(), n, to.begin());
      to = to.subspan(n);
      offset += n;
    }
  }

private:
  std::span<const Bytes> pieces_;
  std::vector<std::size_t> begins_{0};
};

class DeviceMemory final : public lib::Memory {
public:
  DeviceMemory(lib::DeviceContext device, std::shared_ptr<lib::Pool> pinned)
      : device_(std::move(device)), pinned_(std::move(pinned)) {}

  [[nodiscard]] std::optional<int> device() const override { return device_.number; }

  [[nodiscard]] void* allocate(std::size_t bytes) const override {
    return or_refuse(omp_target_alloc(bytes, device_.number), name_of(device_.number), bytes);
  }

  void release(void* address) const noexcept override { omp_target_free(address, device_.number); }

  void from_host(void* to, std::span<const Bytes> pieces) const override {
    const Joined joined(pieces);
    counted(device_.traffic->bytes_to_device, joined.size(), [&] {
      if (pieces.size() == 1 && (joined.size() <= parcel_size || device_.host_threads.count() == 1)) {
        copy(to, device_.number, pieces[0].data(), omp_get_initial_device(), joined.size());
      } else {
        send_in_parcels(static_cast<std::byte*>(to), joined);
      }
    });
  }

  void to_host(void* to, const void* from, std::size_t bytes) const override {
    if (bytes > 0) ++device_.traffic->reads;
    counted(device_.traffic->bytes_to_host, bytes,
            [&] { copy(to, omp_get_initial_device(), from, device_.number, bytes); });
  }

private:
  /// It stays in a core's cache between being packed and being sent.
  static constexpr std::size_t parcel_size = std::size_t{1} << 20U;

  /// One thread cannot feed the link from ordinary memory, so each packs parcels while the others' are under way.
  void send_in_parcels(std::byte* to, const Joined& from) const {
    const int n_threads = device_.host_threads.count();
    const lib::Block staging = pinned_->take(n_threads * parcel_size);
    const auto send = [&](int thread, int number) {
      const std::size_t offset = number * parcel_size;
      const std::span parcel(static_cast<std::byte*>(staging.address()) + thread * parcel_size,
                             std::min(parcel_size, from.size() - offset));
      from.read(offset, parcel);
      copy(to + offset, device_.number, parcel.data(), omp_get_initial_device(), parcel.size());
    };
    const auto send_range = [](const void* context, int thread, int begin, int end) {
      for (int number = begin; number < end; ++number) (*static_cast<decltype(&send)>(context))(thread, number);
    };
    device_.host_threads.run(static_cast<int>((from.size() - 1) / parcel_size + 1), n_threads, send_range, &send);
  }

  template <class Transfer>
  void counted(std::atomic<std::int64_t>& total, std::size_t bytes, const Transfer& transfer) const {
    if (bytes == 0) return;
    const auto start = std::chrono::steady_clock::now();
    transfer();
    device_.traffic->transfer_nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
    total += static_cast<std::int64_t>(bytes);
  }

  void copy(void* to, int to_device, const void* from, int from_device, std::size_t bytes) const {
    if (omp_target_memcpy(to, from, bytes, 0, 0, to_device, from_device) != 0) {
      throw DeviceError("a transfer of " + std::to_string(bytes) + " bytes to or from " + name_of(device_.number) +
                        " failed");
    }
  }

  lib::DeviceContext device_;
  std::shared_ptr<lib::Pool> pinned_;
};

} // namespace

std::unique_ptr<const lib::Memory> make_pinned_memory(int device) { return std::make_unique<PinnedMemory>(device); }

std::unique_ptr<const lib::Memory> make_device_memory(const lib::DeviceContext& device,
                                                      std::shared_ptr<lib::Pool> pinned) {
  return std::make_unique<DeviceMemory>(device, std::move(pinned));
}

std::shared_ptr<void> allocate_on(const lib::DeviceContext& device, std::size_t bytes) {
  const std::shared_ptr<const lib::Memory> memory = make_device_memory(device, nullptr);
  return {memory->allocate(bytes), [memory](void* address) { memory->release(address); }};
}

} // namespace driftlane::DRIFTLANE_BACK_END
