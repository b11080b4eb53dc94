#pragma once

// HDF5 files: a group for each table, and a dataset for each column. Every failure is a `FileError`.

#include "io/format.hpp"

namespace driftlane::io {

/// Whether a file starts as HDF5 files do, be it whole or not.
[[nodiscard]] bool has_hdf5_signature(const Path& path);

/// At exit HDF5 would close again a file that failed to close on a full disk, and crash. A program that closes its own
/// files calls this before it uses HDF5.
void skip_hdf5_clean_up_at_exit();

/// It also takes a table that is one dataset of records, and both layouts of pandas' `to_hdf`.
[[nodiscard]] std::shared_ptr<Source> open_hdf5(const Path& path);
[[nodiscard]] std::unique_ptr<Sink> create_hdf5(const Path& path);

} // namespace driftlane::io
