#pragma once

// The boundary between the public stages and a back end.

#include "core/context.hpp"
#include "core/memory.hpp"

#include <driftlane/stage.hpp>

namespace driftlane::detail {

/// Makes the engines of one device. The public stages have checked settings, conditions and the shape of tables.
class StageFactory {
public:
  virtual ~StageFactory() = default;

  /// Of all the engines that it has made.
  [[nodiscard]] virtual lib::Traffic& traffic() const = 0;
  [[nodiscard]] virtual lib::LaneCounts& lane_counts() const = 0;

  [[nodiscard]] virtual const lib::Memory& memory() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Engine> make(std::string_view stage, const void* settings) const = 0;
};

/// A back end's one visible symbol, `driftlane_NAME`, is of this type. It gives a new factory for the
/// back end's device, or null if it has none of that number. It throws if the device fails its check.
using EntryPoint = StageFactory*(const lib::DeviceContext& device);

struct DeviceAccess {
  static const StageFactory& factory(const Device& device) { return *device.factory_; }
};

} // namespace driftlane::detail
