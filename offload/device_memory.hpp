#pragma once

#include "core/context.hpp"
#include "core/memory.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// Host memory that a device reads and writes directly, several times as fast as any other.
std::unique_ptr<const lib::Memory> make_pinned_memory(int device);

/// Large and scattered uploads pass through blocks of `pinned`.
std::unique_ptr<const lib::Memory> make_device_memory(const lib::DeviceContext& device,
                                                      std::shared_ptr<lib::Pool> pinned);

/// Outside any pool.
std::shared_ptr<void> allocate_on(const lib::DeviceContext& device, std::size_t bytes);

} // namespace driftlane::DRIFTLANE_BACK_END
