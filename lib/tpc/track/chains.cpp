#include "tpc/track/chains.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// A flat looper can bite its own tail. Such a ring is opened at its lowest end.
Buffer<int> without_rings(Executor& executor, const Legs& legs) {
  auto opened = executor.allocate<int>(2 * legs.count);
  executor.for_each(opened.size(), [links = legs.links.view(), opened = opened.view()](int own) {
    const int joint = min(own, links[own]);
    int end = links[own];
    // Going round, stop at an open end, at a lower joint, or back at this one.
    while (end != no_end && (end ^ 1) != own && min(end ^ 1, links[end ^ 1]) > joint) end = links[end ^ 1];
    opened[own] = (end ^ 1) == own ? no_end : links[own];
  });
  return opened;
}

/// What lies behind each of some open ends.
struct Walks {
  Buffer<int> far_end, n_hits;
  Buffer<float> z_shift;
};

Walks walk_chains(Executor& executor, const Legs& legs, const Buffer<int>& ends) {
  const int n = ends.size();
  Walks walks{executor.allocate<int>(n), executor.allocate<int>(n + 1), executor.allocate<float>(n)};
  executor.for_each(n, [legs = legs.views(), ends = ends.view(), far_end = walks.far_end.view(),
                        n_hits = walks.n_hits.view(), z_shift = walks.z_shift.view()](int i) {
    n_hits[i] = 0;
    z_shift[i] = 0;
    for (int end = ends[i]; end != no_end; end = legs.links[end ^ 1]) {
      n_hits[i] += legs.begin[end / 2 + 1] - legs.begin[end / 2];
      if (legs.z_shifts[end / 2] != 0) z_shift[i] = legs.z_shifts[end / 2];
      far_end[i] = end ^ 1;
    }
  });
  return walks;
}

/// A track flies outwards. One that turns round loses momentum on its way; where that does not show, it is taken to
/// fly away from the central electrode, unless it is flat.
Mask comes_first(const TrackState& a, const TrackState& b, Int n_hits, Mask if_equal) {
  const Float outwards = length(b.path.position) - length(a.path.position);
  const Mask turns = to_float(n_hits) > fma(abs(outwards), 1.4F, 15.0F);
  const Float rise = side_of(b.sector) * (b.z_origin + b.path.z) - side_of(a.sector) * (a.z_origin + a.path.z);
  const auto per_momentum = [](const Trajectory& path) { return abs(path.q_pt) / sqrt(fma(path.tgl, path.tgl, 1.0F)); };
  const Float loss = per_momentum(b.path) - per_momentum(a.path);
  const Mask loss_shows =
      square(loss) > a.path.cov(Parameter::q_pt, Parameter::q_pt) + b.path.cov(Parameter::q_pt, Parameter::q_pt);
  const Float lead = select(turns && loss_shows, loss, select(turns && abs(rise) > 5.0F, rise, outwards));
  return lead > 0.0F || (!(lead < 0.0F) && if_equal);
}

/// As near to z = 0 at the beam as keeps both ends within the drift length.
Float likely_z_shift(const TrackState& first, const TrackState& last, float bending) {
  const auto to_electrode = [&](const TrackState& state, Float z) {
    return -side_of(state.sector) * (state.z_origin + z);
  };
  const Float a = to_electrode(first, first.path.z), b = to_electrode(last, last.path.z);
  return max(min(to_electrode(first, z_at_beam(first.path.helix(bending))), min(a, b) + tpc::drift_length), max(a, b));
}

} // namespace

Buffer<int> find_starts(Executor& executor, Legs& legs, int min_hits) {
  legs.links = without_rings(executor, legs);
  const auto ends =
      compact(executor, legs.links.size(), [links = legs.links.view()](Lanes at) { return at.load(links) == no_end; });
  const Walks walks = walk_chains(executor, legs, ends);
  const auto starts = compact(executor, ends.size(),
                              [min_hits, legs = legs.views(), ends = ends.view(), far_end = walks.far_end.view(),
                               n_hits = walks.n_hits.view()](Lanes at) {
                                const Int own = at.load(ends), other = at.load(far_end);
                                return at.load(n_hits) >= min_hits &&
                                       comes_first(legs.state(own), legs.state(other), at.load(n_hits), own < other);
                              });
  return take(executor, ends, starts);
}

Chains chains_from(Executor& executor, const TrackingContext& context, const Legs& legs, const Buffer<int>& starts) {
  const int n = starts.size();
  Walks walks = walk_chains(executor, legs, starts);
  const int n_entries = scan(executor, walks.n_hits.view(), n);
  Chains chains{
      std::move(walks.n_hits),           executor.allocate<int>(n_entries),        executor.allocate<int>(n_entries),
      take(executor, legs.ends, starts), take(executor, legs.ends, walks.far_end), std::move(walks.z_shift),
      executor.allocate<std::uint8_t>(n)};
  executor.for_warps(n,
                     [starts = starts.view(), legs = legs.views(), begin = chains.begin.view(),
                      hits = chains.hits.view(), owners = chains.chain_of_entry.view()](const Warp& warp, int chain) {
                       int entry = begin[chain];
                       for (int end = starts[chain]; end != no_end; end = legs.links[end ^ 1]) {
                         const int first = legs.begin[end / 2], size = legs.begin[end / 2 + 1] - first;
                         warp.for_each(size, [&](int i) {
                           hits[entry + i] = legs.hit_at_seat[first + (end % 2 == 0 ? i : size - 1 - i)];
                           owners[entry + i] = chain;
                         });
                         entry += size;
                       }
                     });
  executor.for_lanes(
      n,
      [bending = context.bending, first = chains.first_ends.view(), last = chains.last_ends.view(),
       shifts = chains.z_shifts.view(), crosses = chains.crosses.view()](Lanes at) {
        const Float likely = likely_z_shift(gather_record<TrackState>(first, at.safe_index()),
                                            gather_record<TrackState>(last, at.safe_index()), bending);
        const Mask is_known = at.load(shifts) != 0.0F;
        at.store(crosses, ones_where(is_known));
        at.store(shifts, select(is_known, at.load(shifts), likely));
      },
      Work::medium);
  return chains;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
