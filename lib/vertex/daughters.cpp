#include "vertex/daughters.hpp"

#include "helix/track_reader.hpp"

#include <driftlane/tpc/geometry.hpp>

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

/// Throws unless the vertices, and the one other column that is needed, are finite.
Vertices read_collisions(Executor& executor, const Collisions& collisions, View<const float> needed,
                         const std::string& name) {
  const Vertices vertices{executor.input(collisions.x), executor.input(collisions.y), executor.input(collisions.z)};
  const auto row = find_first(executor, static_cast<int>(collisions.size()), [=](Lanes at) {
    return !(is_finite(at.load(vertices.x)) && is_finite(at.load(vertices.y)) && is_finite(at.load(vertices.z)) &&
             is_finite(at.load(needed)));
  });
  if (row) throw InputError("collisions row " + std::to_string(*row) + ": x, y, z and " + name + " must be finite");
  return vertices;
}

/// A track under a collision.
struct Candidate {
  LocalTrack track;
  Int row, collision;
  Mask is_usable;
};

/// Keeps those of `n` `candidate(Lanes)` whose impact parameter passes, and groups them. Candidates come by row.
template <class Source>
Daughters group(Executor& executor, int n, const Source& candidate, const Vertices& vertices, std::size_t n_collisions,
                const V0Settings& settings) {
  const int n_groups = checked_count(2 * n_collisions, "collisions");
  const auto tracks = executor.allocate<Record<LocalTrack>>(n);
  const auto rows = executor.allocate<int>(n);
  auto groups = executor.allocate<int>(n);
  executor.for_lanes(
      n,
      [=, tracks = tracks.view(), rows = rows.view(), groups = groups.view()](Lanes at) {
        const auto [track, row, collision, is_usable] = candidate(at);
        const Float impact =
            track.helix().distance_from({gather(vertices.x, collision), gather(vertices.y, collision)});
        const Mask is_kept = is_usable && impact >= settings.d_min && impact <= settings.r_max;
        scatter_record(tracks, at.index(), track.capped(), at.active() && is_kept);
        at.store(rows, row);
        at.store(groups, select(is_kept, collision * 2 + ones_where(track.q_pt > 0.0F), n_groups));
      },
      Work::medium);
  auto order = count_to(executor, n);
  sort_by_key(executor, groups, order, bits_below(n_groups + 1));
  auto group_begin = offsets_of(executor, groups, n_groups);
  const int n_kept = executor.read(group_begin.view() + n_groups);
  groups.shrink_to(n_kept);
  order.shrink_to(n_kept);
  return {take(executor, tracks, order), take(executor, rows, order), std::move(groups), std::move(group_begin),
          vertices};
}

/// An int that sorts as the float does.
Int time_key(Float time) {
  const Int bits = bits_of(time);
  return select(bits < 0, -(bits & 0x7FFFFFFF), bits);
}

struct TimeOrder {
  Buffer<int> key, collision;
};

TimeOrder order_by_time(Executor& executor, View<const float> times, int n) {
  TimeOrder order{executor.allocate<int>(n), count_to(executor, n)};
  sort_by(executor, order.collision, 31, [times](Int row) { return time_key(gather(times, row)) & 0x7FFFFFFF; });
  sort_by(executor, order.collision, 1, [times](Int row) { return ones_where(time_key(gather(times, row)) >= 0); });
  executor.for_lanes(n, [times, key = order.key.view(), rows = order.collision.view()](Lanes at) {
    at.store(key, time_key(gather(times, at.load(rows))));
  });
  return order;
}

/// When a TPC track's collision can have been.
struct Timing {
  static constexpr float tolerance_cm = 2; ///< For diffusion, which blurs the ends of the drift volume.

  View<const float> z, time0, time_min, time_max;
  View<const std::int8_t> side;
  bool has_range;
  float drift;

  struct Range {
    Float from, to;
  };

  [[nodiscard]] Range allowed(Lanes at) const {
    const Float t0 = at.load(time0), sign = to_float(at.load(side));
    // Failing a stated range, the track's one stored point must lie in the drift volume.
    const Float at_electrode = t0 - sign * at.load(z) / drift;
    const Float from = has_range ? at.load(time_min) : at_electrode;
    const Float to = has_range ? at.load(time_max) : at_electrode + tpc::drift_length / drift;
    return {select(sign == 0.0F, t0, from) - tolerance_cm / drift, select(sign == 0.0F, t0, to) + tolerance_cm / drift};
  }

  [[nodiscard]] Mask is_usable(Lanes at) const {
    const Range range = allowed(at);
    return is_finite(at.load(time0)) && abs(at.load(side)) <= 1 && range.from <= range.to;
  }
};

} // namespace

Daughters select_daughters(Executor& executor, const Tracks& tracks, const Collisions& collisions,
                           const V0Settings& settings) {
  const int n = static_cast<int>(tracks.size());
  const auto field = executor.input(collisions.bz_tesla);
  const Vertices vertices = read_collisions(executor, collisions, field, "bz_tesla");
  const auto collision_of = executor.input(tracks.collision);
  const auto stray = find_first(executor, n, [=, n_collisions = static_cast<int>(collisions.size())](Lanes at) {
    return at.load(collision_of) < 0 || at.load(collision_of) >= n_collisions;
  });
  if (stray) {
    throw InputError("tracks row " + std::to_string(*stray) + " names collision " +
                     std::to_string(tracks.collision[*stray]) + ", but there are only " +
                     std::to_string(collisions.size()));
  }

  const TrackReader reader(executor, tracks);
  const auto candidate = [=](Lanes at) {
    const Int row = at.safe_index(), collision = at.load(collision_of);
    return Candidate{reader.read(row, curvature_per_q_pt(gather(field, collision))), row, collision,
                     reader.is_usable(row)};
  };
  Daughters daughters = group(executor, n, candidate, vertices, collisions.size(), settings);
  daughters.skipped_rows = compact(executor, n, [reader](Lanes at) { return !reader.is_usable(at.safe_index()); });
  return daughters;
}

Daughters select_daughters(Executor& executor, const tpc::Tracks& tracks, const Collisions& collisions,
                           const tpc::Conditions& conditions, const V0Settings& settings) {
  const int n_tracks = static_cast<int>(tracks.size()), n_collisions = static_cast<int>(collisions.size());
  const auto times = executor.input(collisions.time);
  const Vertices vertices = read_collisions(executor, collisions, times, "time");
  const TimeOrder by_time = order_by_time(executor, times, n_collisions);
  const TrackReader reader(executor, tracks);
  const Timing timing{executor.input(tracks.z),        executor.input(tracks.time0),
                      executor.input(tracks.time_min), executor.input(tracks.time_max),
                      executor.input(tracks.side),     !tracks.time_min.empty() && !tracks.time_max.empty(),
                      conditions.drift_cm_per_bin};
  const auto is_usable = [=](Lanes at) { return reader.is_usable(at.safe_index()) && timing.is_usable(at); };

  const auto first_allowed = executor.allocate<int>(n_tracks);
  const auto first_candidate = executor.allocate<int>(n_tracks + 1);
  executor.for_lanes(
      n_tracks,
      [=, keys = by_time.key.view(), first_allowed = first_allowed.view(), counts = first_candidate.view()](Lanes at) {
        const auto range = timing.allowed(at);
        const Int first = lower_bound(keys, n_collisions, time_key(range.from));
        at.store(first_allowed, first);
        at.store(counts, select(is_usable(at), lower_bound(keys, n_collisions, time_key(range.to) + 1) - first, 0));
      },
      Work::medium);
  const int n = scan(executor, first_candidate.view(), n_tracks);

  const auto candidate = [=, offsets = first_candidate.view(), first_allowed = first_allowed.view(),
                          sorted = by_time.collision.view(),
                          bending = curvature_per_q_pt(conditions.bz_tesla)](Lanes at) {
    const Int row = owner_of(offsets, n_tracks, at.safe_index());
    const Int collision = gather(sorted, gather(first_allowed, row) + at.safe_index() - gather(offsets, row));
    Trajectory track = reader.read(row, bending).trajectory();
    track.z = track.z + to_float(gather(timing.side, row)) * (gather(times, collision) - gather(timing.time0, row)) *
                            timing.drift;
    track.advance(track.helix(bending).arc_towards({gather(vertices.x, collision), gather(vertices.y, collision)}),
                  bending);
    return Candidate{LocalTrack::of(track, bending), row, collision, true};
  };
  Daughters daughters = group(executor, n, candidate, vertices, collisions.size(), settings);
  daughters.skipped_rows = compact(executor, n_tracks, [is_usable](Lanes at) { return !is_usable(at); });
  return daughters;
}

} // namespace driftlane::DRIFTLANE_BACK_END
