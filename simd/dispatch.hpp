#pragma once

#include "core/stage_factory.hpp"

#include <array>
#include <string_view>

namespace driftlane::simd {

struct CpuBackEnd {
  std::string_view name;
  std::string_view description;
  bool is_supported;               ///< By this processor.
  detail::EntryPoint* entry_point; ///< Null if this build lacks it.
};

/// From the least to the most preferred.
std::array<CpuBackEnd, 4> cpu_back_ends();

} // namespace driftlane::simd
