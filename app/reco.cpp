#include "app/reco.hpp"

#include "io/pixel_folder.hpp"

#include <fmt/ranges.h>
#include <tbb/global_control.h>
#include <tbb/info.h>

#include <set>
#include <sstream>

namespace driftlane::app {
namespace {

InputKind kind_of_all(const std::vector<Path>& inputs) {
  const InputKind kind = kind_of(inputs.front());
  if (inputs.size() == 1) return kind;
  std::set<Path> seen;
  for (const Path& input : inputs) {
    const InputKind its_kind = kind_of(input);
    if (its_kind == InputKind::tables || its_kind == InputKind::pixel_folder) {
      throw UsageError(input.string() + " must be the only input; only files of TPC pages can be given together");
    }
    if (its_kind != kind) throw UsageError(input.string() + ": page files and time-frame files cannot be mixed");
    if (!seen.insert(canonical(input)).second) throw UsageError(input.string() + " is given twice");
  }
  return kind;
}

void check_outputs(const RecoOptions& options, InputKind kind) {
  if (options.output.empty()) throw UsageError("--output is required; see --help");
  if (options.output.extension() == ".root" || options.output.extension() == ".parquet")
    throw UsageError("reco writes HDF5; the Python package's 'driftlane convert' turns that into ROOT or Parquet");
  std::vector<Path> inputs = kind == InputKind::pixel_folder ? io::pixel_files(options.inputs.front()) : options.inputs;
  for (const auto& other : {options.collisions, options.conditions, options.settings.config}) {
    if (other) inputs.push_back(*other);
  }
  io::check_not_an_input(options.output, inputs);
  if (!options.timing) return;
  io::check_not_an_input(*options.timing, inputs);
  const auto resolved = [](const Path& path) { return weakly_canonical(absolute(path)); };
  if (resolved(*options.timing) == resolved(options.output)) throw UsageError("--timing and -o name the same file");
}

/// `names` has commas between them.
std::vector<Device> open_devices(const std::string& names) {
  std::vector<Device> devices;
  std::istringstream list(names + ",");
  for (std::string name; std::getline(list, name, ',');) devices.push_back(Device::named(name));
  return devices;
}

void run_chain(Run& run, InputKind kind) {
  switch (kind) {
  case InputKind::pages:
  case InputKind::time_frames: reco_pages(run); break;
  case InputKind::pixel_folder: reco_pixel_folder(run); break;
  case InputKind::tables:
    const io::TableReader input(run.options.inputs.front());
    (holds_pixels(input) ? reco_pixel_tables : reco_tpc_tables)(run, input);
  }
}

void list_frames_of(const RecoOptions& options, InputKind kind) {
  if (kind == InputKind::tables) {
    const io::TableReader input(options.inputs.front());
    if (!holds_pixels(input)) list_frames(options, &input);
  } else if (kind != InputKind::pixel_folder) {
    list_frames(options, nullptr);
  }
}

} // namespace

const Device& Run::only_device() const {
  if (devices.size() > 1)
    throw UsageError("several devices share TPC time frames or pixel events, and this input has none; name one");
  return devices.front();
}

std::vector<Device> Run::worker_devices() const {
  std::vector<Device> workers = devices;
  std::ranges::copy_if(devices, std::back_inserter(workers), is_offload);
  return workers;
}

void Run::print_heading(std::string_view conditions) const {
  std::vector<std::string_view> names(devices.size());
  std::ranges::transform(devices, names.begin(), &Device::name);
  fmt::print("{} on {}; {}\n", fmt::join(names, ", "), counted(n_threads, "thread"), conditions);
}

void Run::print_stages() const {
  for (const StageTotal& stage : timings) print_stage(stage.table, stage.rows, stage.seconds);
}

StageTotal& Run::total_of(std::string_view stage) {
  const auto found = std::ranges::find(timings, stage, &StageTotal::table);
  return found != timings.end() ? *found : timings.emplace_back(StageTotal{stage});
}

std::string Run::activity(std::string_view stage, std::optional<std::uint32_t> frame, int pass) const {
  std::string text = fmt::format("making {}", stage);
  if (frame) text += fmt::format(" of frame {}", *frame);
  if (options.repeat > 1) text += fmt::format(", pass {} of {}", pass, options.repeat);
  return text;
}

void reco(const RecoOptions& options) {
  const InputKind kind = kind_of_all(options.inputs);
  if (options.from && kind != InputKind::tables) throw UsageError("--from names a table, so it needs an HDF5 input");
  if (options.lists_frames) {
    blaming(options.inputs, [&] { list_frames_of(options, kind); });
    return;
  }
  check_outputs(options, kind);

  const int threads = options.device.threads.value_or(tbb::info::default_concurrency());
  // An arena alone gets no more threads than there are cores.
  const tbb::global_control allowance(tbb::global_control::max_allowed_parallelism, threads);
  Run run{options, open_devices(options.device.name), threads, io::TableWriter(options.output)};
  std::optional<io::PendingFile> timing_file;
  if (options.timing) timing_file.emplace(*options.timing);

  blaming(options.inputs, [&] { run_chain(run, kind); });

  if (timing_file) write_timings(*timing_file, run.timings);
  run.output.commit();
  if (timing_file) timing_file->commit();
  fmt::print("wrote {}\n", options.output.string());
}

} // namespace driftlane::app
