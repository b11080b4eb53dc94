#include "app/commands.hpp"

#include <driftlane/device.hpp>

#include <CLI/CLI.hpp>

#include <memory>

namespace driftlane::app {
namespace {

/// Adds a command, and returns the options that it will be run with.
template <class Options> Options& bind(CLI::App& command, void (*run)(const Options&)) {
  const auto options = std::make_shared<Options>();
  command.callback([options, run] { run(*options); });
  return *options;
}

/// Through a string, since CLI11 would split a path at its spaces or take it for a list.
template <class Target>
CLI::Option* add_text(CLI::App& command, const std::string& name, Target& target, const std::string& placeholder,
                      const std::string& meaning) {
  const std::function<void(const std::string&)> store = [&target](const std::string& text) { target = text; };
  return command.add_option_function(name, store, meaning)->type_name(placeholder);
}

void add_settings(CLI::App& command, SettingOptions& options) {
  add_text(command, "--config", options.config, "FILE.toml", "Settings, as 'driftlane settings' prints them");
  command.add_option("--set", options.assignments, "One setting; overrides --config")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_device(CLI::App& command, DeviceOptions& options) {
  add_text(command, "--device", options.name, "NAME", "cpu (the default), or a name from 'driftlane devices'");
  command.add_option("--threads", options.threads, "By default, one per core")->check(CLI::Range(1, 1024));
}

void add_reco(CLI::App& tool) {
  CLI::App& command = *tool.add_subcommand("reco", "Reconstruct TPC or pixel data");
  RecoOptions& options = bind(command, reco);
  command
      .add_option_function<std::vector<std::string>>(
          "INPUT", [&options](const auto& names) { options.inputs.assign(names.begin(), names.end()); },
          "The TPC page files of one frame, an HDF5 file, or a folder of pixel files")
      ->type_name("")
      ->required();
  add_text(command, "-o,--output", options.output, "OUT.h5", "The tables made")->required();
  add_text(command, "--from", options.from, "TABLE", "Where to start; by default, at the input's latest table")
      ->check(CLI::IsMember({"digits", "clusters", "tracks"}));
  add_text(command, "--until", options.until, "STAGE", "Where to stop; by default, at v0s or hits")
      ->check(CLI::IsMember({"digits", "clusters", "tracks", "v0s", "cascades", "digis", "hits"}));
  add_text(command, "--collisions", options.collisions, "FILE.h5", "Take the collisions from here, not from the input");
  add_text(command, "--conditions", options.conditions, "FILE.h5", "Take the field and drift velocity from here");
  add_settings(command, options.settings);
  add_device(command, options.device);
  command.add_option("--repeat", options.repeat, "Run each stage this often, and report its best time")
      ->check(CLI::Range(1, 1000000));
  add_text(command, "--timing", options.timing, "FILE.json", "Write each stage's time in seconds");
}

} // namespace

void run_command_line(int argc, const char* const* argv) {
  CLI::App tool("Reconstruction for the ALICE TPC and the CMS pixel detector.", "driftlane");
  tool.set_version_flag("--version", "driftlane " + std::string(version()));
  tool.require_subcommand(0, 1);

  add_reco(tool);
  CLI::App& settings = *tool.add_subcommand("settings", "Print every setting as commented TOML");
  add_settings(settings, bind(settings, print_settings));

  try {
    tool.parse(argc, argv);
  } catch (const CLI::Success& request) {
    tool.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see --help");
  }
  // Checked here, so that a misspelt command is reported as such rather than as a missing one.
  if (tool.get_subcommands().empty()) throw UsageError("no command was given; try 'driftlane demo', or see --help");
}

} // namespace driftlane::app
