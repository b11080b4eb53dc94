#include "app/damage.hpp"
#include "app/drift_check.hpp"
#include "app/output.hpp"
#include "app/pipeline.hpp"
#include "app/worker.hpp"

#include <fmt/ranges.h>
#include <tbb/global_control.h>
#include <tbb/info.h>

#include <sstream>

namespace driftlane::app {
namespace {

bool is_offload(const Device& device) { return device.name().starts_with("offload"); }

/// `names` has commas between them.
std::vector<Device> open_devices(const std::string& names) {
  std::vector<Device> devices;
  std::istringstream list(names + ",");
  for (std::string name; std::getline(list, name, ',');) devices.push_back(Device::named(name));
  return devices;
}

bool needs_field(const Plan& plan) { return std::ranges::any_of(plan.steps, &Step::needs_field); }

bool is_triggered(const Input& input, const Plan& plan) {
  const io::TableReader* const tracks = plan.takes(Tracks::name) ? input.home_of(Tracks::name) : nullptr;
  return plan.takes(tpc::Points::name) ||
         (tracks != nullptr && tracks->has_column(Tracks::name, "event") && tracks->table_rows(Tracks::name) > 0);
}

/// The stages would refuse them too, but only after the work, and in another file's name.
void check_collisions(const io::TableReader& file, std::string_view needed) {
  const io::RowRange rows = file.rows_of(Collisions::name, std::nullopt);
  for (const std::string_view column : std::array<std::string_view, 4>{"x", "y", "z", needed}) {
    const auto values = file.read<double>(Collisions::name, column, rows);
    const auto* const bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
    if (bad != values.end())
      throw io::FileError(file.path(),
                          fmt::format("collisions row {} has a value that is not finite", bad - values.begin()));
  }
}

/// Refuses before any work what a step would refuse.
void check_conditions(const Input& input, const Plan& plan, const RunConditions& conditions) {
  if (plan.runs(pixel::TrackerSettings::section) && !is_stated(conditions.pixel_conditions.bz_tesla)) {
    throw io::FileError(
        input.name(), "states no field, which pixel tracks need. Give it with its sign along +z, as in --bz-tesla 3.8");
  }
  if (input.is_of_pixels) return;
  const auto& stated = conditions.configuration.get<tpc::Conditions>();
  if (plan.takes(tpc::Points::name) && !stated.detector) {
    throw io::FileError(input.name(),
                        "has points, but states no detector. Give it the attributes row_radii_cm, row_shape, "
                        "sectors_per_side and drift_length_cm, or use --conditions or --detector");
  }
  if (needs_field(plan)) conditions.require_field(input);
  if (plan.steps.back()->takes_tpc_conditions || plan.takes(raw_pages)) tpc::check_conditions(stated);
  if (!plan.takes(Collisions::name)) return;
  const std::string_view for_assigned = is_stated(stated.bz_tesla) ? "z" : "bz_tesla";
  const std::string_view for_tpc = is_triggered(input, plan) ? "event" : "time";
  check_collisions(*input.home_of(Collisions::name), needs_field(plan) ? for_tpc : for_assigned);
}

/// The settings of the stages that made the output's tables, in this run or before it.
std::string settings_record(const Plan& plan, const RunConditions& conditions) {
  std::vector<std::string_view> own, inherited = plan.recorded_sections;
  if (needs_field(plan)) own.push_back(tpc::Conditions::section);
  if (needs_field(plan) && conditions.configuration.get<tpc::Conditions>().detector)
    own.push_back(tpc::Detector::section);
  if (plan.takes(raw_pages)) own.insert(own.end(), {PageSettings::section, tpc::ClusterSettings::section});
  for (const Step* const step : plan.steps) own.push_back(step->section);
  inherited.insert(inherited.end(), {PageSettings::section, sim::TpcSettings::section});
  const std::string text = conditions.record.toml(inherited, true) + conditions.configuration.toml(own);
  own.insert(own.end(), inherited.begin(), inherited.end());
  return Configuration::from_record(text).toml(own, true); // In one order, whichever run made what.
}

void begin_output(const Input& input, const Plan& plan, const RunConditions& conditions, const Parts& parts,
                  const Stream& stream, io::TableWriter& output) {
  const std::string_view last = plan.steps.back()->result.name;
  output.set_main_table(last == Cascades::name ? V0s::name : last);
  output.set_attribute("settings", settings_record(plan, conditions));
  if (last == tpc::Digits::name) output.set_attribute(digits_are_decoded, std::int64_t{1});
  if (parts.n_events) output.set_attribute(n_events_attribute, static_cast<std::int64_t>(*parts.n_events));
  if (!parts.bring_kept_tables || conditions.configuration.get<tpc::Conditions>().detector)
    conditions.to_store(needs_field(plan)).write(output);
  if (!parts.bring_kept_tables) copy_tables(input, parts, stream.unchanged_tables(), output);
}

/// The compressed format has no room for labels, nor for a user's own columns.
void warn_of_unstored(const Input& input) {
  std::vector<std::string> names;
  if (const io::TableReader* const home = input.home_of(tpc::Clusters::name)) {
    for (const std::string& column : home->columns(tpc::Clusters::name)) {
      if (column != io::frame_column && io::find_declared(tpc::Clusters::name, column) == nullptr)
        names.push_back(io::column_path(tpc::Clusters::name, column));
    }
  }
  for (const std::string_view table : {tpc::DigitLabels::name, tpc::ClusterLabels::name}) {
    if (input.home_of(table) != nullptr) names.emplace_back(table);
  }
  if (!names.empty())
    warn(fmt::format("{}: the compressed file will not hold its {}", input.name(), fmt::join(names, ", ")));
}

/// Even an empty frame has some compressed bytes.
void warn_of_lost_frames(const Input& input) {
  const io::TableReader& file = *input.home_of(tpc::Compressed::name);
  if (!file.has<io::TimeFrames>()) return;
  for (const auto& [frame, rows] : file.frames(io::TimeFrames::name)) {
    if (rows.size > 0 && input.options.frame.value_or(frame) == frame &&
        file.rows_of(tpc::Compressed::name, frame).size == 0)
      warn(fmt::format("{}: has no compressed clusters of frame {}", input.name(), frame));
  }
}

void print_heading(const Input& input, const Plan& plan, const RunConditions& conditions, const Parts& parts,
                   const std::vector<Device>& devices, int n_threads) {
  std::vector<std::string> names(devices.size()), facts;
  std::ranges::transform(devices, names.begin(), &Device::name);
  if (parts.frames.size() > 1) facts.push_back(counted(parts.frames.size(), "time frame"));
  if (!parts.description.empty()) facts.push_back(parts.description);
  if (!parts.bring_kept_tables) facts.push_back(conditions.describe(!is_triggered(input, plan)));
  fmt::print("{} on {}; {}\n", fmt::join(names, ", "), counted(n_threads, "thread"), fmt::join(facts, "; "));
  if (!plan.why_redone.empty()) fmt::print("{}: {}, so they are redone\n", input.name(), plan.why_redone);
  if (plan.packs_away(tpc::Clusters::name)) warn_of_unstored(input);
  if (!plan.takes(Collisions::name) || parts.bring_kept_tables) return;
  const io::TableReader& home = *input.home_of(Collisions::name);
  if (record_of(home).has_given(tpc::CollisionSettings::section)) return;
  fmt::print("using the {} collisions in {}, rather than finding them from the tracks\n",
             home.has<sim::Particles>() ? "true" : "given", home.path().string());
}

/// Whether a frame's tracks will have no V0s, because the collisions that were given have none of it.
bool lacks_collisions(const Part& part) {
  const auto size_of = [&](std::string_view table) {
    const auto found = part.place.rows.find(table);
    return found == part.place.rows.end() ? 0 : found->second.size;
  };
  return size_of(Tracks::name) > 0 && size_of(Collisions::name) == 0;
}

void reconstruct(const Input& input, const Extensions& extensions) {
  const RecoOptions& options = input.options;
  RunConditions conditions(input);
  const Plan plan = make_plan(input, conditions);
  const std::vector<Device> devices = open_devices(options.device.name);
  // Words or digis in a batch: a CPU works best within its caches, and a GPU needs many.
  const std::size_t batch_size = std::ranges::any_of(devices, is_offload) ? 1U << 24U : 1U << 19U;
  if (options.lists_frames) {
    for (const std::uint32_t number : parts_of(input, plan, conditions.configuration, batch_size).frames)
      fmt::print("{}\n", number);
    return;
  }
  io::TableWriter output = create_tables(options.output, input.all_files(), extensions, is_output_of_reco);
  std::optional<io::PendingFile> timing_file;
  if (options.timing) check_output(*options.timing, input.all_files(), "{\"");
  if (options.timing) timing_file.emplace(*options.timing);
  const Parts parts = parts_of(input, plan, conditions.configuration, batch_size);
  if (!parts.frames.empty())
    conditions.configuration.get<tpc::Conditions>() = conditions.tpc_conditions.in(*parts.frames.begin());
  check_conditions(input, plan, conditions);

  const int n_threads = options.device.threads.value_or(tbb::info::default_concurrency());
  // An arena alone gets no more threads than there are cores.
  const tbb::global_control allowance(tbb::global_control::max_allowed_parallelism, n_threads);
  Timings timings;
  Stream stream(input, plan, parts, devices.front());
  std::vector<Worker> workers;
  for (const Device& device : devices) {
    // An offload device gets two, so that the transfers of one run beside the other's kernels.
    for (int i = is_offload(device) ? 2 : 1; i > 0; --i)
      workers.emplace_back(plan, device, conditions, Worker::Pace{n_threads, options.repeat}, stream, timings);
  }
  Damage damage(input, conditions.configuration.get<PageSettings>().damage_is_fatal);
  if (plan.takes(raw_pages)) damage.add_gaps_in(parts.frames);
  if (plan.takes(tpc::Compressed::name)) warn_of_lost_frames(input);
  begin_output(input, plan, conditions, parts, stream, output);
  print_heading(input, plan, conditions, parts, devices, n_threads);

  DriftCheck drift(input, conditions);
  LongRun long_run(parts.frames.size());
  std::size_t n_parts = 0, n_without_collisions = 0;
  const auto read = [&] {
    std::optional<Part> part = parts.next();
    if (part) part->is_first = n_parts++ == 0;
    if (part) stream.admit(*part);
    return part;
  };
  const auto compute = [&](std::size_t worker, Part part) { return workers[worker].compute(part), std::move(part); };
  run_pipeline(workers.size(), read, compute, [&](Part part) {
    if (part.is_lead_in) return;
    drift.add(part);
    output.write(part.outputs, part.place);
    damage.add(part);
    long_run.count_part();
    if (plan.takes(Collisions::name) && !parts.frames.empty() && lacks_collisions(part)) ++n_without_collisions;
  });
  stream.finish(output);

  timings.print();
  drift.report();
  damage.report();
  if (n_without_collisions > 0) {
    warn(fmt::format("{}: has no collisions for {} with tracks, so those have no V0s",
                     input.home_of(Collisions::name)->path().string(), counted(n_without_collisions, "frame")));
  }
  if (timing_file) timings.write(*timing_file);
  output.commit();
  if (timing_file) timing_file->commit();
  fmt::print("wrote {}\n", options.output.string());
}

} // namespace

void reco(const RecoOptions& options, const Extensions& extensions) {
  if (options.output.empty() && !options.lists_frames) throw UsageError("--output is required; see --help");
  const auto resolved = [](const Path& path) { return weakly_canonical(absolute(path)); };
  if (options.timing && !options.lists_frames && resolved(*options.timing) == resolved(options.output))
    throw UsageError("--timing and -o name the same file");
  const Input input(options, extensions);
  io::blaming(input.name(), [&] {
    try {
      reconstruct(input, extensions);
    } catch (const tpc::PageChainError& error) {
      throw io::FileError(options.inputs[error.buffer()], error.what());
    }
  });
}

} // namespace driftlane::app
