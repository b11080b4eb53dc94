#pragma once

// The tool's commands, apart from how they are spelt on the command line.

#include "app/extensions.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace driftlane::app {

/// A command line that is wrong in itself; exit status 2.
class UsageError : public Error {
public:
  using Error::Error;
};

inline constexpr const char *realistic_preset = "realistic", *pb_pb_preset = "pb_pb";

struct SettingOptions {
  std::optional<std::string> preset; ///< One of `cut_set_names`, or of those two.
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
  std::vector<std::string> conditions; ///< FILE or FILE@FRAME
  std::optional<std::string> detector;
  AliceOptions alice;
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

struct ConvertOptions {
  Path input;
  Path output;
  std::vector<std::string> tables;
};

struct ReportOptions {
  std::vector<Path> inputs;
  std::optional<Path> output;
};

struct DemoOptions {
  std::string program; ///< The tool's name as it was typed.
  Path folder = "demo";
  DeviceOptions device;
};

void reco(const RecoOptions& options, const Extensions& extensions);
void encode(const EncodeOptions& options, const Extensions& extensions);
void simulate_tpc(const SimulateOptions& options, const Extensions& extensions);
void simulate_pixels(const SimulateOptions& options, const Extensions& extensions);
void demo(const DemoOptions& options, const Extensions& extensions);
void print_info(const Path& input, const Extensions& extensions);
void print_settings(const SettingOptions& options, const Extensions& extensions);
void print_devices();

/// Runs the command that the words name, and tells whether all of it went well.
bool run_command_line(const Words& words, const Extensions& extensions);

/// The same as a whole program: it handles signals, reports errors, and gives the exit status.
[[nodiscard]] int run_program(const Words& words, const Extensions& extensions);

/// The length of a time frame under these options of `reco`, in orbits.
[[nodiscard]] std::uint32_t frame_orbits(const Words& options);

} // namespace driftlane::app
