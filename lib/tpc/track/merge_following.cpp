#include "tpc/track/ambiguity.hpp"
#include "tpc/track/merge.hpp"
#include "tpc/track/seeds.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr int no_link = std::numeric_limits<int>::max();

/// An end, and whether to go on from there on the other side of the central electrode.
template <class I> struct StartOf {
  I number;

  static StartOf at(EndOf<I> end, I crosses) { return {2 * end.number + crosses}; }
  [[nodiscard]] EndOf<I> end() const { return {number >> 1}; }
  [[nodiscard]] auto crosses() const { return (number & 1) != 0; }
};
using Starts = StartOf<Int>;

/// The same track on the other side, if the electrode is right where it is.
TrackState across_electrode(const Context& context, TrackState state) {
  constexpr float arc_error = 2, z_error = 0.5F; // cm
  const auto correction = [&] {
    return context.correction(state, -context.model.shift_sign(state.volume) * state.z()).xy;
  };
  const Vec2 before = context.is_distorted() ? correction() : Vec2{0.0F, 0.0F};
  state.z_origin = -state.z();
  state.path.z = 0.0F;
  state.path.cov(1, 1) = state.path.cov(1, 1) + fma(square(state.path.tgl), arc_error * arc_error, z_error * z_error);
  state.volume = state.volume ^ 1;
  if (context.is_distorted()) state.move_by(before - correction(), 0.0F); // Each side has distortions of its own.
  return state;
}

/// What becomes of each start.
struct Outcomes {
  View<Record<TrackState>> states; ///< At the last hit.
  View<int> targets;               ///< The end that it leads to.
  View<int> bids;                  ///< For that link; lower is better.
  View<int> tries_again;
  View<float> z_shifts;
};

/// Follows on from an end until the track is lost, or runs into the end of another segment and along its hits.
struct FollowEnd {
  static constexpr int hits_to_confirm = fewest_hits;
  static constexpr int most_skipped = 12;        ///< Of the other segment's hits, before the first that is met.
  static constexpr float most_missed_across = 4; ///< Rows, beyond the electrode. Most ends are not there.
  static constexpr float cost_per_chi2 = 0.1F, cost_per_miss = 0.5F; ///< In the score, to which each hit adds 1.

  Segments::Views segments;
  View<const int> starts;
  Following following;
  Candidates::Views candidates;
  Outcomes outcomes;

  /// The segment that is being run into.
  struct Meeting {
    Int segment, n_met, first_slot, last_slot;
    Int n_hits_before;
  };

  struct Job {
    Follower follower;
    Int first_own_slot, end_of_own_slots;
    Float most_missed, most_if_silent;
    Meeting meeting;
    Int n_steps, n_hits;
    // Chance hits are rare and poor, so an open segment ends where its score is highest.
    Float score, best_score;
    Int n_best_hits;
  };

  [[nodiscard]] Job start(const Context& context, Int number) const {
    const Starts start{gather(starts, number)};
    const auto [begin, end] = gather_row<2>(segments.begin, start.end().segment());
    const TrackState origin = segments.state(start.end());
    const auto limit = [&](float rows) { return select(start.crosses(), most_missed_across, Float(rows)); };
    return {.follower =
                Follower::at(context, select_record(start.crosses(), across_electrode(context, origin), origin)),
            .first_own_slot = begin,
            .end_of_own_slots = end,
            .most_missed = limit(context.settings.merge_missed_rows),
            .most_if_silent = limit(context.settings.merge_silent_rows),
            .meeting = {-1, 0, 0, 0, 0},
            .n_steps = 0,
            .n_hits = 0,
            .score = 0.0F,
            .best_score = 0.0F,
            .n_best_hits = 0};
  }

  [[nodiscard]] Mask is_foreign(const Job& job, Int hit, Mask mask) const {
    const Int slot = gather(segments.slot_of_hit, hit, mask);
    return slot < job.first_own_slot || slot >= job.end_of_own_slots;
  }

  [[nodiscard]] Mask goes_on(const Context& context, JobBatch<Job, Follower::Search>& batch,
                             const Follower::Step& step) const {
    Job& job = batch.state;
    const Int slot = gather(segments.slot_of_hit, step.hit, step.has_hit);
    const Mask meets = step.has_hit && slot != Segments::no_slot, takes = step.has_hit && !meets;
    candidates.note(batch.job, job.n_hits, step.hit, takes);
    job.n_hits = job.n_hits + ones_where(takes);
    job.score = job.score + select(takes, 1.0F - step.chi2 * cost_per_chi2, step.missed * -cost_per_miss);
    const Mask is_best = takes && job.score > job.best_score;
    job.best_score = select(is_best, job.score, job.best_score);
    job.n_best_hits = select(is_best, job.n_hits, job.n_best_hits);
    // Fewer hits make no segment.
    const Mask may_end_here = is_best && job.n_hits >= fewest_hits;
    if (any(may_end_here)) scatter_record(outcomes.states, batch.job, job.follower.state(), may_end_here);

    Meeting& meeting = job.meeting;
    const Int owner = gather(segments.segment_of_slot, slot, meets);
    meeting = select_record(meets && owner != meeting.segment, Meeting{owner, 0, slot, slot, job.n_hits}, meeting);
    meeting.last_slot = select(meets, slot, meeting.last_slot);
    meeting.n_met = meeting.n_met + ones_where(meets);
    job.n_steps = job.n_steps + 1;
    return meeting.n_met < hits_to_confirm && job.n_steps < Candidates::most_hits && !is_lost(context, batch);
  }

  /// A row that has no hit at all near the track's z may be dead, and cannot lead the track astray.
  static Mask is_lost(const Context& context, const JobBatch<Job, Follower::Search>& batch) {
    const Follower& follower = batch.state.follower;
    Mask has_left = batch.is_busy && context.model.is_beyond_rows(batch.passing.place);
    if (any(has_left)) has_left = has_left && !context.model.may_go_on(context.helix(follower.state()));
    const Mask is_overdue = follower.is_lost(context, batch.state.most_missed);
    const Mask may_wait = batch.is_busy && is_overdue && !follower.is_lost(context, batch.state.most_if_silent);
    if (!any(may_wait)) return has_left || is_overdue;
    const Span z{follower.state().z(), context.settings.window_cm};
    return has_left || (is_overdue && !context.index.is_silent(follower.line(batch.passing.place), z, may_wait));
  }

  void finish(const Context& context, Lanes at, const Job& job) const {
    const Starts start{at.load(starts)};
    const Ends target = target_of(job.meeting, job.follower.state().path);
    at.store(outcomes.targets, target.number);
    at.store(outcomes.bids, job.n_steps * Segments::max_count + at.index());
    const Mask has_crossed = start.crosses() && target.exists();
    at.store(outcomes.z_shifts,
             any(has_crossed)
                 ? select(has_crossed,
                          z_shift_between(context, segments.state(start.end()), segments.state(target.or_any())), 0.0F)
                 : Float(0.0F));
    at.store(candidates.n_hits, select(target.exists(), job.meeting.n_hits_before, job.n_best_hits));
    at.store(candidates.status, select(start.crosses(), Candidates::Status::rejected, Candidates::Status::open));
  }

  [[nodiscard]] Ends target_of(const Meeting& meeting, const Trajectory& arrived) const {
    const Int segment = max(meeting.segment, 0);
    const auto [begin, end] = gather_row<2>(segments.begin, segment);
    const Mask enters_at_last = meeting.last_slot < meeting.first_slot;
    const Ends target = select_record(enters_at_last, Ends::last_of(segment), Ends::first_of(segment));
    const Int n_skipped = select(enters_at_last, end - 1 - meeting.first_slot, meeting.first_slot - begin);
    const Mask holds = Mask(following == Following::merges) && meeting.n_met >= hits_to_confirm &&
                       n_skipped <= most_skipped && segments.is_open(target) &&
                       is_same_particle(arrived, segments.state(target).path);
    return select_record(holds, target, Ends::none());
  }

  /// The two head towards each other, so their curvatures and slopes are opposite. Their hits have shown that they
  /// meet, so this only has to tell a decay from a particle that goes on.
  static Mask is_same_particle(const Trajectory& a, const Trajectory& b) {
    constexpr float sigmas = 5, share = 0.2F, least_tgl = 0.1F;
    const auto agree = [&](int parameter, Float x, Float y) {
      return square(x + y) <
             sigmas * sigmas * (a.cov(parameter, parameter) + b.cov(parameter, parameter)) + square(share * x);
    };
    return agree(Parameter::q_pt, a.q_pt, b.q_pt) &&
           (agree(Parameter::tgl, a.tgl, b.tgl) || abs(a.tgl + b.tgl) < least_tgl);
  }
};

void follow_starts(Executor& executor, const Context& context, const Count& n, const FollowEnd& rules) {
  using Job = FollowEnd::Job;
  const auto jobs = make_jobs(executor, n, [context, rules](Int i) { return rules.start(context, i); });
  follow<Job, Among::all>(
      executor, context, jobs, [rules](const Job& job, Int hit, Mask mask) { return rules.is_foreign(job, hit, mask); },
      [rules](const Context& its, auto& batch, const Follower::Step& step) { return rules.goes_on(its, batch, step); });
  for_jobs<Job>(executor, jobs, [context, rules](Lanes at, const Job& job) { rules.finish(context, at, job); });
}

/// Each end as it is; then, across the electrode, those on side A that head there.
Buffer<int> list_starts(Executor& executor, const Context& context, const Segments& segments, const Buffer<int>& ends,
                        bool may_cross) {
  const auto start_at = [n_ends = ends.count().for_kernel(), ends = ends.view()](Int i) {
    const int n = n_ends.value();
    return Starts::at({gather(ends, select(i < n, i, i - n))}, ones_where(i >= n));
  };
  const auto is_promising = [=, segments = segments.views()](Lanes at) {
    const Starts start = start_at(at.safe_index());
    const TrackState state = segments.state(start.end());
    return segments.is_open(start.end()) && context.model.may_go_on(context.helix(state)) &&
           (!start.crosses() || (!has_bits(state.volume, 1) && heads_for_electrode(context.model, state)));
  };
  return compact(executor, (may_cross ? 2 : 1) * ends.count(), is_promising,
                 [start_at](Lanes at) { return start_at(at.safe_index()).number; });
}

/// A link holds if it is the best bid at both its ends. An end that gets one is not extended otherwise.
void award_links(Executor& executor, const Segments& segments, const Buffer<int>& starts, const Outcomes& outcomes,
                 const Candidates::Views& candidates) {
  const auto best_bids = executor.filled(2 * segments.count, no_link);
  executor.for_lanes(starts.count(), [outcomes, starts = starts.view(), best = best_bids.view()](Lanes at) {
    const Ends target{at.load(outcomes.targets)};
    const Mask bids = at.active() && target.exists();
    Shared::lower_to(best, Starts{at.load(starts)}.end().number, at.load(outcomes.bids), bids);
    Shared::lower_to(best, target.number, at.load(outcomes.bids), bids);
  });
  executor.for_lanes(starts.count(), [=, starts = starts.view(), best = best_bids.view()](Lanes at) {
    using Status = Candidates::Status;
    const Ends target{at.load(outcomes.targets)};
    const Int bid = at.load(outcomes.bids), best_here = gather(best, Starts{at.load(starts)}.end().number);
    const Mask wins = target.exists() && best_here == bid && gather(best, target.or_any().number) == bid;
    const Mask is_sought = best_here != no_link;
    at.store(candidates.status,
             select(wins, Status::linked, select(is_sought, Status::rejected, at.load(candidates.status))));
    at.store(outcomes.tries_again, ones_where(is_sought));
  });
}

/// Gives the ends for the next round: the old ones whose bids came to nothing, and the new ones.
Buffer<int> link_winners(Executor& executor, Segments& segments, const Buffer<int>& starts, const Buffer<int>& winners,
                         const Outcomes& outcomes) {
  const int first_new = segments.count - winners.size();
  const auto views = segments.views();
  executor.for_lanes(winners.size(), [=, starts = starts.view(), winners = winners.view()](Lanes at) {
    const Int own = at.load(winners), segment = at.index() + first_new;
    const Ends target{gather(outcomes.targets, own)};
    const TrackState last = select_record(target.exists(), views.state(target.or_any()).reversed(),
                                          gather_record<TrackState>(outcomes.states, own));
    const Ends origin = Starts{gather(starts, own)}.end();
    views.set_state(Ends::first_of(segment), views.state(origin).reversed(), at.active());
    views.set_state(Ends::last_of(segment), last, at.active());
    scatter(views.z_shifts, Ends::first_of(segment).number, gather(outcomes.z_shifts, own), at.active());
    views.link(Ends::first_of(segment), origin, at.active());
    views.link(Ends::last_of(segment), target, at.active() && target.exists());
  });

  const auto is_next = executor.filled(2 * segments.count, 0);
  executor.for_lanes(starts.count(), [outcomes, starts = starts.view(), to = is_next.view()](Lanes at) {
    scatter(to, Starts{at.load(starts)}.end().number, 1, at.active() && at.load(outcomes.tries_again) != 0);
  });
  return compact(executor, is_next.size(), [=, is_next = is_next.view()](Lanes at) {
    const Ends end{at.safe_index()};
    return views.is_open(end) && (at.load(is_next) != 0 || end.segment() >= first_new);
  });
}

} // namespace

void follow_ends(Executor& executor, const Context& context, Buffer<int> ends, Following following,
                 Segments& segments) {
  constexpr int most_rounds = 6;
  for (int round = 0; round < most_rounds && ends.count().most() > 0; ++round) {
    const auto starts =
        list_starts(executor, context, segments, ends, following == Following::merges && context.model.is_continuous);
    const Count& n = starts.count();
    const Candidates candidates(executor, n);
    const auto states = executor.allocate<Record<TrackState>>(n);
    const auto targets = executor.allocate<int>(n), bids = executor.allocate<int>(n);
    const auto tries_again = executor.allocate<int>(n);
    const auto z_shifts = executor.allocate<float>(n);
    const Outcomes outcomes{states.view(), targets.view(), bids.view(), tries_again.view(), z_shifts.view()};
    follow_starts(executor, context, n, {segments.views(), starts.view(), following, candidates.views(), outcomes});
    award_links(executor, segments, starts, outcomes, candidates.views());
    ends = link_winners(executor, segments, starts,
                        candidates.resolve_ambiguities(executor, context, fewest_hits, segments), outcomes);
    if (n.value() == 0) break; // A device has told that by now, but not yet the number of ends.
  }
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
