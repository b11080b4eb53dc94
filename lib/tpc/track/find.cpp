#include "tpc/track/find.hpp"

#include "tpc/track/ambiguity.hpp"
#include "tpc/track/fit.hpp"
#include "tpc/track/seeds.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// A single row seeds each particle once, so the first rounds take the long tracks at little cost, from
/// the sparse outer rows inwards. The later ones comb what is left for short and steep pieces.
std::vector<Round> plan_rounds(int n_rows) {
  struct Plan {
    float first_row, row_step, min_hits; ///< As shares of all rows.
    float max_slope, q_pt_sigma;
  };
  constexpr float one_row = 4;
  constexpr std::array<Plan, 11> plans{{{0.934F, one_row, 0.26F, 1.2F, 10},
                                        {0.776F, one_row, 0.26F, 1.2F, 10},
                                        {0.592F, one_row, 0.26F, 1.2F, 10},
                                        {0.474F, one_row, 0.20F, 1.2F, 10},
                                        {0.868F, one_row, 0.20F, 1.2F, 10},
                                        {0.684F, one_row, 0.20F, 1.5F, 10},
                                        {0.329F, one_row, 0.20F, 1.5F, 10},
                                        {0.184F, one_row, 0.13F, 1.5F, 10},
                                        {0.079F, 0.25F, 0.09F, 2.0F, 10},
                                        {0.132F, 0.125F, 0.066F, 2.5F, 10},
                                        {0.046F, 0.0625F, 0, 3.0F, 40}}};
  const auto rows = [n_rows](float share, int least) { return max(truncate(share * to_float(n_rows) + 0.5F), least); };
  std::vector<Round> rounds;
  rounds.reserve(plans.size());
  for (const Plan& plan : plans) {
    rounds.push_back({.first_row = rows(plan.first_row, fewest_hits - 1),
                      .row_step = static_cast<int>(std::bit_floor(static_cast<unsigned>(rows(plan.row_step, 1)))),
                      .max_slope = plan.max_slope,
                      .min_hits = rows(plan.min_hits, fewest_hits),
                      .q_pt_sigma = plan.q_pt_sigma});
  }
  return rounds;
}

/// A way to the end of a segment.
struct Pass {
  Follower follower;
  Int heads_outwards, n_steps, n_hits;
};

/// Turns each track round, follows it to the end of its segment, and lists its hits on the way.
void follow_back(Executor& executor, const Context& context, const Buffer<Record<TrackState>>& states,
                 const Candidates::Views& to) {
  const auto passes = make_jobs(executor, states.size(), [states = states.view()](Int i) {
    TrackState start = gather_record<TrackState>(states, i).reversed();
    loosen(start.path);
    return Pass{Follower::at(start), 0, 0, 0};
  });
  follow_unused<Pass>(executor, context, passes, [to](const Context& its, auto& batch, const Follower::Step& step) {
    constexpr int steps_to_settle = 4; // A track may start just before it turns.
    Pass& pass = batch.state;
    to.note(batch.job, pass.n_hits, step.hit, step.has_hit);
    pass.n_hits = pass.n_hits + ones_where(step.has_hit);
    pass.n_steps = pass.n_steps + 1;
    const Int heads_outwards = ones_where(pass.follower.state().heads_outwards());
    pass.heads_outwards = select(pass.n_steps <= steps_to_settle, heads_outwards, pass.heads_outwards);
    const Mask has_turned = heads_outwards != pass.heads_outwards;
    return pass.n_steps < Candidates::most_hits && !has_turned && !its.model.is_beyond_rows(batch.passing.place) &&
           !pass.follower.is_lost(its, its.settings.segment_missed_rows);
  });
  for_jobs<Pass>(executor, passes, [context, to, states = states.view()](Lanes at, const Pass& pass) {
    scatter_record(states, at.index(), pass.follower.state_at_last_hit(context), at.active());
    at.store(to.n_hits, pass.n_hits);
    at.store(to.status, Candidates::Status::open);
  });
}

/// A segment's state at its outer end takes a fit. One that leaves the TPC for good is spared that, and gets its helix.
void find_outer_ends(Executor& executor, const Context& context, const Segments& segments) {
  const auto views = segments.views();
  const auto may_return = executor.allocate<std::uint8_t>(segments.count);
  executor.for_lanes(
      segments.count,
      [context, views, may_return = may_return.view()](Lanes at) {
        const Int segment = at.safe_index();
        const Hit hit = context.index.hit(gather(views.hit_in_slot, gather(views.begin, segment)));
        TrackState state = views.state(Ends::last_of(segment)).reversed();
        state.path.advance(context.helix(state).arc_towards(hit.position), context.bending());
        state.path.position = hit.position;
        state.path.z = hit.z - state.z_origin;
        state.sector = hit.sector();
        views.set_state(Ends::first_of(segment), state, at.active());
        at.store(may_return, ones_where(context.model.may_go_on(context.helix(state)) || !state.heads_outwards()));
      },
      Work::medium);

  const auto chosen =
      compact(executor, segments.count, [flags = may_return.view()](Lanes at) { return at.load(flags) != 0; });
  fit_lists(
      executor, Fitter{context}, {views.begin, views.hit_in_slot, FitOrder::backwards}, chosen,
      [views, model = context.model](Int segment) {
        const TrackState inner = views.state(Ends::last_of(segment));
        const Float sign = model.shift_sign(inner.volume);
        return Fit::at(model, inner,
                       fma(abs(sign), model.drift_length - model.likely_drift(0.0F), -sign * inner.z_origin));
      },
      [](const Entry& /*entry*/, const Encounter& /*encounter*/) { return Mask(true); },
      [views, model = context.model](Int segment, const Fit& fit, Mask mask) {
        views.set_state(Ends::first_of(segment), fit.state(model), mask);
      });
}

} // namespace

Segments find_segments(Executor& executor, const Context& context, const Hits& hits) {
  Segments segments(executor, hits.size());
  for (const Round& round : plan_rounds(context.model.n_rows)) {
    const auto seeds = find_seeds(executor, context, hits, round);
    const Candidates candidates(executor, seeds.size());
    // Out to the segment's end, and then in, from low to high occupancy.
    for (int pass = 0; pass < 2; ++pass) follow_back(executor, context, seeds, candidates.views());
    const auto winners = candidates.resolve_ambiguities(executor, context, round.min_hits, segments);
    executor.for_each(winners.size(), [winners = winners.view(), inner_ends = seeds.view(), ends = segments.ends.view(),
                                       first = segments.count - winners.size()](int i) {
      ends[End::last_of(first + i).number] = inner_ends[winners[i]];
    });
  }
  find_outer_ends(executor, context, segments);
  return segments;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
