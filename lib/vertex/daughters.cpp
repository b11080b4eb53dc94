#include "vertex/daughters.hpp"

#include "vertex/fields.hpp"
#include "vertex/passage.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// Throws unless the vertices, and the one other column that is needed, are finite.
Vec3Input read_collisions(Executor& executor, const Collisions& collisions, View<const float> needed,
                          const std::string& name) {
  const Vec3Input vertices(executor, collisions.x, collisions.y, collisions.z);
  const auto row = find_first(executor, static_cast<int>(collisions.size()), [=](Lanes at) {
    return !(is_finite(at.load(vertices.x)) && is_finite(at.load(vertices.y)) && is_finite(at.load(vertices.z)) &&
             is_finite(at.load(needed)));
  });
  if (row)
    throw InputError("collisions row " + std::to_string(*row) + (name == "z" ? ": x, y and " : ": x, y, z and ") +
                     name + " must be finite");
  return vertices;
}

template <class T>
void require_column(const Collisions& collisions, const Column<T>& column, std::string_view name,
                    std::string_view use) {
  if (column.size() != collisions.size())
    throw InputError("collisions/" + std::string(name) + " is missing; " + std::string(use) + " need it");
}

/// A track under a collision.
struct Candidate {
  Int row, collision;
};

/// The collisions that a track is tried with: a part of some list of them.
struct CollisionRange {
  Int begin, size;
};

/// Tracks whose errors hold where they are stored, and that do not tell where they were first seen.
struct AsStored {
  /// Of the impact parameters, at this arc from the track's place.
  static Across weight(Int /*row*/, AlignedTrack track, Float arc) {
    track.path.advance(arc, track.bending);
    return {1.0F / track.path.cov(0, 0), 1.0F / track.path.cov(1, 1)};
  }
  static Float first_radius(const AlignedTrack& /*track*/) { return 1e30F; }
};

/// Tracks at their first cluster, which have scattered on their way there.
struct FromTpc {
  View<const Record<Passage>> passages;
  float first_row;

  FromTpc(const Buffer<Record<Passage>>& passages, const tpc::Conditions& conditions)
      : passages(passages.view()),
        first_row(conditions.detector ? conditions.detector->rows.radius[0] : tpc::pad_rows[0].x) {}

  /// It is 0 for a track that is too vague to tell from a primary.
  [[nodiscard]] Across weight(Int row, const AlignedTrack& /*track*/, Float /*arc*/) const {
    return gather_record<Passage>(passages, row).weight;
  }
  [[nodiscard]] Float first_radius(const AlignedTrack& track) const {
    return max(length(track.path.position), first_row);
  }
};

/// Keeps the candidates whose impact parameter passes, and groups them. `range_of(Lanes)` gives each track's part
/// of `listed`, with a negative size if it is unusable, and `read(Candidate)` gives the track.
template <class Ranges, class Reader, class Kind>
Daughters group(Executor& executor, int n_tracks, const Ranges& range_of, const Buffer<int>& listed, const Reader& read,
                const Kind& kind, const Vec3Input& vertices, const DaughterCuts& cuts) {
  const auto first_listed = executor.allocate<int>(n_tracks), first_candidate = executor.allocate<int>(n_tracks + 1);
  executor.for_lanes(
      n_tracks,
      [=, begins = first_listed.view(), counts = first_candidate.view()](Lanes at) {
        const CollisionRange range = range_of(at);
        at.store(begins, select(range.size < 0, -1, range.begin));
        at.store(counts, max(range.size, 0));
      },
      Work::medium);
  auto skipped =
      compact<true>(executor, n_tracks, [begins = first_listed.view()](Lanes at) { return at.load(begins) < 0; });
  const int n = scan(executor, first_candidate.view(), n_tracks);
  const int n_groups = checked_count(std::size_t{2} * listed.size(), "collisions");

  const auto candidates = executor.allocate<Record<Candidate>>(n);
  auto groups = executor.allocate<int>(n);
  const auto primaries = executor.filled(cuts.d_min_sigmas > 0 ? n_tracks : 0, 0);
  executor.for_lanes(
      n,
      [=, begins = first_listed.view(), offsets = first_candidate.view(), listed = listed.view(),
       candidates = candidates.view(), groups = groups.view(), is_primary = primaries.view()](Lanes at) {
        // Mostly each track is one candidate, and there is nothing to search for.
        const Int number = at.safe_index(), guess = min(number, n_tracks - 1);
        const auto [from, to] = gather_row<2>(offsets, guess);
        const Int row = any(number < from || number >= to) ? owner_of(offsets, n_tracks, number) : guess;
        const Candidate own{row, gather(listed, gather(begins, row) + number - gather(offsets, row))};
        const AlignedTrack track = read(own);
        const Vec3 vertex = vertices[own.collision];
        const Float impact = track.helix().distance_from(vertex.xy());
        const Mask is_positive = track.path.q_pt > 0.0F;
        Mask is_kept = impact >= select(is_positive, Float(cuts.d_min_pos), cuts.d_min_neg) && impact <= cuts.d_max;
        if (cuts.d_min_sigmas + cuts.dz_max > 0) {
          const Float arc = track.helix().arc_towards(vertex.xy());
          const Float dz = fma(arc, track.path.tgl, track.path.z) - vertex.z;
          const Across weight = kind.weight(own.row, track, arc);
          const Float chi2 = fma(square(impact), weight.y, square(dz) * weight.z);
          scatter(is_primary, own.row, 1, at.active() && chi2 >= 0.0F && chi2 < cuts.d_min_sigmas * cuts.d_min_sigmas);
          is_kept = is_kept && (Mask(cuts.dz_max == 0) || abs(dz) <= cuts.dz_max);
        }
        scatter_record(candidates, at.index(), own, at.active());
        at.store(groups, select(is_kept, own.collision * 2 + ones_where(is_positive), n_groups));
      },
      Work::medium);
  // A primary of one collision would seem a secondary under its neighbours.
  executor.for_lanes(cuts.d_min_sigmas > 0 ? n : 0, [=, candidates = candidates.view(), groups = groups.view(),
                                                     is_primary = primaries.view()](Lanes at) {
    const Int row = gather_record<Candidate>(candidates, at.safe_index()).row;
    at.store(groups, select(gather(is_primary, row) != 0, n_groups, at.load(groups)));
  });
  auto order = count_to(executor, n);
  sort_by_key(executor, groups, order, bits_below(n_groups + 1));
  auto group_begin = offsets_of(executor, groups, n_groups);
  const int n_kept = executor.read(group_begin.view() + n_groups);
  groups.shrink_to(n_kept);

  auto tracks = executor.allocate<Record<AlignedTrack>>(n_kept);
  auto rows = executor.allocate<int>(n_kept);
  auto radii = executor.allocate<float>(n_kept);
  executor.for_lanes(
      n_kept,
      [=, candidates = candidates.view(), order = order.view(), tracks = tracks.view(), rows = rows.view(),
       radii = radii.view()](Lanes at) {
        const auto own = gather_record<Candidate>(candidates, at.load(order));
        AlignedTrack track = read(own);
        at.store(radii, kind.first_radius(track));
        if (cuts.move_to_collision)
          track.path.advance(track.helix().arc_towards(vertices[own.collision].xy()), track.bending);
        scatter_record(tracks, at.index(), track.capped(), at.active());
        at.store(rows, own.row);
      },
      Work::medium);
  return {vertices,          std::move(tracks),      std::move(rows),   std::move(radii),
          std::move(groups), std::move(group_begin), std::move(skipped)};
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
  float drift, drift_length;

  struct Range {
    Float from, to;
  };

  [[nodiscard]] Range allowed(Lanes at) const {
    const Float t0 = at.load(time0), sign = to_float(at.load(side));
    // Failing a stated range, the track's one stored point must lie in the drift volume.
    const Float at_electrode = t0 - sign * at.load(z) / drift;
    const Float from = has_range ? at.load(time_min) : at_electrode;
    const Float to = has_range ? at.load(time_max) : at_electrode + drift_length / drift;
    return {select(sign == 0.0F, t0, from) - tolerance_cm / drift, select(sign == 0.0F, t0, to) + tolerance_cm / drift};
  }

  [[nodiscard]] Mask is_usable(Lanes at) const {
    const Range range = allowed(at);
    return is_finite(at.load(time0)) && abs(at.load(side)) <= 1 && range.from <= range.to;
  }
};

/// A track of a triggered event is tried with each collision of that event.
Daughters select_by_event(Executor& executor, const tpc::Tracks& tracks, const Collisions& collisions, float bending,
                          const FromTpc& kind, const DaughterCuts& cuts) {
  const int n_collisions = static_cast<int>(collisions.size());
  const Vec3Input vertices = read_collisions(executor, collisions, executor.input(collisions.z), "z");
  const auto events = executor.input(collisions.event);
  const RowsByNumber by_event = group_by_number(executor, events, n_collisions);
  constexpr int sign = std::numeric_limits<int>::min(); // Flipped, so that unsigned numbers sort as ints.
  const auto keys = executor.allocate<int>(by_event.size());
  executor.for_lanes(
      keys.size(), [events, begin = by_event.begin.view(), rows = by_event.rows.view(), keys = keys.view()](Lanes at) {
        at.store(keys, gather(events, gather(rows, at.load(begin))) ^ sign);
      });
  const TrackReader reader(executor, tracks);
  const auto range_of = [=, own = executor.input(tracks.event), keys = keys.view(), n = keys.size(),
                         begin = by_event.begin.view()](Lanes at) {
    const Int key = at.load(own) ^ sign, place = lower_bound(keys, n, key);
    const Mask has_any = place < n && gather(keys, place, place < n) == key;
    const Int first = gather(begin, place);
    return CollisionRange{
        first, select(reader.is_usable(at.safe_index()), gather(begin, place + ones_where(has_any)) - first, -1)};
  };
  const auto read = [=](const Candidate& candidate) {
    return AlignedTrack{reader.read(candidate.row, bending).trajectory(), bending};
  };
  return group(executor, static_cast<int>(tracks.size()), range_of, by_event.rows, read, kind, vertices, cuts);
}

} // namespace

Daughters select_daughters(Executor& executor, const Tracks& tracks, const Collisions& collisions,
                           const DaughterCuts& cuts) {
  const int n_tracks = static_cast<int>(tracks.size()), n_collisions = static_cast<int>(collisions.size());
  require_column(collisions, collisions.bz_tesla, "bz_tesla", "tracks that belong to a collision");
  const Vec3Input vertices = read_collisions(executor, collisions, executor.input(collisions.bz_tesla), "bz_tesla");
  const auto field = read_fields(executor, collisions.bz_tesla, Collisions::name);
  const auto collision_of = executor.input(tracks.collision);
  const auto stray = find_first(executor, n_tracks, [=](Lanes at) {
    return at.load(collision_of) < Tracks::no_collision || at.load(collision_of) >= n_collisions;
  });
  if (stray) {
    throw InputError("tracks row " + std::to_string(*stray) + " names collision " +
                     std::to_string(tracks.collision[*stray]) + ", but there are only " + std::to_string(n_collisions));
  }

  const TrackReader reader(executor, tracks);
  const auto range_of = [=, n_if_unassigned = cuts.try_unassigned ? n_collisions : 0](Lanes at) {
    const Int own = at.load(collision_of);
    return CollisionRange{max(own, 0),
                          select(reader.is_usable(at.safe_index()), select(own < 0, Int(n_if_unassigned), 1), -1)};
  };
  const auto read = [=](const Candidate& candidate) {
    const LocalTrack track = reader.read(candidate.row, curvature_per_q_pt(gather(field, candidate.collision)));
    return AlignedTrack{track.trajectory(), track.bending};
  };
  Daughters daughters =
      group(executor, n_tracks, range_of, count_to(executor, n_collisions), read, AsStored{}, vertices, cuts);
  if (!cuts.try_unassigned)
    daughters.n_unassigned =
        compact<true>(executor, n_tracks, [=](Lanes at) { return at.load(collision_of) < 0; }).size();
  return daughters;
}

Daughters select_daughters(Executor& executor, const tpc::Tracks& tracks, const Collisions& collisions,
                           const tpc::Conditions& conditions, const DaughterCuts& cuts) {
  check_made_with(tracks, conditions);
  const float bending = curvature_per_q_pt(field_of(conditions));
  const auto passages = pass_beam(executor, tracks, conditions);
  const FromTpc kind(passages, conditions);
  if (!tracks.event.empty() || (tracks.size() == 0 && !collisions.event.empty())) {
    require_column(collisions, collisions.event, "event", "tracks of triggered events");
    return select_by_event(executor, tracks, collisions, bending, kind, cuts);
  }
  require_column(collisions, collisions.time, "time", "TPC tracks");
  const int n_tracks = static_cast<int>(tracks.size()), n_collisions = static_cast<int>(collisions.size());
  const auto times = executor.input(collisions.time);
  const Vec3Input vertices = read_collisions(executor, collisions, times, "time");
  const TimeOrder by_time = order_by_time(executor, times, n_collisions);
  const TrackReader reader(executor, tracks);
  const Timing timing{executor.input(tracks.z),        executor.input(tracks.time0),
                      executor.input(tracks.time_min), executor.input(tracks.time_max),
                      executor.input(tracks.side),     !tracks.time_min.empty() && !tracks.time_max.empty(),
                      conditions.drift_cm_per_bin,     conditions.drift_length_cm()};
  const auto range_of = [=, keys = by_time.key.view()](Lanes at) {
    const auto range = timing.allowed(at);
    const Int first = lower_bound(keys, n_collisions, time_key(range.from));
    return CollisionRange{first, select(reader.is_usable(at.safe_index()) && timing.is_usable(at),
                                        lower_bound(keys, n_collisions, time_key(range.to) + 1) - first, -1)};
  };
  const auto read = [=](const Candidate& candidate) {
    Trajectory track = reader.read(candidate.row, bending).trajectory();
    const Float delay = gather(times, candidate.collision) - gather(timing.time0, candidate.row);
    track.z = track.z + to_float(gather(timing.side, candidate.row)) * delay * timing.drift;
    return AlignedTrack{track, bending};
  };
  return group(executor, n_tracks, range_of, by_time.collision, read, kind, vertices, cuts);
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
