#pragma once

// What reading and writing HDF5 files share.

#include "io/any_table.hpp"
#include "io/files.hpp"

#include <fmt/format.h>
#include <highfive/H5File.hpp>

namespace driftlane::io {

namespace h5 = HighFive;

/// While it lives, HDF5 prints no error stack, and the cause of its first error is kept instead.
class Hdf5ErrorTrap {
public:
  Hdf5ErrorTrap();
  Hdf5ErrorTrap(const Hdf5ErrorTrap&) = delete;
  Hdf5ErrorTrap& operator=(const Hdf5ErrorTrap&) = delete;
  ~Hdf5ErrorTrap();

  /// Empty if there was no error.
  [[nodiscard]] const std::string& cause() const { return cause_; }

private:
  H5E_auto2_t previous_handler_ = nullptr;
  void* previous_data_ = nullptr;
  mutable std::string cause_; ///< HDF5 writes it.
};

/// Runs `action`, and reports HDF5's errors as "FILE: failure: cause".
template <class Action> void guarded(const Path& path, std::string_view failure, Action action) {
  const Hdf5ErrorTrap trap;
  try {
    action();
  } catch (const h5::Exception& error) {
    throw FileError(path, fmt::format("{}: {}", failure, trap.cause().empty() ? error.what() : trap.cause()));
  }
}

/// Takes over a type that HDF5's C interface has made.
struct OwnedType : h5::DataType { // NOLINT(bugprone-exception-escape): HighFive's own assignment throws.
  explicit OwnedType(hid_t id) { _hid = id; }
};

/// Of one of a row's numbers in memory.
[[nodiscard]] hid_t native_type(const RowType& type);

[[nodiscard]] h5::Selection select_rows(const h5::DataSet& dataset, RowRange rows);

[[nodiscard]] h5::FileAccessProps without_locks();

} // namespace driftlane::io
