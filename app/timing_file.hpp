#pragma once

#include "app/report.hpp"
#include "io/files.hpp"

#include <vector>

namespace driftlane::app {

/// The stages, in the order in which they ran.
using Timings = std::vector<StageTotal>;

/// As one JSON object.
void write_timings(const io::PendingFile& file, const Timings& timings);

} // namespace driftlane::app
