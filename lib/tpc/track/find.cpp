#include "tpc/track/find.hpp"

#include "tpc/track/ambiguity.hpp"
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

/// After so many hits a filter knows its track about as well as scattering allows.
constexpr int hits_to_settle = 48;

struct SeedEnds {
  Buffer<Record<TrackState>> outer, inner; ///< Each heads away from the hits.
};

Pass turned_round(const Context& context, const TrackState& end, Int n_hits) {
  TrackState start = end.reversed();
  loosen(start.path);
  return {Follower::at(context, start), 0, 0, n_hits};
}

/// Follows each pass to the end of its segment, and lists its hits. `settled` gets its state at `hits_to_settle`.
void run_passes(Executor& executor, const Context& context, const Buffer<Record<Pass>>& passes,
                const Candidates::Views& to, View<Record<TrackState>> settled) {
  follow_unused<Pass>(executor, context, passes, [=](const Context& its, auto& batch, const Follower::Step& step) {
    constexpr int steps_to_turn = 4; // A track may start just before it turns.
    Pass& pass = batch.state;
    to.note(batch.job, pass.n_hits, step.hit, step.has_hit);
    pass.n_hits = pass.n_hits + ones_where(step.has_hit);
    pass.n_steps = pass.n_steps + 1;
    if (const Mask settles = step.has_hit && pass.n_hits == hits_to_settle; settled.data() != nullptr && any(settles))
      scatter_record(settled, batch.job, pass.follower.state(), settles);
    const Int heads_outwards = ones_where(pass.follower.state().heads_outwards());
    pass.heads_outwards = select(pass.n_steps <= steps_to_turn, heads_outwards, pass.heads_outwards);
    return max(pass.n_steps, pass.n_hits) < Candidates::most_hits && heads_outwards == pass.heads_outwards &&
           !its.model.is_beyond_rows(batch.passing.place) &&
           !pass.follower.is_lost(its, its.settings.segment_missed_rows);
  });
}

/// An end takes the curvature and slope of the other one, if that has seen so many more hits that it knows them better.
TrackState informed_by(const Context& context, TrackState end, const TrackState& other) {
  constexpr float loss_per_cm = 2e-5F; // Of q_pt, for each c/GeV of it: a generous mean energy loss.
  using P = Parameter;
  Trajectory known = other.path.reversed();
  const Float way = length(end.path.position - known.position);
  context.model.medium.add_noise<Planes::apart>(known, way);
  const Across variance{abs(known.cov(P::q_pt, P::q_pt)) + square(loss_per_cm * way * square(known.q_pt)),
                        abs(known.cov(P::tgl, P::tgl))};
  update<Planes::apart, P::q_pt, P::tgl>(end.path, {known.q_pt - end.path.q_pt, known.tgl - end.path.tgl}, variance,
                                         1.5F * variance.y < end.path.cov(P::q_pt, P::q_pt));
  return end;
}

/// Follows each seed out to its segment's end, and then in. The way in takes the first hits again, since the filter
/// knew little when it chose them, and so starts where the way out had settled. The hits are listed from the outside
/// in.
SeedEnds follow_seeds(Executor& executor, const Context& context, const Buffer<Record<TrackState>>& seeds,
                      const Candidates::Views& to) {
  const Count& n = seeds.count();
  SeedEnds ends{executor.allocate<Record<TrackState>>(n), executor.allocate<Record<TrackState>>(n)};
  const auto settled = seeds.view(), outer = ends.outer.view(), inner = ends.inner.view();
  const auto passes = make_jobs(executor, n, [context, seeds = seeds.view()](Int i) {
    return turned_round(context, gather_record<TrackState>(seeds, i), 0);
  });
  run_passes(executor, context, passes, to, settled);
  for_jobs<Pass>(executor, passes, [=, passes = passes.view()](Lanes at, const Pass& pass) {
    const TrackState end = pass.follower.state_at_last_hit(context);
    const Int n_kept = max(pass.n_hits - hits_to_settle, 0);
    const TrackState start = select_record(n_kept > 0, gather_record<TrackState>(settled, at.safe_index()), end);
    scatter_record(outer, at.index(), end, at.active());
    scatter_record(passes, at.index(), turned_round(context, start, n_kept), at.active());
    at.store(to.n_hits, select(n_kept > 0, pass.n_hits, 0));
  });
  executor.for_each(n, [to](int own) {
    for (int i = 0, j = to.n_hits[own] - 1; i < j; ++i, --j) std::swap(to.hits[own][i], to.hits[own][j]);
  });
  run_passes(executor, context, passes, to, {});
  for_jobs<Pass>(executor, passes, [=](Lanes at, const Pass& pass) {
    const TrackState first = gather_record<TrackState>(outer, at.safe_index()),
                     last = pass.follower.state_at_last_hit(context);
    scatter_record(outer, at.index(), informed_by(context, first, last), at.active());
    scatter_record(inner, at.index(), informed_by(context, last, first), at.active());
    at.store(to.n_hits, pass.n_hits);
    at.store(to.status, Candidates::Status::open);
  });
  return ends;
}

} // namespace

Segments find_segments(Executor& executor, const Context& context, const Hits& hits) {
  Segments segments(executor, hits.size());
  std::vector<RoundLines> rounds; // All are counted first, so that one read tells their sizes.
  for (const Round& round : plan_rounds(context.model.n_rows)) rounds.emplace_back(executor, hits, round);
  for (const RoundLines& lines : rounds) {
    const auto seeds = find_seeds(executor, context, hits, lines);
    const Candidates candidates(executor, seeds.count());
    const SeedEnds found = follow_seeds(executor, context, seeds, candidates.views());
    const auto winners = candidates.resolve_ambiguities(executor, context, lines.round.min_hits, segments);
    executor.for_each(winners.size(), [winners = winners.view(), outer = found.outer.view(), inner = found.inner.view(),
                                       ends = segments.ends.view(), first = segments.count - winners.size()](int i) {
      ends[End::first_of(first + i).number] = outer[winners[i]];
      ends[End::last_of(first + i).number] = inner[winners[i]];
    });
  }
  return segments;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
