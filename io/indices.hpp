#pragma once

// In a file, an index counts the rows of all frames. In memory, it counts within its frame or batch.

#include "io/catalogue.hpp"

namespace driftlane::io {

/// By table: the rows of a file that one frame or batch has.
using RowPlaces = std::map<std::string, RowRange, std::less<>>;

/// Widens every index to 64 bits, and moves those into the tables of `places`. -1 stays, and so does a label that
/// names no particle.
[[nodiscard]] AnyTable with_file_indices(AnyTable table, const RowPlaces& places);

/// The reverse, for the tables of `places`. It throws `InputError` for an index outside them, and counts the rows
/// of `table` from `first_row` there.
[[nodiscard]] AnyTable with_local_indices(AnyTable table, const RowPlaces& places, std::size_t first_row = 0);

} // namespace driftlane::io
