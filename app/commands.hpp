#pragma once

// The tool's commands, apart from how they are spelt on the command line.

#include "io/files.hpp"

#include <cstdint>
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

inline constexpr const char* realistic_preset = "realistic";

struct SettingOptions {
  std::optional<std::string> preset; ///< One of `cut_set_names`, or `realistic_preset`.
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
  std::optional<std::uint32_t> frame;
  bool lists_frames = false;
  std::optional<Path> collisions;
  std::optional<Path> conditions;
  std::optional<std::string> detector;
  SettingOptions settings;
  DeviceOptions device;
  int repeat = 1;
  std::optional<Path> timing;
};

struct EncodeOptions {
  Path input;
  Path output;
  std::optional<int> version;
  SettingOptions settings;
};

struct SimulateOptions {
  Path output;
  SettingOptions settings;
};

struct DemoOptions {
  std::string program; ///< The tool's name as it was typed.
  Path folder = "demo";
  DeviceOptions device;
};

void reco(const RecoOptions& options);
void encode(const EncodeOptions& options);
void simulate_tpc(const SimulateOptions& options);
void simulate_pixels(const SimulateOptions& options);
void demo(const DemoOptions& options);
void print_info(const Path& input);
void print_settings(const SettingOptions& options);
void print_devices();

/// The program's name, then its arguments.
using Words = std::vector<std::string>;

/// Runs the command that the words name.
void run_command_line(const Words& words);

} // namespace driftlane::app
