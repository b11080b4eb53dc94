#pragma once

// Small kernels that show one part of a back end each. They are compiled for every back end, as the stages are.

#include "core/context.hpp"

#include <string_view>
#include <vector>

namespace driftlane::test {

/// Floats travel as their bits.
using Words = std::vector<int>;
using WordColumns = std::vector<Words>;

using RunProbe = void(const lib::DeviceContext& device, std::string_view name, const WordColumns& in, WordColumns& out);

} // namespace driftlane::test
