#pragma once

// The tool's commands, apart from how they are spelt on the command line.

#include "io/files.hpp"

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace driftlane::app {

using io::Path;

/// A command line that is wrong in itself; exit status 2.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct SettingOptions {
  std::optional<Path> config;
  std::vector<std::string> assignments; ///< KEY=VALUE
};

struct DeviceOptions {
  std::string name = "cpu";
  std::optional<int> threads;
};

struct RecoOptions {
  std::vector<Path> inputs;
  Path output;
  std::optional<std::string> from;
  std::optional<std::string> until;
  std::optional<Path> collisions;
  std::optional<Path> conditions;
  SettingOptions settings;
  DeviceOptions device;
  int repeat = 1;
  std::optional<Path> timing;
};

void reco(const RecoOptions& options);
void print_settings(const SettingOptions& options);

/// Parses the arguments and runs the command that they name.
void run_command_line(int argc, const char* const* argv);

} // namespace driftlane::app
