#pragma once

// Pixel conditions, digis and the hits' index in HDF5 files; docs/files.md has the tables.

#include "io/tables.hpp"

#include <driftlane/pixel/hits.hpp>

namespace driftlane::io {

/// Digis that are not calibrated yet.
struct InputDigis : pixel::Digis {
  static constexpr std::string_view name = "input_digis";
};

/// Overwrites the conditions that the file states, and tells whether it states any. The result is checked, once
/// it has modules.
bool read_pixel_tables(const TableReader& file, pixel::Conditions& conditions);

/// All but the FEDs, the cabling and the gain codes.
void write_pixel_tables(TableWriter& file, const pixel::Conditions& conditions);

/// Adds a batch of events to the index.
void write_hit_index(TableWriter& file, const pixel::HitIndex& index);

} // namespace driftlane::io
