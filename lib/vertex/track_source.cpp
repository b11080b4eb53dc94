#include "vertex/track_source.hpp"

#include "vertex/fields.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

template <class T>
void require_column(const Collisions& collisions, const Column<T>& column, std::string_view name,
                    std::string_view use) {
  if (column.size() != collisions.size())
    throw InputError("collisions/" + std::string(name) + " is missing; " + std::string(use) + " need it");
}

/// Throws unless the vertices, and the one other column that is needed, are finite.
TrackSource begin_source(Executor& executor, const TrackParameters& tracks, const Collisions& collisions,
                         View<const float> needed, const std::string& name) {
  const Vec3Input vertices(executor, collisions.x, collisions.y, collisions.z);
  const auto row = find_first(executor, static_cast<int>(collisions.size()), [=](Lanes at) {
    return !(is_finite(at.load(vertices.x)) && is_finite(at.load(vertices.y)) && is_finite(at.load(vertices.z)) &&
             is_finite(at.load(needed)));
  });
  if (row)
    throw InputError("collisions row " + std::to_string(*row) + (name == "z" ? ": x, y and " : ": x, y, z and ") +
                     name + " must be finite");
  return {TrackReader(executor, tracks), vertices, static_cast<int>(tracks.size()),
          static_cast<int>(collisions.size())};
}

void check_field_map(Executor& executor, const TrackSource& source, const tpc::FieldMap& map) {
  if (map.size() == 0) return;
  const auto row = find_first(executor, source.n_collisions, [fields = source.fields, own = map.at_centre()](Lanes at) {
    return abs(at.load(fields) - own) > 0.1F * abs(Float(own));
  });
  if (row) throw InputError("the field of collisions row " + std::to_string(*row) + " is not that of the field map");
}

} // namespace

TrackSource source_of(Executor& executor, const Tracks& tracks, const Collisions& collisions,
                      const std::optional<tpc::Conditions>& conditions) {
  require_column(collisions, collisions.bz_tesla, "bz_tesla", "tracks that belong to a collision");
  TrackSource source = begin_source(executor, tracks, collisions, executor.input(collisions.bz_tesla), "bz_tesla");
  source.fields = read_fields(executor, collisions.bz_tesla, Collisions::name);
  if (conditions) check_field_map(executor, source, conditions->field_map);
  const auto own = source.nanoseconds.own_collision = executor.input(tracks.collision);
  const auto stray = find_first(executor, source.n_tracks, [own, n = source.n_collisions](Lanes at) {
    return at.load(own) < Tracks::no_collision || at.load(own) >= n;
  });
  if (stray) {
    throw InputError("tracks row " + std::to_string(*stray) + " names collision " +
                     std::to_string(tracks.collision[*stray]) + ", but there are only " +
                     std::to_string(collisions.size()));
  }

  if (tracks.earliest_ns.empty() && tracks.latest_ns.empty() && tracks.drift_cm_per_ns.empty()) return source;
  if (tracks.earliest_ns.empty() || tracks.latest_ns.empty() || tracks.drift_cm_per_ns.empty())
    throw InputError("tracks need all of earliest_ns, latest_ns and drift_cm_per_ns, or none");
  require_column(collisions, collisions.time_ns, "time_ns", "tracks with times");
  source.times = TrackSource::Times::nanoseconds;
  source.nanoseconds.words_of_collision = View(reinterpret_cast<const int*>(executor.input(collisions.time_ns).data()));
  source.nanoseconds.drift = executor.input(tracks.drift_cm_per_ns);
  return source;
}

TrackSource source_of(Executor& executor, const tpc::Tracks& tracks, const Collisions& collisions,
                      const tpc::Conditions& conditions) {
  check_made_with(tracks, conditions);
  if (conditions.detector) check_detector(*conditions.detector);
  const bool is_triggered = !tracks.event.empty() || (tracks.size() == 0 && !collisions.event.empty());
  if (is_triggered) {
    require_column(collisions, collisions.event, "event", "tracks of triggered events");
  } else {
    require_column(collisions, collisions.time, "time", "TPC tracks");
  }
  const auto needed = executor.input(is_triggered ? collisions.z : collisions.time);
  TrackSource source = begin_source(executor, tracks, collisions, needed, is_triggered ? "z" : "time");
  source.is_of_tracker = true;
  source.bending = curvature_per_q_pt(field_of(conditions));
  source.first_row = conditions.detector ? conditions.detector->rows.radius[0] : tpc::pad_rows[0].x;
  source.masses = executor.input(tracks.mass);
  source.has_masses = !tracks.mass.empty();
  if (is_triggered) return source;
  source.times = TrackSource::Times::bins;
  source.bins = {needed, executor.input(tracks.time0), executor.input(tracks.side), conditions.drift_cm_per_bin};
  return source;
}

View<const std::uint32_t> read_rows(Executor& executor, const Column<std::uint32_t>& column, std::string_view table,
                                    std::string_view what, int n) {
  const auto rows = executor.input(column);
  const auto stray =
      find_first(executor, static_cast<int>(column.size()), [=](Lanes at) { return !is_below(at.load(rows), n); });
  if (stray) {
    throw InputError(std::string(table) + " row " + std::to_string(*stray) + " names " + std::string(what) + " " +
                     std::to_string(column[*stray]) + ", but there are only " + std::to_string(n));
  }
  return rows;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
