#pragma once

#include "io/files.hpp"

#include <string>
#include <utility>
#include <vector>

namespace driftlane::app {

/// Stages and their seconds, in the order in which they ran.
using Timings = std::vector<std::pair<std::string, double>>;

/// As one JSON object.
void write_timings(const io::PendingFile& file, const Timings& timings);

} // namespace driftlane::app
