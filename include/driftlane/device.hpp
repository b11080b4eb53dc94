#pragma once

#include <driftlane/column.hpp>
#include <driftlane/export.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace driftlane {
namespace detail {

class StageFactory;
struct DeviceAccess;

} // namespace detail

struct DeviceStatus {
  std::string name;
  bool is_available = false;
  std::string note; ///< What the device is, or why it is unavailable.
};

/// Whose allocations a device can read. The virtual device has `other` memory.
enum class MemoryKind : std::uint8_t { host, cuda, rocm, other };

/// Where a stage runs. Every device gives the same bits. CPU devices run in the caller's TBB arena.
class DRIFTLANE_API Device {
public:
  /// The best back end that this processor has.
  [[nodiscard]] static Device cpu();

  /// `cpu`, `scalar`, `avx2`, `avx512`, `neon`, `offload` or `offload:N`.
  /// Throws `DeviceError` if it is not there; there is no fallback.
  [[nodiscard]] static Device named(std::string_view name);

  /// Every back end and offload device, available or not.
  [[nodiscard]] static std::vector<DeviceStatus> list();

  /// The back end's own name: `avx2` rather than `cpu`.
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] MemoryKind memory_kind() const { return memory_kind_; }

  /// A column of `size` values in this device's memory, which its stages take without a copy. Whatever writes them must
  /// have finished. They must outlive the column, which keeps their `owner` alive.
  template <class T>
  [[nodiscard]] Column<T> view(const T* address, std::size_t size, std::shared_ptr<const void> owner = nullptr) const {
    Column<T> column;
    column.size_ = size;
    column.storage_ = storage_at(address, size * sizeof(T), std::move(owner));
    return column;
  }

private:
  friend detail::DeviceAccess;

  Device(std::string name, std::shared_ptr<const detail::StageFactory> factory, MemoryKind memory_kind);

  [[nodiscard]] std::shared_ptr<const detail::Storage> storage_at(const void* address, std::size_t bytes,
                                                                  std::shared_ptr<const void> owner) const;

  std::string name_;
  MemoryKind memory_kind_;
  std::shared_ptr<const detail::StageFactory> factory_;
};

/// The library's version, as "major.minor.patch".
[[nodiscard]] DRIFTLANE_API std::string_view version();

} // namespace driftlane
