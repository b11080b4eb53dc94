#include "app/input.hpp"
#include "app/output.hpp"
#include "app/report.hpp"
#include "app/signals.hpp"
#include "app/steps.hpp"
#include "io/hdf5.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace driftlane::app {
namespace {

/// Gives a command its action, and returns the options that it will be run with.
template <class Options>
Options& bind(CLI::App& command, const Extensions& extensions, void (*run)(const Options&, const Extensions&)) {
  const auto options = std::make_shared<Options>();
  command.callback([options, run, &extensions] { run(*options, extensions); });
  return *options;
}

CLI::Validator one_of(const std::vector<std::string>& names) { return CLI::IsMember(names, CLI::ignore_case); }

void add_paths(CLI::App& command, const std::string& name, std::vector<Path>& paths, const std::string& meaning) {
  const std::function<void(const Words&)> store = [&paths](const Words& names) {
    paths.assign(names.begin(), names.end());
  };
  command.add_option_function(name, store, meaning)->type_name("")->required();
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
      ->transform(one_of({cut_set_names.begin(), cut_set_names.end()}));
}

void add_device(CLI::App& command, DeviceOptions& options, const std::string& more = "") {
  add_text(command, "--device", options.name, "NAME", "cpu (the default), or a name from 'driftlane devices'" + more);
  command.add_option("--threads", options.threads, "By default, one per core")
      ->check(CLI::Range(1, 1024).description(""));
}

void add_reco(CLI::App& tool, const std::string& name, const std::string& summary, const Extensions& extensions) {
  CLI::App& command = *tool.add_subcommand(name, summary);
  RecoOptions& options = bind(command, extensions, reco);
  add_paths(command, "INPUT", options.inputs,
            "TPC page files or time-frame files, a file of tables, an AO2D or ESD, or a folder of pixel files");
  CLI::Option* const output = add_text(command, "-o,--output", options.output, "OUT", "A .h5, .root or .parquet file");
  add_text(command, "--from", options.from, "TABLE", "Where to start; by default, at the latest table that still holds")
      ->transform(one_of(input_names()));
  add_text(command, "--until", options.until, "TABLE", "Where to stop; by default, at v0s or hits")
      ->transform(one_of(result_names()));
  command.add_option("--frame", options.frame, "Only this time frame of TPC data")->type_name("N");
  command.add_flag("--list-frames", options.lists_frames, "Only print the number of each time frame")->excludes(output);
  add_text(command, "--collisions", options.collisions, "FILE",
           "Take the collisions from here; by default from the input, or else from the tracks");
  command
      .add_option("--conditions", options.conditions,
                  "Take the field, drift, detector, pad gains and maps, or the pixel conditions, from here: a file of "
                  "tables, or one of ALICE's calibration objects. Later ones win; with @N, from time frame N on")
      ->type_name("FILE[@N]")
      ->allow_extra_args(false);
  add_text(command, "--detector", options.detector, "NAME", "The TPC, in place of the one that the files state")
      ->transform(one_of({"alice_run1", "alice_run2", "alice_run3"}));
  command.add_option("--keep", options.alice.keep, "A column of an AO2D's or ESD's tracks or events to carry along")
      ->type_name("[NAME=]BRANCH")
      ->allow_extra_args(false);
  add_text(command, "--directory", options.alice.directory, "DF_N", "Only this directory of an AO2D");
  command.add_flag("--stored", options.alice.with_stored,
                   "Refit the V0s and cascades that an AO2D lists, with no search");
  add_preset(command, options.settings);
  add_settings(command, options.settings);
  const std::function<void(const std::string&)> set_field = [&options](const std::string& value) {
    options.settings.assignments.push_back("tpc.bz_tesla=" + value);
  };
  command
      .add_option_function("--bz-tesla", set_field,
                           "The field along +z; short for --set tpc.bz_tesla=T, or pixel.bz_tesla")
      ->type_name("T");
  add_device(command, options.device, "; several, with commas, share the time frames or events");
  command.add_option("--repeat", options.repeat, "Run each stage this often, and report its best time")
      ->check(CLI::Range(1, 1000000).description(""));
  add_text(command, "--timing", options.timing, "FILE.json", "Write each stage's time in seconds");
}

void convert(const ConvertOptions& options, const Extensions& extensions) {
  io::check_ending(options.output);
  const io::TableReader input = open_tables(options.input, extensions);
  io::TableWriter output = create_tables(options.output, input.files(), extensions);
  io::blaming(options.input, [&] { io::convert(input, output, options.tables); });
  output.commit();
  for (const std::string& column : input.left_out(options.tables))
    warn(fmt::format("{}: left out {}, which does not hold numbers", options.input.string(), column));
  fmt::print("wrote {}\n", options.output.string());
}

void add_convert(CLI::App& tool, const Extensions& extensions) {
  CLI::App& command = *tool.add_subcommand("convert", "Copy tables between HDF5, ROOT and Parquet");
  ConvertOptions& options = bind(command, extensions, convert);
  add_text(command, "INPUT", options.input, "", "A .h5, .root or .parquet file")->required();
  add_text(command, "-o,--output", options.output, "OUT", "Its ending names the format")->required();
  command.add_option("--tables", options.tables, "By default, all")
      ->type_name("TABLE[/COLUMN],...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void write_lists(const ListOptions& options, const Extensions& extensions) {
  extensions.write_lists(options);
  fmt::print("wrote {}\n", options.output.string());
}

void add_lists(CLI::App& tool, const Extensions& extensions) {
  CLI::App& command = *tool.add_subcommand("lists", "Copy an AO2D with our V0s and cascades in it, for O2Physics");
  ListOptions& options = bind(command, extensions, write_lists);
  add_text(command, "RESULT", options.result, "", "What 'driftlane v0s' made of the AO2D")->required();
  add_text(command, "AO2D", options.ao2d, "", "That AO2D")->required();
  add_text(command, "-o,--output", options.output, "OUT.root", "A file that is not there yet")->required();
}

void report(const ReportOptions& options, const Extensions& extensions) {
  const Path output = options.output.value_or(Path(options.inputs.front()).replace_extension(".html"));
  check_output(output, options.inputs, "<!doctype html>");
  extensions.report(options.inputs, output);
  fmt::print("wrote {}\n", output.string());
}

void add_report(CLI::App& tool, const Extensions& extensions) {
  CLI::App& command = *tool.add_subcommand("report", "Draw a result as one HTML page");
  ReportOptions& options = bind(command, extensions, report);
  add_paths(command, "FILE", options.inputs, "A result; then others, for the tables that it lacks");
  add_text(command, "-o,--output", options.output, "OUT.html", "By default, the first file's name with .html");
}

/// Its settings go on to `reco`, as do the words that `options` has already.
CLI::App& add_map(CLI::App& tool, MapOptions& options) {
  CLI::App& command = *tool.add_subcommand("map", "Reconstruct many inputs, here or on a Dask cluster");
  command.footer("Other options for 'reco' come last, after --.");
  command.add_option("INPUT", options.inputs, "As for reco. Page files that share time frames go together")
      ->type_name("")
      ->required();
  add_text(command, "-o,--output", options.folder, "FOLDER", "For the outputs")->required();
  command.add_flag("--split", options.splits, "An output for each time frame or AO2D directory");
  add_text(command, "--format", options.format, "ENDING", "By default, h5")
      ->transform(one_of({"h5", "root", "parquet"}));
  for (const std::string name : {"--preset", "--config", "--set"}) {
    const std::function<void(const Words&)> pass_on = [&options, name](const Words& values) {
      for (const std::string& value : values) options.for_reco.insert(options.for_reco.end(), {name, value});
    };
    command.add_option_function(name, pass_on, "As for reco")->type_name("VALUE")->allow_extra_args(false);
  }
  add_text(command, "--device", options.device, "NAME", "By default, offload on workers with the resource GPU");
  CLI::Option* const scheduler =
      add_text(command, "--scheduler", options.scheduler, "ADDRESS", "Of a running Dask cluster");
  command.add_option("--jobs", options.jobs, "Jobs at once on this machine; by default, one per core")
      ->check(CLI::Range(1, 1024).description(""))
      ->excludes(scheduler);
  return command;
}

void add_encode(CLI::App& tool, const Extensions& extensions) {
  CLI::App& command = *tool.add_subcommand("encode", "Turn TPC digits into raw pages");
  EncodeOptions& options = bind(command, extensions, encode);
  add_text(command, "DIGITS", options.input, "", "A file with the table digits")->required();
  add_text(command, "-o,--output", options.output, "OUT.raw", "The pages")->required();
  command.add_option("--zs", options.version, "The ZS version; overrides encode.version")->check(CLI::Range(1, 4));
  add_settings(command, options.settings);
}

void add_simulate(CLI::App& tool, const Extensions& extensions) {
  CLI::App& command = *tool.add_subcommand("simulate", "Simulate a detector's data, with the truth");
  command.require_subcommand(1);

  CLI::App& tpc = *command.add_subcommand("tpc", "Time frames of digits; see the settings sim_tpc and tpc");
  SimulateOptions& tpc_options = bind(tpc, extensions, simulate_tpc);
  add_text(tpc, "-o,--output", tpc_options.output, "OUT", "The digits, collisions and truth")->required();
  add_text(tpc, "--preset", tpc_options.settings.preset, "NAME",
           "With the flaws of recorded data, or Pb-Pb at 50 kHz; --config overrides it")
      ->transform(one_of({realistic_preset, pb_pb_preset}));
  add_settings(tpc, tpc_options.settings);

  CLI::App& pixel = *command.add_subcommand("pixel", "Raw pixel events; see the settings sim_pixel");
  SimulateOptions& pixel_options = bind(pixel, extensions, simulate_pixels);
  add_text(pixel, "-o,--output", pixel_options.output, "FOLDER", "The events, conditions and truth")->required();
  add_settings(pixel, pixel_options.settings);
}

void add_demo(CLI::App& tool, const std::string& program, const Extensions& extensions) {
  CLI::App& command = *tool.add_subcommand("demo", "Simulate and reconstruct both detectors; needs no data");
  DemoOptions& options = bind(command, extensions, demo);
  options.program = program;
  add_text(command, "-o,--output", options.folder, "FOLDER", "Where to leave the files; by default, demo");
  add_device(command, options.device);
}

void add_queries(CLI::App& tool, const Extensions& extensions) {
  CLI::App& info = *tool.add_subcommand("info", "Say what a file holds");
  add_text(info, "FILE", bind(info, extensions, print_info), "",
           "TPC pages or time frames, a file of tables, or a folder of pixel files")
      ->required();

  CLI::App& settings = *tool.add_subcommand("settings", "Print every setting as commented TOML");
  SettingOptions& options = bind(settings, extensions, print_settings);
  add_preset(settings, options);
  add_settings(settings, options);

  tool.add_subcommand("devices", "List the back ends and offload devices")->callback(print_devices);
}

void parse(CLI::App& parser, const Words& arguments) {
  try {
    parser.parse(Words(arguments.rbegin(), arguments.rend())); // CLI11 takes them from the back.
  } catch (const CLI::Success&) {
    throw;
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + "; see --help");
  }
}

} // namespace

bool run_command_line(const Words& words, const Extensions& extensions) {
  CLI::App tool("Reconstruction for the ALICE TPC and the CMS pixel detector.", "driftlane");
  tool.set_version_flag("--version", "driftlane " + std::string(version()));
  tool.require_subcommand(1);
  add_reco(tool, "reco", "Reconstruct TPC or pixel data, or find the decays among tracks", extensions);
  add_reco(tool, "v0s", "The same as reco, as for an AO2D or ESD file", extensions);
  MapOptions map_options;
  const CLI::App& map = add_map(tool, map_options);
  add_convert(tool, extensions);
  add_lists(tool, extensions);
  add_report(tool, extensions);
  add_encode(tool, extensions);
  add_simulate(tool, extensions);
  add_demo(tool, words.front(), extensions);
  add_queries(tool, extensions);

  const auto is_named = [&](const CLI::App* command) { return command->check_name(words[1]); };
  if (words.size() < 2 || (!words[1].starts_with('-') && tool.get_subcommands(is_named).empty())) {
    const std::string mistake = words.size() < 2 ? "no command was given" : words[1] + " is not a command";
    throw UsageError(mistake + "; try 'driftlane demo', or see --help");
  }
  const auto end = is_named(&map) ? std::ranges::find(words, "--") : words.end();
  if (end != words.end()) map_options.for_reco.assign(end + 1, words.end());
  try {
    parse(tool, {words.begin() + 1, end});
  } catch (const CLI::Success& request) {
    return tool.exit(request) == 0;
  }
  return !map.parsed() || extensions.map(map_options);
}

int run_program(const Words& words, const Extensions& extensions) {
  io::skip_hdf5_clean_up_at_exit();
  handle_signals();
  try {
    const bool is_well = run_command_line(words, extensions);
    if (std::fflush(stdout) != 0) throw Error("the standard output cannot be written");
    return is_well ? 0 : 1;
  } catch (const UsageError& error) {
    warn(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    warn("out of memory");
  } catch (const Error& error) {
    warn(error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    warn(error.what());
  }
  return 1;
}

std::uint32_t frame_orbits(const Words& options) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  SettingOptions settings;
  add_settings(parser, settings);
  parse(parser, options);
  Configuration configuration;
  configuration.apply(settings);
  return configuration.get<tpc::ClusterSettings>().orbits;
}

} // namespace driftlane::app
