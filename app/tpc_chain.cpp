#include "app/tpc_chain.hpp"

#include "app/pipeline.hpp"

namespace driftlane::app {
namespace {

/// Those that fit no row, or have unusable values.
struct SkippedPoints {
  Column<std::uint32_t> point;

  [[nodiscard]] std::size_t size() const { return point.size(); }
  static constexpr std::string_view name = "skipped_points";
  static constexpr auto columns() {
    return std::tuple{ColumnInfo{"point", &SkippedPoints::point}.rows_of(tpc::Clusters::name)};
  }
};

std::string tables_in(const tpc::Conditions& conditions) {
  return fmt::format("{}{}{}{}", conditions.pad_gains.size() > 0 ? ", pad gains" : "",
                     conditions.field_map.size() > 0 ? ", field map" : "",
                     conditions.distortion_map.size() > 0 ? ", distortion map" : "",
                     conditions.dead_pads.size() > 0 ? ", dead pads" : "");
}

std::string describe(const tpc::Detector& detector) {
  return fmt::format("{} {} rows", detector.rows.size(),
                     tpc::row_shape_names[static_cast<std::size_t>(detector.row_shape)]);
}

} // namespace

TpcChain::TpcChain(Run& run, const Configuration& configuration, Levels levels,
                   std::optional<io::TableReader> collisions)
    : run_(run), levels_(levels), conditions_(configuration.get<tpc::Conditions>()),
      collision_file_(std::move(collisions)) {
  for (const Device& device : run.worker_devices()) workers_.emplace_back(run, device, configuration, levels);

  run.output.write_conditions(conditions_);
  std::string settings = configuration.toml<tpc::Conditions>();
  if (conditions_.detector) settings += configuration.toml<tpc::Detector>();
  if (levels.start == Level::pages) settings += configuration.toml<PageSettings>();
  if (levels.start == Level::pages || levels_.makes(Level::clusters))
    settings += configuration.toml<tpc::ClusterSettings>();
  if (levels_.makes(Level::tracks)) settings += configuration.toml<tpc::TrackerSettings>();
  if (finds_collisions()) settings += configuration.toml<tpc::CollisionSettings>();
  if (levels_.makes(Level::v0s)) settings += configuration.toml<V0Settings>();
  if (levels_.makes(Level::cascades)) settings += configuration.toml<CascadeSettings>();
  run.output.set_attribute("settings", settings);
  if (levels.end == Level::digits) run.output.set_attribute(digits_are_decoded, 1);
  if (!collision_file_) return;

  collision_frames_ = collision_file_->frames<Collisions>();
  if (const auto only = run.options.frame) collision_frames_ = {{*only, io::rows_of_frame(collision_frames_, *only)}};
  if (needs_collisions()) collision_file_->require_column(Collisions::name, levels.is_triggered ? "event" : "time");
  // Those of frames without data too, so that a collision keeps its row from file to file.
  for (const auto& [number, rows] : collision_frames_) {
    io::FramePlace place{number};
    const auto its_collisions = collision_file_->read_frame<Collisions>(rows);
    if (needs_collisions())
      check_finite(its_collisions, levels.is_triggered ? its_collisions.z : its_collisions.time,
                   collision_file_->path(), rows.first);
    run.output.write_frame(its_collisions, place);
  }
}

void TpcChain::process(const TpcSource& source) {
  const std::size_t n_frames = source.numbers().size();
  const auto first_orbit = source.frames.front().first_orbit;
  run_.print_heading(fmt::format("{}{}field {} T, {}{}", n_frames > 1 ? counted(n_frames, "time frame") + "; " : "",
                                 first_orbit ? fmt::format("first orbit {}; ", *first_orbit) : "", conditions_.bz_tesla,
                                 levels_.is_triggered
                                     ? describe(conditions_.detector.value_or(tpc::Detector{}))
                                     : fmt::format("drift velocity {} cm per time bin", conditions_.drift_cm_per_bin),
                                 tables_in(conditions_)));
  run_pipeline(
      source.frames.size(), workers_.size(),
      [&](std::size_t count) {
        TpcFrame frame = source.frames[count].read();
        read_collisions(frame);
        return frame;
      },
      [&](std::size_t worker, TpcFrame frame) {
        in_frame(frame.place.number, [&] { workers_[worker].compute(frame); });
        return frame;
      },
      [&](TpcFrame frame) { write(frame); });

  run_.print_stages();
  const Path& input = run_.options.inputs.front();
  damaged_pages_.report();
  report_late_digits(n_late_digits_, input);
  skipped_clusters_.report(levels_.is_triggered ? "point" : "cluster", input);
  skipped_tracks_.report("track", input);
  if (collision_file_ && n_frames_without_collisions_ > 0) {
    warn(fmt::format("{}: has no collisions for {} with tracks, so those have no V0s", collision_file_->path().string(),
                     counted(n_frames_without_collisions_, "frame")));
  }
}

void TpcChain::read_collisions(TpcFrame& frame) const {
  if (!collision_file_ || !needs_collisions()) return;
  const io::RowRange rows = io::rows_of_frame(collision_frames_, frame.place.number);
  frame.collisions = collision_file_->read_frame<Collisions>(rows);
  frame.place.first_rows[Collisions::name] = run_.options.frame ? 0 : rows.first;
}

void TpcChain::write(TpcFrame& frame) {
  const Collisions collisions = frame.collisions.value_or(Collisions{});
  const auto write_table = [&](const auto& table) { run_.output.write_frame(table, frame.place); };
  if (levels_.end == Level::digits) write_table(frame.digits);
  if (levels_.makes(Level::clusters)) write_table(frame.clusters);
  if (levels_.makes(Level::clusters) && frame.cluster_labels) write_table(*frame.cluster_labels);
  // Tracks and V0s from the input too, since the later tables name their rows.
  if (levels_.end >= Level::tracks) write_table(frame.tracks);
  if (levels_.makes(Level::tracks)) {
    write_table(frame.tracks.outer);
    write_table(frame.tracks.clusters);
    write_table(frame.tracks.cluster_classes);
    if (frame.tracks.residuals.size() > 0) write_table(frame.tracks.residuals);
    if (const auto& rows = frame.tracks.skipped_clusters; levels_.is_triggered && !rows.empty())
      write_table(SkippedPoints{rows});
  }
  if (finds_collisions()) write_table(collisions);
  if (levels_.end >= Level::v0s) write_table(frame.v0s);
  if (levels_.makes(Level::cascades)) write_table(frame.cascades);
  if (frame.triggers.size() > 0) write_table(frame.triggers);
  if (frame.faults.size() > 0) write_table(frame.faults);

  damaged_pages_.add(frame.faults, run_.options.inputs);
  n_late_digits_ += frame.n_late_digits;
  if (levels_.makes(Level::v0s) && frame.tracks.size() > 0 && collisions.size() == 0) ++n_frames_without_collisions_;
  skipped_clusters_.add(frame.tracks.skipped_clusters, frame.place.first_rows[tpc::Clusters::name]);
  skipped_tracks_.add(levels_.makes(Level::v0s) ? frame.v0s.skipped_tracks : frame.cascades.skipped_tracks,
                      frame.place.first_rows[tpc::Tracks::name]);
}

} // namespace driftlane::app
