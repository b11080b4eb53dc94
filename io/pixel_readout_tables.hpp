#pragma once

// Cabling and gains as tables; docs/files.md has their columns. Each replaces that of the conditions, if the file has
// it.

#include "io/table_reader.hpp"

#include <driftlane/pixel/conditions.hpp>

namespace driftlane::io {

/// It sets the list of FEDs too.
void read_cabling(const TableReader& file, pixel::Conditions& conditions);
void read_gains(const TableReader& file, pixel::Conditions& conditions);

} // namespace driftlane::io
