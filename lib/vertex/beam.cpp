#include "vertex/beam.hpp"

#include "core/jobs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// One step of an M-estimator with Tukey's biweight. The tracks' errors are widened by the variance `blur`.
Beam refined(Executor& executor, const Buffer<Record<Passage>>& passages, const Beam& prior, const Beam& beam,
             float blur) {
  // Sums of floats have an order, so they are taken in fixed groups.
  constexpr int n_groups = 64, most_in_group = 256;
  const int n = passages.size(), stride = n / (n_groups * most_in_group) + 1;
  const auto sums = make_jobs(executor, n_groups, [=, passages = passages.view()](Int group) {
    constexpr float gate = 12;
    PlaneFit sum{0.0F, 0.0F, 0.0F, {0.0F, 0.0F}};
    for (Int row = group * stride; any(row < n); row = row + n_groups * stride) {
      const auto track = gather_record<Passage>(passages, select(row < n, row, 0));
      const Float weight = track.weight.y / fma(track.weight.y, blur, 1.0F), chi2 = square(beam.miss(track).y) * weight;
      sum = select_record(row < n && chi2 < gate, sum + PlaneFit::of(track, beam, weight * square(1.0F - chi2 / gate)),
                          sum);
    }
    return sum;
  });
  const auto found = executor.allocate<float>(3);
  executor.for_lanes(1, [prior, beam, sums = sums.view(), found = found.view()](Lanes at) {
    PlaneFit all = PlaneFit::of(prior);
    all.pull = Vec2{prior.x - beam.x, prior.y - beam.y} * all.xx;
    for (int group = 0; group < n_groups; ++group) all = all + broadcast_record<PlaneFit>(sums[group]);
    const Mat3 cov = all.cov().matrix();
    at.store(found, all.point().x + beam.x);
    at.store(found + 1, all.point().y + beam.y);
    at.store(found + 2, 0.5F * (cov.xx + cov.yy));
  });
  const std::vector<float> values = executor.download(found);
  const bool is_sound = abs(values[0]) + abs(values[1]) < 100 && values[2] > 0;
  return is_sound ? Beam{values[0], values[1], values[2]} : prior;
}

} // namespace

Beam find_beam(Executor& executor, const Buffer<Record<Passage>>& passages, const tpc::Conditions& conditions) {
  constexpr float usual_width = 0.02F; // cm; wider than any at the LHC.
  const Beam prior = Beam::of(conditions);
  if (conditions.states_beam()) return prior;
  Beam beam = prior;
  for (const float share : {1.0F, 0.3F, 0.1F, 0.02F, 0.0F})
    beam = refined(executor, passages, prior, beam, share * prior.variance);
  beam.variance += usual_width * usual_width;
  return beam;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
