#pragma once

#include <hdf5.h>

#include <string>

namespace driftlane::io {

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

} // namespace driftlane::io
