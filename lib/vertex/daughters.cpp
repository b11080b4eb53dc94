#include "vertex/daughters.hpp"

#include "vertex/passage.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// A track under a collision.
struct Candidate {
  Int row, collision;
};

/// The collisions that a track is tried with: a part of some list of them.
struct CollisionRange {
  Int begin, size;
};

/// The inverse variances of a track's impact parameters.
struct ImpactWeights {
  bool have_passages = false; ///< Those of the tracker's tracks include the scattering on their way out.
  View<const Record<Passage>> passages;

  /// They are 0 for a track that is too vague to tell from a primary.
  [[nodiscard]] Across of(Int row, AlignedTrack track, const Vec3& vertex) const {
    if (have_passages) return gather_record<Passage>(passages, row).weight;
    track.path.advance(track.helix().arc_towards(vertex.xy()), track.bending);
    return {1.0F / track.path.cov(0, 0), 1.0F / track.path.cov(1, 1)};
  }
};

/// For each track, its part of `listed`. The size is negative if it is unusable.
struct Ranges {
  Buffer<int> listed, begin, size;

  Ranges(Executor& executor, const TrackSource& source, Buffer<int> collisions)
      : listed(std::move(collisions)), begin(executor.allocate<int>(source.n_tracks)),
        size(executor.allocate<int>(source.n_tracks + 1)) {}

  template <class RangeOf> void fill(Executor& executor, const TrackSource& source, const RangeOf& range_of) const {
    executor.for_lanes(
        source.n_tracks,
        [range_of, reader = source.reader, begins = begin.view(), sizes = size.view()](Lanes at) {
          const CollisionRange range = range_of(at);
          at.store(begins, range.begin);
          at.store(sizes, select(reader.is_usable(at.safe_index()), range.size, -1));
        },
        Work::medium);
  }
};

/// Gives each of the `candidates` its track and collision, and its group; or `n_groups` if it fails a cut.
Buffer<int> assign_groups(Executor& executor, const TrackSource& source, const Ranges& ranges,
                          const ImpactWeights& weights, DaughterCuts cuts, int n_groups,
                          const Buffer<Record<Candidate>>& candidates, View<int> is_primary) {
  const bool has_tpc_only = source.is_of_tracker || source.times == TrackSource::Times::nanoseconds;
  if (!has_tpc_only) cuts.of_tpc_only = cuts.of_others;
  const bool cuts_on_errors = cuts.of_tpc_only.d_min_sigmas + cuts.of_others.d_min_sigmas > 0;
  const bool cuts_in_z = cuts_on_errors || cuts.of_tpc_only.dz_max + cuts.of_others.dz_max > 0;
  const int n = candidates.size();
  auto groups = executor.allocate<int>(n);
  executor.for_lanes(
      n,
      [=, begins = ranges.begin.view(), offsets = ranges.size.view(), listed = ranges.listed.view(),
       candidates = candidates.view(), groups = groups.view()](Lanes at) {
        // Mostly each track is one candidate, and there is nothing to search for.
        const Int number = at.safe_index(), guess = min(number, source.n_tracks - 1);
        const auto [from, to] = gather_row<2>(offsets, guess);
        const Int row = any(number < from || number >= to) ? owner_of(offsets, source.n_tracks, number) : guess;
        const Candidate own{row, gather(listed, gather(begins, row) + number - gather(offsets, row))};
        const AlignedTrack track = source.under(row, own.collision);
        const Vec3 vertex = source.collisions[own.collision];
        const Float impact = track.helix().distance_from(vertex.xy());
        const Mask is_positive = track.path.q_pt > 0.0F;
        Mask is_kept = impact >= select(is_positive, Float(cuts.d_min_pos), cuts.d_min_neg) && impact <= cuts.d_max;
        if (cuts_in_z) {
          const auto its = [&, is_tpc_only = source.is_tpc_only(row)](float PrimaryCuts::* cut) {
            return select(is_tpc_only, Float(cuts.of_tpc_only.*cut), cuts.of_others.*cut);
          };
          const Float dz = track.helix().impact_on(vertex).z, dz_max = its(&PrimaryCuts::dz_max);
          const Across weight = weights.of(row, track, vertex);
          const Float chi2 = fma(square(impact), weight.y, square(dz) * weight.z);
          const Mask points_to_it = chi2 >= 0.0F && chi2 < square(its(&PrimaryCuts::d_min_sigmas));
          Shared::write(is_primary, row, 1, at.active() && points_to_it);
          is_kept = is_kept && (dz_max == 0.0F || abs(dz) <= dz_max);
        }
        scatter_record(candidates, at.index(), own, at.active());
        at.store(groups, select(is_kept, own.collision * 2 + ones_where(is_positive), n_groups));
      },
      Work::medium);
  // A primary of one collision would seem a secondary under its neighbours.
  executor.for_lanes(cuts_on_errors ? n : 0, [=, candidates = candidates.view(), groups = groups.view()](Lanes at) {
    const Int row = gather_record<Candidate>(candidates, at.safe_index()).row;
    const Mask is_spared = cuts.keeps_electrons ? source.may_be_electron(row) : Mask(false);
    at.store(groups, select(gather(is_primary, row) != 0 && !is_spared, n_groups, at.load(groups)));
  });
  return groups;
}

/// Keeps the candidates whose impact parameter passes, and groups them.
Daughters group(Executor& executor, const TrackSource& source, const Ranges& ranges, const ImpactWeights& weights,
                const DaughterCuts& cuts) {
  const auto sizes = ranges.size.view();
  Daughters daughters{.collisions = source.collisions};
  daughters.skipped_rows = compact<true>(executor, source.n_tracks, [sizes](Lanes at) { return at.load(sizes) < 0; });
  executor.for_lanes(source.n_tracks, [sizes](Lanes at) { at.store(sizes, max(at.load(sizes), 0)); });
  const auto candidates = executor.allocate<Record<Candidate>>(scan(executor, sizes, source.n_tracks));
  const int n_groups = checked_count(std::size_t{2} * source.n_collisions, "collisions");
  daughters.points_to_beam = executor.filled(source.n_tracks, 0);
  daughters.group =
      assign_groups(executor, source, ranges, weights, cuts, n_groups, candidates, daughters.points_to_beam.view());
  auto order = count_to(executor, candidates.size());
  sort_by_key(executor, daughters.group, order, bits_below(n_groups + 1));
  daughters.group_begin = offsets_of(executor, daughters.group, n_groups);
  const int n = executor.read(daughters.group_begin.view() + n_groups);
  daughters.group.shrink_to(n);

  const auto make = [&]<class T>(Buffer<T>& buffer) { return (buffer = executor.allocate<T>(n)).view(); };
  executor.for_lanes(
      n,
      [source, moves = cuts.move_to_collision, candidates = candidates.view(), order = order.view(),
       tracks = make(daughters.tracks), rows = make(daughters.row), radii = make(daughters.first_radius),
       abscissas = make(daughters.abscissa), impacts = make(daughters.impact)](Lanes at) {
        const auto own = gather_record<Candidate>(candidates, at.load(order));
        const Vec3 vertex = source.collisions[own.collision];
        AlignedTrack track = source.under(own.row, own.collision);
        at.store(radii, source.first_radius(track));
        scatter_record(impacts, at.index(), track.helix().impact_on(vertex), at.active());
        if (moves) track.path.advance(track.helix().arc_towards(vertex.xy()), track.bending);
        scatter_record(tracks, at.index(), track.capped(), at.active());
        at.store(abscissas, dot(track.path.direction, track.path.position - origin_for(vertex)));
        at.store(rows, own.row);
      },
      Work::medium);
  return daughters;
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
Ranges ranges_by_event(Executor& executor, const TrackSource& source, const tpc::Tracks& tracks,
                       const Collisions& collisions) {
  const auto events = executor.input(collisions.event);
  RowsByNumber by_event = group_by_number(executor, events, source.n_collisions);
  constexpr int sign = std::numeric_limits<int>::min(); // Flipped, so that unsigned numbers sort as ints.
  const auto keys = executor.allocate<int>(by_event.size());
  executor.for_lanes(
      keys.size(), [events, begin = by_event.begin.view(), rows = by_event.rows.view(), keys = keys.view()](Lanes at) {
        at.store(keys, gather(events, gather(rows, at.load(begin))) ^ sign);
      });
  Ranges ranges(executor, source, std::move(by_event.rows));
  ranges.fill(executor, source,
              [own = executor.input(tracks.event), keys = keys.view(), n = keys.size(),
               begin = by_event.begin.view()](Lanes at) {
                const Int key = at.load(own) ^ sign, place = lower_bound(keys, n, key);
                const Mask has_any = place < n && gather(keys, place, place < n) == key;
                const Int first = gather(begin, place);
                return CollisionRange{first, gather(begin, place + ones_where(has_any)) - first};
              });
  return ranges;
}

Ranges ranges_by_time(Executor& executor, const TrackSource& source, const tpc::Tracks& tracks,
                      const tpc::Conditions& conditions) {
  TimeOrder by_time = order_by_time(executor, source.bins.of_collision, source.n_collisions);
  const Timing timing{executor.input(tracks.z),
                      source.bins.time0,
                      executor.input(tracks.time_min),
                      executor.input(tracks.time_max),
                      source.bins.side,
                      !tracks.time_min.empty() && !tracks.time_max.empty(),
                      conditions.drift_cm_per_bin,
                      conditions.drift_length_cm()};
  Ranges ranges(executor, source, std::move(by_time.collision));
  ranges.fill(executor, source, [timing, keys = by_time.key.view(), n = source.n_collisions](Lanes at) {
    const auto range = timing.allowed(at);
    const Int first = lower_bound(keys, n, time_key(range.from));
    return CollisionRange{first,
                          select(timing.is_usable(at), lower_bound(keys, n, time_key(range.to) + 1) - first, -1)};
  });
  return ranges;
}

/// Adds the neighbours of each track's own collision, as far as its times allow.
void widen_by_times(Executor& executor, const TrackSource& source, const Tracks& tracks, const Collisions& collisions,
                    const Ranges& ranges) {
  executor.for_each(source.n_tracks, [own = source.nanoseconds.own_collision, drift = source.nanoseconds.drift,
                                      n = source.n_collisions, earliest = executor.input(tracks.earliest_ns),
                                      latest = executor.input(tracks.latest_ns),
                                      times = executor.input(collisions.time_ns), begins = ranges.begin.view(),
                                      sizes = ranges.size.view()](int row) {
    constexpr float longest = 1e8F; // ns; far above a drift, and within what `TrackSource` can shift by.
    const bool is_sound = abs(earliest[row]) <= longest && abs(latest[row]) <= longest && abs(drift[row]) <= 1;
    if (!is_sound) sizes[row] = -1;
    if (sizes[row] < 0 || own[row] < 0) return;
    // A time that goes back, as between two runs, gives a huge difference.
    const auto limit = [](float ns) { return static_cast<std::uint64_t>(truncate(max(ns, 0.0F))); };
    int begin = own[row], end = begin + 1;
    while (begin > 0 && times[own[row]] - times[begin - 1] < limit(-earliest[row])) --begin;
    while (end < n && times[end] - times[own[row]] < limit(latest[row])) ++end;
    begins[row] = begin;
    sizes[row] = end - begin;
  });
}

} // namespace

Daughters select_daughters(Executor& executor, const TrackSource& source, const Tracks& tracks,
                           const Collisions& collisions, const DaughterCuts& cuts) {
  const auto own = source.nanoseconds.own_collision;
  const Ranges ranges(executor, source, count_to(executor, source.n_collisions));
  ranges.fill(executor, source, [own, n_if_unassigned = cuts.try_unassigned ? source.n_collisions : 0](Lanes at) {
    return CollisionRange{max(at.load(own), 0), select(at.load(own) < 0, Int(n_if_unassigned), 1)};
  });
  if (source.times == TrackSource::Times::nanoseconds) widen_by_times(executor, source, tracks, collisions, ranges);
  Daughters daughters = group(executor, source, ranges, {}, cuts);
  if (!cuts.try_unassigned)
    daughters.n_unassigned =
        compact<true>(executor, source.n_tracks, [own](Lanes at) { return at.load(own) < 0; }).size();
  return daughters;
}

Daughters select_daughters(Executor& executor, const TrackSource& source, const tpc::Tracks& tracks,
                           const Collisions& collisions, const tpc::Conditions& conditions, const DaughterCuts& cuts) {
  const auto passages = pass_beam(executor, tracks, conditions);
  const Ranges ranges = source.times == TrackSource::Times::bins
                            ? ranges_by_time(executor, source, tracks, conditions)
                            : ranges_by_event(executor, source, tracks, collisions);
  return group(executor, source, ranges, {true, passages.view()}, cuts);
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
