#include "app/commands.hpp"

#include <driftlane/device.hpp>
#include <driftlane/v0.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <array>
#include <memory>

namespace driftlane::app {
namespace {

/// Adds a command, and returns the options that it will be run with.
template <class Options> Options& bind(CLI::App& command, void (*run)(const Options&)) {
  const auto options = std::make_shared<Options>();
  command.callback([options, run] { run(*options); });
  return *options;
}

/// An option for anything that a string can be assigned to: a path, or an optional one.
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

void add_preset(CLI::App& command, SettingOptions& options) {
  add_text(command, "--preset", options.preset, "CUTS", "A set of cuts for V0s and cascades; --config overrides it")
      ->check(CLI::IsMember(std::vector<std::string>(cut_set_names.begin(), cut_set_names.end())));
}

void add_device(CLI::App& command, DeviceOptions& options, const std::string& more = "") {
  add_text(command, "--device", options.name, "NAME", "cpu (the default), or a name from 'driftlane devices'" + more);
  command.add_option("--threads", options.threads, "By default, one per core")
      ->check(CLI::Range(1, 1024).description(""));
}

void add_reco(CLI::App& tool) {
  CLI::App& command = *tool.add_subcommand("reco", "Reconstruct TPC or pixel data");
  RecoOptions& options = bind(command, reco);
  command
      .add_option_function<std::vector<std::string>>(
          "INPUT", [&options](const auto& names) { options.inputs.assign(names.begin(), names.end()); },
          "TPC page files or time-frame files, an HDF5 file, or a folder of pixel files")
      ->type_name("")
      ->required();
  CLI::Option* const output = add_text(command, "-o,--output", options.output, "OUT.h5", "The tables made");
  add_text(command, "--from", options.from, "TABLE", "Where to start; by default, at the input's latest table")
      ->check(CLI::IsMember({"digits", "clusters", "points", "tracks", "v0s", "input_digis", "digis"}));
  add_text(command, "--until", options.until, "STAGE", "Where to stop; by default, at v0s or hits")
      ->check(CLI::IsMember({"digits", "clusters", "tracks", "v0s", "cascades", "digis", "hits"}));
  command.add_option("--frame", options.frame, "Only this time frame of TPC data")->type_name("N");
  command.add_flag("--list-frames", options.lists_frames, "Only print the number of each time frame")->excludes(output);
  add_text(command, "--collisions", options.collisions, "FILE.h5",
           "Take the collisions from here; by default from the input, or else from the tracks");
  add_text(command, "--conditions", options.conditions, "FILE.h5",
           "Take the field, drift velocity, detector, pad gains and maps, or the pixel tables, from here");
  add_text(command, "--detector", options.detector, "NAME", "The TPC, in place of the one that the files state")
      ->check(CLI::IsMember({"alice_run1", "alice_run2", "alice_run3"}));
  add_preset(command, options.settings);
  add_settings(command, options.settings);
  add_device(command, options.device, "; several, with commas, share the time frames or events");
  command.add_option("--repeat", options.repeat, "Run each stage this often, and report its best time")
      ->check(CLI::Range(1, 1000000).description(""));
  add_text(command, "--timing", options.timing, "FILE.json", "Write each stage's time in seconds");
}

void add_encode(CLI::App& tool) {
  CLI::App& command = *tool.add_subcommand("encode", "Turn TPC digits into raw pages");
  EncodeOptions& options = bind(command, encode);
  add_text(command, "DIGITS.h5", options.input, "", "A file with the table digits")->required();
  add_text(command, "-o,--output", options.output, "OUT.raw", "The pages")->required();
  command.add_option("--zs", options.version, "The ZS version; overrides encode.version")->check(CLI::Range(1, 4));
  add_settings(command, options.settings);
}

void add_simulate(CLI::App& tool) {
  CLI::App& command = *tool.add_subcommand("simulate", "Simulate a detector's data, with the truth");
  command.require_subcommand(1);

  CLI::App& tpc = *command.add_subcommand("tpc", "One time frame of digits; see the settings sim_tpc and tpc");
  SimulateOptions& tpc_options = bind(tpc, simulate_tpc);
  add_text(tpc, "-o,--output", tpc_options.output, "OUT.h5", "The digits, collisions and truth")->required();
  add_text(tpc, "--preset", tpc_options.settings.preset, "NAME",
           "With the flaws of recorded data; --config overrides it")
      ->check(CLI::IsMember({realistic_preset}));
  add_settings(tpc, tpc_options.settings);

  CLI::App& pixel = *command.add_subcommand("pixel", "Raw pixel events; see the settings sim_pixel");
  SimulateOptions& pixel_options = bind(pixel, simulate_pixels);
  add_text(pixel, "-o,--output", pixel_options.output, "FOLDER", "The events, conditions and truth")->required();
  add_settings(pixel, pixel_options.settings);
}

void add_demo(CLI::App& tool, const std::string& program) {
  CLI::App& command = *tool.add_subcommand("demo", "Simulate and reconstruct both detectors; needs no data");
  DemoOptions& options = bind(command, demo);
  options.program = program;
  add_text(command, "-o,--output", options.folder, "FOLDER", "Where to leave the files; by default, demo");
  add_device(command, options.device);
}

void add_queries(CLI::App& tool) {
  CLI::App& info = *tool.add_subcommand("info", "Say what a file holds");
  add_text(info, "FILE", bind(info, print_info), "",
           "TPC pages or time frames, an HDF5 file, or a folder of pixel files")
      ->required();

  CLI::App& settings = *tool.add_subcommand("settings", "Print every setting as commented TOML");
  SettingOptions& options = bind(settings, print_settings);
  add_preset(settings, options);
  add_settings(settings, options);

  tool.add_subcommand("devices", "List the back ends and offload devices")->callback(print_devices);
}

} // namespace

void run_command_line(const Words& words) {
  CLI::App tool("Reconstruction for the ALICE TPC and the CMS pixel detector.", "driftlane");
  tool.set_version_flag("--version", "driftlane " + std::string(version()));
  tool.require_subcommand(1);
  add_reco(tool);
  add_encode(tool);
  add_simulate(tool);
  add_demo(tool, words.front());
  add_queries(tool);

  const auto is_named = [&](const CLI::App* command) { return command->check_name(words[1]); };
  constexpr std::array python_commands{"v0s", "convert", "report", "map"};
  if (words.size() > 1 && std::ranges::count(python_commands, words[1]) > 0)
    throw UsageError(words[1] + " is a command of the Python package; try 'python -m driftlane " + words[1] + "'");
  if (words.size() < 2 || (!words[1].starts_with('-') && tool.get_subcommands(is_named).empty())) {
    const std::string mistake = words.size() < 2 ? "no command was given" : words[1] + " is not a command";
    throw UsageError(mistake + "; try 'driftlane demo', or see --help");
  }

  try {
    tool.parse(Words(words.rbegin(), words.rend() - 1)); // CLI11 takes the arguments from the back.
  } catch (const CLI::Success& request) {
    tool.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see --help");
  }
}

} // namespace driftlane::app
