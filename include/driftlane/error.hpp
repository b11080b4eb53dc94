#pragma once

#include <driftlane/export.hpp>

#include <stdexcept>

namespace driftlane {

/// The base of every error that the library throws. `what()` is one line: what, where, what to do.
class DRIFTLANE_API Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Input that cannot be used at all. Damage inside usable input is returned with the result instead.
class DRIFTLANE_API InputError : public Error {
public:
  using Error::Error;
};

/// A setting that is unknown or out of its range.
class DRIFTLANE_API SettingError : public Error {
public:
  using Error::Error;
};

/// A device that is unknown, unavailable or out of memory.
class DRIFTLANE_API DeviceError : public Error {
public:
  using Error::Error;
};

} // namespace driftlane
