#pragma once

#include <driftlane/export.hpp>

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

private:
  friend detail::DeviceAccess;

  Device(std::string name, std::shared_ptr<const detail::StageFactory> factory);

  std::string name_;
  std::shared_ptr<const detail::StageFactory> factory_;
};

/// The library's version, as "major.minor.patch".
[[nodiscard]] DRIFTLANE_API std::string_view version();

} // namespace driftlane
