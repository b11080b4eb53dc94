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

/// Follows to the end of the segment, and calls `on_hit(hit, mask)` on the way.
template <class OnHit>
TrackState follow_segment(const Context& context, TrackState start, Mask is_alive, const OnHit& on_hit) {
  constexpr int steps_to_settle = 4; // A track that starts along a row may seem to turn at once.
  loosen(start.path);
  Follower follower(context, start);
  const Mask heads_outwards = start.heads_outwards();
  for (int i = 0; i < Candidates::most_hits && any(is_alive); ++i) {
    const auto step = follower.step(is_alive, IsUnused{});
    on_hit(step.hit, step.has_hit);
    const Mask has_turned = i >= steps_to_settle ? follower.state().heads_outwards() != heads_outwards : Mask(false);
    is_alive = is_alive && !follower.is_lost(context.settings.segment_missed_rows) && !follower.is_beyond_rows() &&
               !has_turned;
  }
  return follower.state_at_last_hit();
}

/// Finds each seed's outer end, then lists its hits on the way in, from low to high occupancy.
void follow_seeds(Executor& executor, const Context& context, const Buffer<Record<TrackState>>& seeds,
                  const Candidates::Views& to) {
  executor.for_lanes(
      seeds.size(),
      [context, to, states = seeds.view()](Lanes at) {
        auto state = gather_record<TrackState>(states, at.safe_index());
        Int n_hits = 0;
        for (int pass = 0; pass < 2; ++pass) {
          n_hits = 0;
          state = follow_segment(context, state.reversed(), at.active(), [&](Int hit, Mask mask) {
            if (pass == 1) to.note(at.index(), n_hits, hit, mask);
            n_hits = n_hits + ones_where(mask);
          });
        }
        scatter_record(states, at.index(), state, at.active());
        at.store(to.n_hits, n_hits);
        at.store(to.status, Candidates::Status::open);
      },
      Work::heavy);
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

  auto chosen =
      compact(executor, segments.count, [flags = may_return.view()](Lanes at) { return at.load(flags) != 0; });
  fit_lists(
      executor, Fitter{context}, {views.begin, views.hit_in_slot, FitOrder::backwards}, std::move(chosen),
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
    follow_seeds(executor, context, seeds, candidates.views());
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
