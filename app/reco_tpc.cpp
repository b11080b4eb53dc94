#include "app/configuration.hpp"
#include "app/damage.hpp"
#include "app/reco.hpp"

#include <array>

namespace driftlane::app {
namespace {

/// The forms that the data take along the chain.
enum class Level : std::uint8_t { pages, digits, clusters, tracks, v0s };
constexpr std::array<std::string_view, 5> level_names{"pages", tpc::Digits::name, tpc::Clusters::name, Tracks::name,
                                                      V0s::name};

std::string_view name_of(Level level) { return level_names[static_cast<std::size_t>(level)]; }

Level level_named(std::string_view name) {
  const auto* const found = std::ranges::find(level_names, name);
  if (found == level_names.end()) throw UsageError("for TPC data, --until is digits, clusters, tracks or v0s");
  return static_cast<Level>(found - level_names.begin());
}

Level asked_end(const RecoOptions& options) { return options.until ? level_named(*options.until) : Level::v0s; }

/// The table named by --from, or else the latest from which there is something left to do.
Level choose_start(const RecoOptions& options, const io::TableReader& input) {
  const Level end = asked_end(options);
  if (options.from) {
    if (level_named(*options.from) >= end) throw UsageError("--until must name a later stage than --from");
    return level_named(*options.from);
  }
  for (const Level level : {Level::tracks, Level::clusters, Level::digits}) {
    if (level < end && input.has_table(name_of(level))) return level;
  }
  throw io::FileError(
      input.path(), fmt::format("has no table from which to make {}; 'driftlane info' lists its tables", name_of(end)));
}

/// `input` is null for pages.
Configuration configure(const RecoOptions& options, const io::TableReader* input) {
  Configuration configuration;
  auto& conditions = configuration.get<tpc::Conditions>();
  if (input != nullptr) input->read_conditions(conditions);
  if (options.conditions && !io::TableReader(*options.conditions).read_conditions(conditions)) {
    throw io::FileError(*options.conditions, "has no conditions: no attribute bz_tesla or drift_cm_per_bin");
  }
  configuration.apply(options.settings);
  return configuration;
}

std::optional<io::TableReader> find_collisions(const RecoOptions& options, const io::TableReader* input) {
  if (options.collisions) return io::TableReader(*options.collisions);
  if (input != nullptr && input->has<Collisions>()) return *input;
  return std::nullopt;
}

[[noreturn]] void refuse_without_collisions(const RecoOptions& options) {
  throw io::FileError(options.inputs.front(), "has no collisions, which V0s need; give them with --collisions FILE.h5");
}

/// Takes TPC data from any level to the last one asked for, and writes each table as it is made.
class Chain {
public:
  /// Reads and checks all that is needed beside the data, so that a mistake shows before the work.
  Chain(Run& run, Level start, const io::TableReader* input)
      : run_(run), configuration_(configure(run.options, input)), end_(asked_end(run.options)) {
    if (const auto file = find_collisions(run.options, input)) {
      collisions_ = file->read<Collisions>();
      if (end_ == Level::v0s) file->require_column(Collisions::name, "time");
      write(collisions_);
    } else if (end_ == Level::v0s) {
      if (run.options.until || start == Level::tracks) refuse_without_collisions(run.options);
      end_ = Level::tracks;
    }
    run.output.write_conditions(conditions());
    run.output.set_attribute(
        "settings", configuration_.toml<tpc::Conditions, tpc::ClusterSettings, tpc::TrackerSettings, V0Settings>());
  }

  void from_pages(const tpc::Pages& pages) {
    print_heading();
    if (end_ == Level::digits) {
      tpc::Decoder decode(run_.device);
      note_faults(make([&] { return decode(pages); }).faults);
      return;
    }
    const tpc::FoundClusters clusters = find_clusters(pages);
    note_faults(clusters.faults);
    if (end_ > Level::clusters) find_tracks(clusters);
  }

  void from_digits(const tpc::Digits& digits) {
    print_heading();
    const tpc::FoundClusters clusters = find_clusters(digits);
    if (end_ > Level::clusters) find_tracks(clusters);
  }

  void from_clusters(const tpc::Clusters& clusters) {
    print_heading();
    find_tracks(clusters);
  }

  void from_tracks(const tpc::Tracks& tracks) {
    print_heading();
    write(tracks); // The V0s' daughters are its rows.
    find_v0s(tracks);
  }

private:
  /// The finder's scratch memory is gone before the tracker takes its own.
  template <class Samples> tpc::FoundClusters find_clusters(const Samples& samples) {
    return make([&, find = tpc::ClusterFinder(run_.device, configuration_.get<tpc::ClusterSettings>())]() mutable {
      return find(samples, conditions());
    });
  }

  void find_tracks(const tpc::Clusters& clusters) {
    tpc::Tracker find(run_.device, configuration_.get<tpc::TrackerSettings>());
    const tpc::FoundTracks tracks = make([&] { return find(clusters, conditions()); });
    write(tracks.clusters);
    report_skipped_rows(tracks.skipped_clusters, "cluster", run_.options.inputs.front());
    if (end_ > Level::tracks) {
      find_v0s(tracks);
    } else if (!run_.options.until) {
      warn("stopped after the tracks, since V0s need collisions; give them with --collisions FILE.h5");
    }
  }

  void find_v0s(const tpc::Tracks& tracks) {
    V0Finder find(run_.device, configuration_.get<V0Settings>());
    const FoundV0s v0s = make([&] { return find(tracks, collisions_, conditions()); });
    report_skipped_rows(v0s.skipped_tracks, "track", run_.options.inputs.front());
  }

  /// Runs a stage, and reports and writes its table.
  template <class Compute, class Result = std::invoke_result_t<Compute>> Result make(Compute compute) {
    Result table = run_.timed(Result::name, std::move(compute));
    run_.print_last_stage(table.size());
    write(table);
    return table;
  }

  template <Table T> void write(const T& table) {
    const Progress progress(fmt::format("writing {}", T::name));
    run_.output.write_frame(table);
  }

  void note_faults(const tpc::PageFaults& faults) {
    if (faults.size() > 0) run_.output.write(faults);
    report_page_faults(faults, run_.options.inputs);
  }

  void print_heading() const {
    run_.print_heading(fmt::format("field {} T, drift velocity {} cm per time bin", conditions().bz_tesla,
                                   conditions().drift_cm_per_bin));
  }

  [[nodiscard]] const tpc::Conditions& conditions() const { return configuration_.get<tpc::Conditions>(); }

  Run& run_;
  Configuration configuration_;
  Level end_;
  Collisions collisions_;
};

std::string describe_fields(const Column<float>& bz_tesla) {
  if (bz_tesla.empty()) return "no collisions";
  const auto [low, high] = std::ranges::minmax(bz_tesla);
  return low == high ? fmt::format("field {} T, from the collisions", low)
                     : fmt::format("fields {} to {} T, from the collisions", low, high);
}

/// Tracks that know their collision have no time frame, and each collision has its own field.
void reco_assigned_tracks(Run& run, const io::TableReader& input) {
  if (run.options.conditions) throw UsageError("--conditions is for TPC data; these tracks take collisions/bz_tesla");
  const Configuration configuration = configure(run.options, nullptr);
  const auto file = find_collisions(run.options, &input);
  if (!file) refuse_without_collisions(run.options);
  const auto collisions = file->read<Collisions>();
  file->require_column(Collisions::name, "bz_tesla");
  const auto tracks = input.read<Tracks>(*file);
  run.print_heading(describe_fields(collisions.bz_tesla));

  V0Finder find_v0s(run.device, configuration.get<V0Settings>());
  const FoundV0s v0s = run.timed(V0s::name, [&] { return find_v0s(tracks, collisions); });
  run.print_last_stage(v0s.size());
  report_skipped_rows(v0s.skipped_tracks, "track", input.path());

  run.output.write(collisions);
  run.output.write(tracks);
  run.output.write(v0s);
  run.output.set_attribute("settings", configuration.toml<V0Settings>());
}

} // namespace

void reco_pages(Run& run) {
  Chain chain(run, Level::pages, nullptr);
  chain.from_pages(PageFiles(run.options.inputs).pages());
}

void reco_tables(Run& run) {
  const io::TableReader input(run.options.inputs.front());
  const Level start = choose_start(run.options, input);
  if (start == Level::tracks && input.has_column(Tracks::name, "collision")) {
    reco_assigned_tracks(run, input);
    return;
  }
  if (start == Level::tracks && input.has<Tracks>() && !input.has_column(Tracks::name, "time0")) {
    throw io::FileError(input.path(), "the column tracks/collision or tracks/time0 is missing");
  }

  Chain chain(run, start, &input);
  switch (start) {
  case Level::digits: chain.from_digits(read_showing_progress<tpc::Digits>(input)); break;
  case Level::clusters: chain.from_clusters(read_showing_progress<tpc::Clusters>(input)); break;
  default: chain.from_tracks(read_showing_progress<tpc::Tracks>(input));
  }
}

} // namespace driftlane::app
