#pragma once

#include "core/context.hpp"

namespace driftlane::bench {

/// Prints the costliest kernels, those of one function or struct together.
void print_kernels(const lib::Traffic& traffic);

} // namespace driftlane::bench
