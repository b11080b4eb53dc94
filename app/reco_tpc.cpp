#include "app/tpc_chain.hpp"

#include <array>
#include <cmath>

namespace driftlane::app {
namespace {

constexpr std::array<std::string_view, 7> level_names{
    "pages", tpc::Digits::name, tpc::Clusters::name, tpc::Points::name, Tracks::name, V0s::name, Cascades::name};

std::string_view name_of(Level level) { return level_names[static_cast<std::size_t>(level)]; }

Level level_named(std::string_view name) {
  const auto* const found = std::ranges::find(level_names, name);
  if (found == level_names.end())
    throw UsageError("for TPC data, a stage is digits, clusters, tracks, v0s or cascades");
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
  for (const Level level : {Level::v0s, Level::tracks, Level::points, Level::clusters, Level::digits}) {
    if (level < end && input.has_table(name_of(level))) return level;
  }
  throw io::FileError(input.path(),
                      fmt::format("has no table from which to make {}{}; 'driftlane info' lists its tables",
                                  name_of(end), options.until ? "" : " or hits"));
}

/// Points come from any TPC, so nothing about it is assumed.
void require_detector_and_field(const RecoOptions& options, const io::TableReader& input,
                                const tpc::Conditions& stated) {
  if (!stated.detector) {
    throw io::FileError(input.path(),
                        "has points, but states no detector. Give it the attributes row_radii_cm, row_shape, "
                        "sectors_per_side and drift_length_cm, or use --conditions or --detector");
  }
  Configuration unset;
  unset.get<tpc::Conditions>().bz_tesla = std::numeric_limits<float>::quiet_NaN();
  unset.apply(options.settings);
  if (std::isnan(unset.get<tpc::Conditions>().bz_tesla) && !input.number("bz_tesla") &&
      !(options.conditions && io::TableReader(*options.conditions).number("bz_tesla"))) {
    throw io::FileError(
        input.path(),
        "has points, but states no field. Give it the attribute bz_tesla, or use --set tpc.bz_tesla=VALUE");
  }
}

/// `input` is null for pages.
Configuration configure(const RecoOptions& options, const io::TableReader* input, Level start) {
  Configuration configuration;
  auto& conditions = configuration.get<tpc::Conditions>();
  if (input != nullptr) input->read_conditions(conditions);
  // No threshold applies to samples from pages, so none does after a stop at their digits.
  if (input != nullptr && input->number(digits_are_decoded)) configuration.get<tpc::ClusterSettings>().threshold = 0;
  if (options.conditions && !io::TableReader(*options.conditions).read_conditions(conditions)) {
    throw io::FileError(
        *options.conditions,
        "has no conditions: no attribute such as bz_tesla, drift_cm_per_bin or row_radii_cm, and no table "
        "pad_gains, field_map, distortion_map, dead_pads or detector_rows");
  }
  if (options.detector)
    conditions.detector = options.detector == "alice_run3" ? tpc::Detector::alice_run3() : tpc::Detector::alice_run1();
  if (input != nullptr && start == Level::points) require_detector_and_field(options, *input, conditions);
  configuration.apply(options.settings);
  return configuration;
}

std::optional<io::TableReader> find_collisions(const RecoOptions& options, const io::TableReader* input) {
  if (options.collisions) return io::TableReader(*options.collisions);
  if (input != nullptr && input->has<Collisions>()) return *input;
  return std::nullopt;
}

TpcSource source_of(const RecoOptions& options, const Configuration& configuration, Level start,
                    const io::TableReader* input) {
  TpcSource source = input != nullptr ? table_source(*input, start) : page_source(options.inputs, configuration);
  if (options.frame) source.keep_only(*options.frame);
  return source;
}

bool has_assigned_tracks(const io::TableReader& input, Level start) {
  return start >= Level::tracks && input.has_column(Tracks::name, "collision");
}

/// `input` is null for pages.
void reco_frames(Run& run, Level start, const io::TableReader* input) {
  const RecoOptions& options = run.options;
  const Configuration configuration = configure(options, input, start);
  const bool is_triggered =
      start == Level::points || (start >= Level::tracks && input != nullptr &&
                                 input->has_column(Tracks::name, "event") && input->rows("tracks/event") > 0);
  TpcChain chain(run, configuration, {start, asked_end(options), is_triggered}, find_collisions(options, input));
  chain.process(source_of(options, configuration, start, input));
}

std::string describe_fields(const Column<float>& bz_tesla) {
  if (bz_tesla.empty()) return "no collisions";
  const auto [low, high] = std::ranges::minmax(bz_tesla);
  return low == high ? fmt::format("field {} T, from the collisions", low)
                     : fmt::format("fields {} to {} T, from the collisions", low, high);
}

/// Tracks that know their collision have no time frame, and each collision has its own field.
void reco_assigned_tracks(Run& run, const io::TableReader& input, Levels levels) {
  if (run.options.conditions) throw UsageError("--conditions is for TPC data; these tracks take collisions/bz_tesla");
  if (run.options.frame) throw UsageError("--frame is for TPC data; these tracks have no time frames");
  const Configuration configuration = configure(run.options, nullptr, levels.start);
  const auto file = find_collisions(run.options, &input);
  if (!file)
    throw io::FileError(input.path(), "has no collisions, which its tracks name; give them with --collisions FILE.h5");
  const auto collisions = file->read<Collisions>();
  file->require_column(Collisions::name, "bz_tesla");
  check_finite(collisions, collisions.bz_tesla, file->path());
  const auto tracks = input.read<Tracks>(*file);
  V0Finder find_v0s(run.only_device(), configuration.get<V0Settings>());
  CascadeFinder find_cascades(run.only_device(), configuration.get<CascadeSettings>());
  run.print_heading(describe_fields(collisions.bz_tesla));

  const FoundV0s v0s = levels.makes(Level::v0s) ? run.timed(V0s::name, [&] { return find_v0s(tracks, collisions); })
                                                : FoundV0s{input.read<V0s>()};
  run.output.write(collisions);
  run.output.write(tracks);
  run.output.write(v0s);
  std::string settings = levels.makes(Level::v0s) ? configuration.toml<V0Settings>() : "";
  FoundCascades cascades;
  if (levels.makes(Level::cascades)) {
    cascades = run.timed(Cascades::name, [&] { return find_cascades(v0s, tracks, collisions); });
    run.output.write(cascades);
    settings += configuration.toml<CascadeSettings>();
  }
  run.output.set_attribute("settings", settings);

  run.print_stages();
  SkippedRows skipped;
  skipped.add(levels.makes(Level::v0s) ? v0s.skipped_tracks : cascades.skipped_tracks);
  skipped.report("track", input.path());
  for (const auto& [n, section] : {std::pair{v0s.n_unassigned_tracks, V0Settings::section},
                                   {cascades.n_unassigned_tracks, CascadeSettings::section}}) {
    if (n == 0) continue;
    warn(fmt::format("{}: left out {} with no collision; see {}.try_unassigned", input.path().string(),
                     counted(n, "track"), section));
  }
}

} // namespace

void list_frames(const RecoOptions& options, const io::TableReader* input) {
  const Level start = input != nullptr ? choose_start(options, *input) : Level::pages;
  if (input != nullptr && has_assigned_tracks(*input, start)) return;
  const TpcSource source = source_of(options, configure(options, input, start), start, input);
  for (const std::uint32_t number : source.numbers()) fmt::print("{}\n", number);
}

void reco_pages(Run& run) { reco_frames(run, Level::pages, nullptr); }

void reco_tpc_tables(Run& run, const io::TableReader& input) {
  const Level start = choose_start(run.options, input);
  if (start == Level::v0s && run.options.collisions)
    throw UsageError("the input's V0s belong to its own collisions; with --collisions, add --from tracks");
  if (has_assigned_tracks(input, start)) {
    reco_assigned_tracks(run, input, {start, asked_end(run.options)});
    return;
  }
  if (start >= Level::tracks && input.has<Tracks>() && !input.has_column(Tracks::name, "time0")) {
    throw io::FileError(input.path(), "the column tracks/collision or tracks/time0 is missing");
  }
  reco_frames(run, start, &input);
}

} // namespace driftlane::app
