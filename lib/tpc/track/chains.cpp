#include "tpc/track/chains.hpp"

#include "tpc/track/direction.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// A flat looper can bite its own tail. Such a ring is opened at its lowest end.
Buffer<int> without_rings(Executor& executor, const Segments& segments) {
  auto opened = executor.allocate<int>(2 * segments.count);
  executor.for_each(opened.size(), [views = segments.views(), opened = opened.view()](int own) {
    const auto joint_at = [&](int end) { return min(end, views.links[end]); };
    End end{views.links[own]};
    // Going round, stop at an open end, at a lower joint, or back at this one.
    while (end.exists() && end.opposite().number != own && joint_at(end.opposite().number) > joint_at(own))
      end = views.after(end);
    opened[own] = end.opposite().number == own ? End::none().number : views.links[own];
  });
  return opened;
}

/// What lies behind each of some open ends.
struct Walks {
  Buffer<int> far_end, n_hits;
  Buffer<float> z_shift;
};

Walks walk_chains(Executor& executor, const Segments& segments, const Buffer<int>& ends) {
  const Count& n = ends.count();
  Walks walks{executor.allocate<int>(n), executor.allocate<int>(n + 1), executor.allocate<float>(n)};
  executor.for_each(n, [segments = segments.views(), ends = ends.view(), far_end = walks.far_end.view(),
                        n_hits = walks.n_hits.view(), z_shift = walks.z_shift.view()](int i) {
    n_hits[i] = 0;
    z_shift[i] = 0;
    for (End end{ends[i]}; end.exists(); end = segments.after(end)) {
      n_hits[i] += segments.size_of(end.segment());
      for (const End either : {end, end.opposite()}) {
        if (segments.z_shifts[either.number] != 0) z_shift[i] = segments.z_shifts[either.number];
      }
      far_end[i] = end.opposite().number;
    }
  });
  return walks;
}

/// As near to z = 0 at the beam as keeps both ends within the drift length.
Float likely_z_shift(const Context& context, const TrackState& first, const TrackState& last) {
  if (!context.model.is_continuous) return 0.0F;
  const auto to_electrode = [&](const TrackState& state, Float z) {
    return -context.model.shift_sign(state.volume) * (state.z_origin + z);
  };
  const Float a = to_electrode(first, first.path.z), b = to_electrode(last, last.path.z);
  return max(min(to_electrode(first, z_at_beam(context.helix(first))), min(a, b) + context.model.drift_length),
             max(a, b));
}

/// Whether the chain with these two ends may go on beyond its slab, and the seam there can hold it all.
Mask is_for_seam(const Context& context, const TrackState& end, const TrackState& other) {
  const Slabs& slabs = context.index.slabs;
  if (!slabs.has_seams()) return false;
  const tpc::TrackerSettings& settings = context.settings;
  const Float depth = Slabs::depth(end.volume, end.z()), edge = slabs.nearest_edge(depth);
  const Float arc = select(context.model.may_go_on(context.helix(end)), settings.gap_cm, unseeded_arc);
  return may_reach(context, end, edge, arc) &&
         max(abs(depth - edge), abs(Slabs::depth(other.volume, other.z()) - edge)) <
             slabs.seam_reach - settings.window_cm;
}

} // namespace

Buffer<int> find_starts(Executor& executor, const Context& context, Segments& segments) {
  segments.links = without_rings(executor, segments);
  const auto views = segments.views();
  const auto ends =
      compact(executor, segments.links.size(), [views](Lanes at) { return views.is_open({at.safe_index()}); });
  const Walks walks = walk_chains(executor, segments, ends);
  const auto is_start = executor.allocate<std::uint8_t>(ends.count());
  executor.for_lanes(
      ends.count(),
      [context, views, ends = ends.view(), far_end = walks.far_end.view(), n_hits = walks.n_hits.view(),
       is_start = is_start.view()](Lanes at) {
        // Both ends of a chain must come to the same answer, so both ask for the lower one.
        const Int own = at.load(ends), other = at.load(far_end);
        const TrackState a = views.state({min(own, other)}), b = views.state({max(own, other)});
        const Mask lower_is_first = odds_of_direction(context, a, b, at.load(n_hits)) > 0.0F;
        at.store(is_start, ones_where(at.load(n_hits) >= context.settings.min_clusters &&
                                      select(lower_is_first, min(own, other), max(own, other)) == own &&
                                      !is_for_seam(context, a, b) && !is_for_seam(context, b, a)));
      },
      Work::medium);
  return compact(
      executor, ends.count(), [flags = is_start.view()](Lanes at) { return at.load(flags) != 0; },
      [ends = ends.view()](Lanes at) { return at.load(ends); });
}

Chains chains_from(Executor& executor, const Context& context, const Segments& segments, const Buffer<int>& starts) {
  Walks walks = walk_chains(executor, segments, starts);
  const int n_entries = scan(executor, walks.n_hits.view(), starts.count()).value(), n = starts.size();
  Chains chains{.begin = std::move(walks.n_hits),
                .hits = executor.allocate<int>(n_entries),
                .chain_of_entry = executor.allocate<int>(n_entries),
                .first_ends = take(executor, segments.ends, starts),
                .last_ends = take(executor, segments.ends, walks.far_end),
                .z_shifts = std::move(walks.z_shift),
                .crosses = executor.allocate<std::uint8_t>(n)};
  executor.for_warps(n,
                     [starts = starts.view(), segments = segments.views(), begin = chains.begin.view(),
                      hits = chains.hits.view(), owners = chains.chain_of_entry.view()](const Warp& warp, int chain) {
                       int entry = begin[chain];
                       for (End end{starts[chain]}; end.exists(); end = segments.after(end)) {
                         const int first = segments.begin[end.segment()], size = segments.size_of(end.segment());
                         warp.for_each(size, [&](int i) {
                           hits[entry + i] = segments.hit_in_slot[first + (end.is_last() ? size - 1 - i : i)];
                           owners[entry + i] = chain;
                         });
                         entry += size;
                       }
                       expect(entry == begin[chain + 1], "a chain fills its entries");
                     });
  executor.for_lanes(
      n,
      [context, first = chains.first_ends.view(), last = chains.last_ends.view(), shifts = chains.z_shifts.view(),
       crosses = chains.crosses.view()](Lanes at) {
        const Float likely =
            likely_z_shift(context, context.corrected(gather_record<TrackState>(first, at.safe_index())),
                           context.corrected(gather_record<TrackState>(last, at.safe_index())));
        const Mask is_known = at.load(shifts) != 0.0F;
        at.store(crosses, ones_where(is_known));
        at.store(shifts, select(is_known, at.load(shifts), likely));
      },
      Work::medium);
  return chains;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
