#include "tpc/track/bridges.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// A start is an end, and whether to go on from there on the other side of the central electrode.
template <class I> I end_of(I start) { return start >> 1; }
Mask crosses(Int start) { return has_bits(start, 1); }

/// The same track on the other side, if the electrode is right where it is.
TrackState across_electrode(TrackState state) {
  state.z_origin = -(state.z_origin + state.path.z);
  state.path.z = 0.0F;
  state.path.cov(1, 1) = state.path.cov(1, 1) + fma(square(state.path.tgl), 4.0F, 0.25F);
  state.sector = state.sector + select(state.sector < tpc::sectors_per_side, 1, -1) * tpc::sectors_per_side;
  return state;
}

/// What becomes of each start.
struct Outcomes {
  View<Record<TrackState>> states; ///< At the last hit.
  View<int> targets;               ///< The end that it leads to.
  View<int> bids;                  ///< For that link; lower is better.
  View<int> is_unfinished;
  View<float> z_shifts;
};

/// Follows on from an end until the track is lost, or runs into the end of another leg and along its hits.
struct Bridge {
  static constexpr int hits_to_confirm = 6;
  static constexpr int most_skipped = 12; ///< Of the other leg's hits, before the first that is met.
  static constexpr float most_missed = 14;

  TrackingContext context;
  Legs::Views legs;
  View<const int> starts;
  int most_steps;
  bool joins_legs;
  Contest::Views contest;
  Outcomes outcomes;

  /// The leg that is being run into.
  struct Meeting {
    Int leg = -1, n_met = 0, first_seat = 0, last_seat = 0;
    Int n_hits_before = 0;
  };

  void operator()(Lanes at) const {
    const Int start = gather(starts, at.safe_index()), own = end_of(start);
    const auto own_seats = gather_row<2>(legs.begin, own >> 1);
    const auto is_foreign = [&](const Hit& hit) { return hit.seat < own_seats[0] || hit.seat >= own_seats[1]; };
    const TrackState origin = legs.state(own);
    Follower follower(context, select_record(crosses(start), across_electrode(origin), origin));

    Meeting meeting;
    // Chance hits are rare and poor, so an open leg ends where its score is highest.
    Float score = 0.0F, best_score = 0.0F;
    TrackState best_state = origin;
    Int n_hits = 0, n_best_hits = 0, n_steps = 0;
    Mask is_alive = at.active();
    for (int i = 0; i < most_steps && any(is_alive); ++i) {
      const auto step = follower.step(is_alive, is_foreign);
      const Mask meets = step.has_hit && step.seat != Hit::unused, takes = step.has_hit && !meets;
      contest.note(at.index(), n_hits, step.hit, takes);
      n_hits = n_hits + ones_where(takes);
      score = score + select(takes, 1.0F - step.chi2 * 0.1F, step.missed * -0.5F);
      const Mask is_best = takes && score > best_score;
      best_score = select(is_best, score, best_score);
      best_state = select_record(is_best, follower.state(), best_state);
      n_best_hits = select(is_best, n_hits, n_best_hits);

      const Int owner = gather(legs.leg_at_seat, step.seat, meets);
      meeting = select_record(meets && owner != meeting.leg, Meeting{owner, 0, step.seat, step.seat, n_hits}, meeting);
      meeting.last_seat = select(meets, step.seat, meeting.last_seat);
      meeting.n_met = meeting.n_met + ones_where(meets);
      n_steps = n_steps + ones_where(is_alive);
      is_alive =
          is_alive && meeting.n_met < hits_to_confirm && !follower.is_lost(select(crosses(start), 4.0F, most_missed));
    }

    const Int target = target_of(meeting, follower.state().path);
    const Mask has_target = target != no_end;
    scatter_record(outcomes.states, at.index(), best_state, at.active());
    at.store(outcomes.targets, target);
    at.store(outcomes.bids, n_steps * Legs::max_count + at.index());
    at.store(outcomes.is_unfinished, ones_where(is_alive));
    at.store(outcomes.z_shifts, select(crosses(start), z_shift_between(origin, legs.state(max(target, 0))), 0.0F));
    at.store(contest.n_hits, select(has_target, meeting.n_hits_before, n_best_hits));
    at.store(contest.standing, select(crosses(start), Contest::Standing::out, Contest::Standing::open));
  }

  [[nodiscard]] Int target_of(const Meeting& meeting, const Trajectory& arrived) const {
    const Int leg = max(meeting.leg, 0);
    const auto [begin, end] = gather_row<2>(legs.begin, leg);
    const Mask enters_at_last = meeting.last_seat < meeting.first_seat;
    const Int target = leg * 2 + ones_where(enters_at_last);
    const Int n_skipped = select(enters_at_last, end - 1 - meeting.first_seat, meeting.first_seat - begin);
    const Mask holds = Mask(joins_legs) && meeting.n_met >= hits_to_confirm && n_skipped <= most_skipped &&
                       gather(legs.links, target) == no_end && is_same_particle(arrived, legs.state(target).path);
    return select(holds, target, no_end);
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

  /// The shift that makes z continuous between two ends on different sides.
  [[nodiscard]] Float z_shift_between(const TrackState& a, const TrackState& b) const {
    const Helix helix = a.path.helix(context.bending);
    const Float a_at_b = fma(helix.arc_towards(b.path.position), helix.tgl, helix.z);
    return 0.5F * side_of(a.sector) * ((b.z_origin - a.z_origin) + (b.path.z - a_at_b));
  }
};

/// Each end as it is; then, across the electrode, those that head there.
Buffer<int> list_starts(Executor& executor, const TrackingContext& context, const Legs& legs, const Buffer<int>& ends,
                        bool may_cross) {
  const auto start_at = [n = ends.size(), ends = ends.view()](Int i) {
    return gather(ends, select(i < n, i, i - n)) * 2 + ones_where(i >= n);
  };
  auto starts = compact(executor, 2 * ends.size(), [=, legs = legs.views(), bending = context.bending](Lanes at) {
    const Int start = start_at(at.safe_index());
    const TrackState state = legs.state(end_of(start));
    return gather(legs.links, end_of(start)) == no_end && may_go_on(state.path.helix(bending)) &&
           (!crosses(start) || (Mask(may_cross) && side_of(state.sector) * state.path.tgl < 0.0F));
  });
  executor.for_lanes(starts.size(), [=, to = starts.view()](Lanes at) { at.store(to, start_at(at.load(to))); });
  return starts;
}

/// A link holds if it is the best bid at both its ends. An end that gets one has no other bridge.
void award_links(Executor& executor, const Legs& legs, const Buffer<int>& starts, const Outcomes& outcomes,
                 const Contest::Views& contest) {
  const auto best_bids = executor.filled(2 * legs.count, std::numeric_limits<int>::max());
  executor.for_lanes(starts.size(), [outcomes, starts = starts.view(), best = best_bids.view()](Lanes at) {
    const Mask bids = at.active() && at.load(outcomes.targets) != no_end;
    Shared::lower_to(best, end_of(at.load(starts)), at.load(outcomes.bids), bids);
    Shared::lower_to(best, at.load(outcomes.targets), at.load(outcomes.bids), bids);
  });
  executor.for_lanes(starts.size(), [=, starts = starts.view(), best = best_bids.view()](Lanes at) {
    using Standing = Contest::Standing;
    const Int target = at.load(outcomes.targets), bid = at.load(outcomes.bids);
    const Int best_here = gather(best, end_of(at.load(starts)));
    const Mask wins = target != no_end && best_here == bid && gather(best, max(target, 0)) == bid;
    const Mask is_sought = best_here != std::numeric_limits<int>::max();
    at.store(contest.standing,
             select(wins, Standing::anchored, select(is_sought, Standing::out, at.load(contest.standing))));
    at.store(outcomes.is_unfinished, select(is_sought, 1, at.load(outcomes.is_unfinished)));
  });
}

/// Gives the ends for the next round: the old ones that had too few steps or lost a bid, and the new ones.
Buffer<int> link_winners(Executor& executor, Legs& legs, const Buffer<int>& starts, const Buffer<int>& winners,
                         const Outcomes& outcomes) {
  const int first_leg = legs.count - winners.size();
  executor.for_each(winners.size(), [=, legs = legs.views(), starts = starts.view(), winners = winners.view()](int i) {
    const auto link = [&](int a, int b) { legs.links[legs.links[a] = b] = a; };
    const int own = winners[i], leg = first_leg + i;
    link(2 * leg, end_of(starts[own]));
    if (outcomes.targets[own] != no_end) link(2 * leg + 1, outcomes.targets[own]);
    legs.z_shifts[leg] = outcomes.z_shifts[own];
  });
  executor.for_lanes(winners.size(), [=, legs = legs.views(), starts = starts.view(),
                                      winners = winners.view()](Lanes at) {
    const Int own = at.load(winners), target = gather(outcomes.targets, own), first_end = 2 * (at.index() + first_leg);
    const TrackState last = select_record(target == no_end, gather_record<TrackState>(outcomes.states, own),
                                          legs.state(max(target, 0)).reversed());
    scatter_record(legs.ends, first_end, legs.state(end_of(gather(starts, own))).reversed(), at.active());
    scatter_record(legs.ends, first_end + 1, last, at.active());
  });

  const auto is_next = executor.filled(2 * legs.count, 0);
  executor.for_lanes(starts.size(), [outcomes, starts = starts.view(), to = is_next.view()](Lanes at) {
    scatter(to, end_of(at.load(starts)), 1, at.active() && at.load(outcomes.is_unfinished) != 0);
  });
  return compact(executor, is_next.size(), [=, links = legs.links.view(), is_next = is_next.view()](Lanes at) {
    return at.load(links) == no_end && (at.load(is_next) != 0 || at.index() >= 2 * first_leg);
  });
}

} // namespace

void extend_legs(Executor& executor, const TrackingContext& context, const Hits& hits, Buffer<int> ends,
                 bool joins_legs, Legs& legs) {
  // Most bridges are short, so the rounds allow ever more steps, and keep the lanes full with those that need them.
  constexpr int most_rounds = 10, first_steps = 32, min_hits = 8;
  for (int round = 0; round < most_rounds && ends.size() > 0; ++round) {
    const auto starts = list_starts(executor, context, legs, ends, joins_legs);
    const int n = starts.size();
    const Contest contest(executor, n);
    const auto states = executor.allocate<Record<TrackState>>(n);
    const auto targets = executor.allocate<int>(n), bids = executor.allocate<int>(n);
    const auto is_unfinished = executor.allocate<int>(n);
    const auto z_shifts = executor.allocate<float>(n);
    const Outcomes outcomes{states.view(), targets.view(), bids.view(), is_unfinished.view(), z_shifts.view()};
    const int most_steps = min(first_steps << round, Contest::most_hits);
    executor.for_lanes(n,
                       Bridge{context, legs.views(), starts.view(), most_steps, joins_legs, contest.views(), outcomes},
                       Work::heavy);
    award_links(executor, legs, starts, outcomes, contest.views());
    ends = link_winners(executor, legs, starts, contest.settle(executor, hits, min_hits, legs), outcomes);
  }
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
