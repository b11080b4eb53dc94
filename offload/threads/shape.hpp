#pragma once

namespace driftlane::DRIFTLANE_BACK_END {

/// A GPU runs only so many blocks at once. With a single warp in each it would be half empty.
inline constexpr int warps_in_block = 4;

} // namespace driftlane::DRIFTLANE_BACK_END
