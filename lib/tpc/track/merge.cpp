#include "tpc/track/merge.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

constexpr int no_end = -1;

/// Follows on from a leg's end until the track runs into the end of another leg, and along its hits.
struct Bridge {
  static constexpr int most_steps = 127;
  static constexpr int hits_to_confirm = 6;
  static constexpr int most_skipped = 12; ///< Of the other leg's hits, before the first that is met.
  static constexpr float most_missed = 14;

  TrackingContext context;
  Legs::Views legs;
  View<int> targets, ranks; ///< For each end: the end that it leads to, and its bid; lower is better.

  void operator()(Lanes at) const {
    const Int own = at.safe_index();
    const auto own_seats = gather_row<2>(legs.begin, own >> 1);
    const auto is_foreign = [&](const Hit& hit) { return hit.seat < own_seats[0] || hit.seat >= own_seats[1]; };
    const TrackState start = legs.state(own);
    Follower follower(context, start);

    Int leg = -1, n_met = 0, first_seat = 0, last_seat = 0, n_steps = 0;
    Mask is_alive = at.active();
    for (int i = 0; i < most_steps && any(is_alive); ++i) {
      const auto step = follower.step(is_alive, is_foreign);
      const Mask meets = step.has_hit && step.seat != Hit::unused;
      const Int owner = gather(legs.leg_at_seat, step.seat, meets);
      const Mask is_new = meets && owner != leg;
      leg = select(is_new, owner, leg);
      first_seat = select(is_new, step.seat, first_seat);
      last_seat = select(meets, step.seat, last_seat);
      n_met = select(is_new, 0, n_met) + ones_where(meets);
      n_steps = n_steps + ones_where(is_alive);
      is_alive = is_alive && n_met < hits_to_confirm && !follower.is_lost(most_missed);
    }

    const auto [begin, end] = gather_row<2>(legs.begin, max(leg, 0));
    const Mask enters_at_last = last_seat < first_seat;
    const Int target = max(leg, 0) * 2 + ones_where(enters_at_last);
    const Mask holds = n_met >= hits_to_confirm &&
                       select(enters_at_last, end - 1 - first_seat, first_seat - begin) <= most_skipped &&
                       is_same_particle(start.path, legs.state(target).path);
    at.store(targets, select(holds, target, no_end));
    at.store(ranks, n_steps * (2 * Legs::max_count) + own);
  }

  /// The two head towards each other, so their curvatures and slopes are opposite.
  static Mask is_same_particle(const Trajectory& a, const Trajectory& b) {
    const auto agree = [&](int parameter, Float x, Float y, float tolerance) {
      return square(x + y) <
             25.0F * (a.cov(parameter, parameter) + b.cov(parameter, parameter)) + square(tolerance * x);
    };
    return agree(Parameter::q_pt, a.q_pt, b.q_pt, 0.2F) &&
           (agree(Parameter::tgl, a.tgl, b.tgl, 0.2F) || abs(a.tgl + b.tgl) < 0.1F);
  }
};

/// For each end, the end that it is joined to, or `no_end`. A bridge holds if it is the best bid at both its ends.
Buffer<int> link_ends(Executor& executor, const TrackingContext& context, const Legs& legs) {
  const int n = 2 * legs.count;
  const auto targets = executor.allocate<int>(n), ranks = executor.allocate<int>(n);
  const Bridge bridges{context, legs.views(), targets.view(), ranks.view()};
  executor.for_lanes(n, bridges, Work::heavy);

  const auto best = executor.filled(n, std::numeric_limits<int>::max());
  executor.for_lanes(n, [targets = targets.view(), ranks = ranks.view(), best = best.view()](Lanes at) {
    const Mask bids = at.active() && at.load(targets) != no_end;
    Shared::lower_to(best, at.index(), at.load(ranks), bids);
    Shared::lower_to(best, at.load(targets), at.load(ranks), bids);
  });
  auto links = executor.filled(n, no_end);
  executor.for_lanes(
      n, [targets = targets.view(), ranks = ranks.view(), best = best.view(), links = links.view()](Lanes at) {
        const Int target = at.load(targets), rank = at.load(ranks);
        const Mask bids = at.active() && target != no_end;
        const Mask wins = bids && at.load(best) == rank && gather(best, target, bids) == rank;
        scatter(links, at.index(), target, wins);
        scatter(links, target, at.index(), wins);
      });
  return links;
}

/// A flat looper can bite its own tail. Such a ring is opened at its lowest end.
Buffer<int> without_rings(Executor& executor, const Buffer<int>& links) {
  auto opened = executor.allocate<int>(links.size());
  executor.for_each(links.size(), [links = links.view(), opened = opened.view()](int own) {
    const int joint = min(own, links[own]);
    int end = links[own];
    // Going round, stop at an open end, at a lower joint, or back at this one.
    while (end != no_end && (end ^ 1) != own && min(end ^ 1, links[end ^ 1]) > joint) end = links[end ^ 1];
    opened[own] = (end ^ 1) == own ? no_end : links[own];
  });
  return opened;
}

/// What lies behind each open end.
struct Walks {
  Buffer<int> far_end, n_hits, n_turns;
};

Walks walk_chains(Executor& executor, const Legs& legs, const Buffer<int>& links) {
  const int n = links.size();
  Walks walks{executor.filled(n, 0), executor.filled(n, 0), executor.filled(n, 0)};
  executor.for_each(n, [links = links.view(), begin = legs.begin.view(), far_end = walks.far_end.view(),
                        n_hits = walks.n_hits.view(), n_turns = walks.n_turns.view()](int own) {
    if (links[own] != no_end) return;
    for (int end = own; end != no_end; end = links[end ^ 1]) {
      n_turns[own] += end != own && end % 2 == far_end[own] % 2 ? 1 : 0;
      n_hits[own] += begin[end / 2 + 1] - begin[end / 2];
      far_end[own] = end ^ 1;
    }
  });
  return walks;
}

/// A track flies outwards. One that turns round is taken to fly away from the central electrode, unless it is flat.
Mask comes_first(const TrackState& a, const TrackState& b, Mask turns, Mask if_equal) {
  const Float rise = side_of(a.sector) * ((b.z_origin + b.path.z) - (a.z_origin + a.path.z));
  const Float lead = select(turns && abs(rise) > 5.0F, rise, length(b.path.position) - length(a.path.position));
  return lead > 0.0F || (!(lead < 0.0F) && if_equal);
}

} // namespace

Chains merge_legs(Executor& executor, const TrackingContext& context, const Legs& legs, int min_hits) {
  const auto links = without_rings(executor, link_ends(executor, context, legs));
  const Walks walks = walk_chains(executor, legs, links);
  const auto starts =
      compact(executor, links.size(),
              [min_hits, legs = legs.views(), far_end = walks.far_end.view(), n_hits = walks.n_hits.view(),
               n_turns = walks.n_turns.view()](Lanes at) {
                const Int other = at.load(far_end);
                return at.load(n_hits) >= min_hits && comes_first(legs.state(at.safe_index()), legs.state(other),
                                                                  at.load(n_turns) > 0, at.index() < other);
              });

  const int n = starts.size();
  Chains chains{.begin = executor.allocate<int>(n + 1),
                .last_ends = take(executor, legs.ends, take(executor, walks.far_end, starts))};
  executor.for_lanes(n, [starts = starts.view(), n_hits = walks.n_hits.view(), counts = chains.begin.view()](Lanes at) {
    at.store(counts, gather(n_hits, at.load(starts)));
  });
  const int n_hits = scan(executor, chains.begin.view(), n);
  chains.hits = executor.allocate<int>(n_hits);
  chains.track_of_hit = executor.allocate<int>(n_hits);
  executor.for_each(n, [starts = starts.view(), links = links.view(), legs = legs.views(), begin = chains.begin.view(),
                        hits = chains.hits.view(), track_of_hit = chains.track_of_hit.view()](int track) {
    int next = begin[track];
    for (int end = starts[track]; end != no_end; end = links[end ^ 1]) {
      const int first = legs.begin[end / 2], last = legs.begin[end / 2 + 1] - 1;
      for (int i = 0; i <= last - first; ++i, ++next) {
        hits[next] = legs.hit_at_seat[end % 2 == 0 ? first + i : last - i];
        track_of_hit[next] = track;
      }
    }
  });
  return chains;
}

} // namespace driftlane::DRIFTLANE_BACK_END
