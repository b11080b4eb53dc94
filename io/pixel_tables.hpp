#pragma once

// Pixel conditions in files of tables; docs/files.md has the tables.

#include "io/conditions.hpp"

#include <driftlane/pixel/hits.hpp>

namespace driftlane::io {

/// Overwrites the conditions that the file states, and tells whether it states any. The result is checked, once
/// it has modules.
bool read_pixel_tables(const TableReader& file, pixel::Conditions& conditions);

/// All but the FEDs, the cabling and the gain codes.
[[nodiscard]] StoredConditions stored(const pixel::Conditions& conditions);

} // namespace driftlane::io
