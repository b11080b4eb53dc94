#include "core/engine.hpp"
#include "vertex/cascade_fit.hpp"

#include <driftlane/cascade.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// The columns of `Cascades`, to be filled.
struct CascadeOutput {
  View<std::uint32_t> collision, v0, neg, pos, bachelor;
  View<std::int8_t> charge;
  Vec3Output vertex, bachelor_momentum;
  View<PointCovariance> cov;
  View<float> dca, cos_pa, decay_length, xi, omega;

  static CascadeOutput of(Executor& executor, Cascades& table, int n) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {out(table.collision),
            out(table.v0),
            out(table.neg),
            out(table.pos),
            out(table.bachelor),
            out(table.charge),
            {out(table.x), out(table.y), out(table.z)},
            {out(table.bachelor_px), out(table.bachelor_py), out(table.bachelor_pz)},
            out(table.cov),
            out(table.dca),
            out(table.cos_pa),
            out(table.decay_length),
            out(table.mass_xi),
            out(table.mass_omega)};
  }

  void store(Lanes at, const CascadeFit& fit, const CascadeFit::Found& found) const {
    const Int row = fit.firsts[found.pair.first].row;
    const auto decay = fit.decay(found);
    at.store(collision, fit.bachelors.collision(found.pair.second));
    at.store(v0, row);
    at.store(neg, gather(fit.v0s.neg, row));
    at.store(pos, gather(fit.v0s.pos, row));
    at.store(bachelor, fit.bachelors.row(found.pair.second));
    at.store(charge, fit.bachelors.charge(found.pair.second));
    vertex.store(at, decay.vertex);
    bachelor_momentum.store(at, decay.bachelor_momentum);
    scatter_matrix(cov, at.index(), decay.cov, at.active());
    at.store(dca, found.dca);
    at.store(cos_pa, decay.pointing());
    at.store(decay_length, sqrt(norm2(decay.flight)));
    at.store(xi, decay.masses().xi());
    at.store(omega, decay.masses().omega());
  }
};

class CascadeFinder final : public EngineOf<driftlane::CascadeFinder> {
public:
  CascadeFinder(const DeviceContext& device, const CascadeSettings& settings)
      : executor_(device), given_(settings), settings_(settings) {}

  FoundCascades run(const V0s& v0s, const Tracks& tracks, const Collisions& collisions) override {
    const Executor::Call call(executor_);
    const V0Reader reader = read(v0s, tracks.size(), collisions.size());
    settings_ = given_.for_tracks(false);
    return find(reader, select_daughters(executor_, tracks, collisions, bachelor_cuts()), tracks.size());
  }

  FoundCascades run(const V0s& v0s, const tpc::Tracks& tracks, const Collisions& collisions,
                    const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    const V0Reader reader = read(v0s, tracks.size(), collisions.size());
    settings_ = given_.for_tracks(true);
    return find(reader, select_daughters(executor_, tracks, collisions, conditions, bachelor_cuts()), tracks.size());
  }

private:
  [[nodiscard]] DaughterCuts bachelor_cuts() const {
    return {settings_.d_min,
            settings_.d_min,
            std::numeric_limits<float>::max(),
            settings_.d_min_sigmas,
            settings_.dz_max,
            settings_.try_unassigned,
            true};
  }

  V0Reader read(const V0s& v0s, std::size_t n_tracks, std::size_t n_collisions) {
    const V0Reader reader{checked_count(2 * v0s.size(), "V0 hypotheses") / 2,
                          executor_.input(v0s.collision),
                          executor_.input(v0s.neg),
                          executor_.input(v0s.pos),
                          {executor_, v0s.x, v0s.y, v0s.z},
                          {executor_, v0s.neg_px, v0s.neg_py, v0s.neg_pz},
                          {executor_, v0s.pos_px, v0s.pos_py, v0s.pos_pz},
                          executor_.input(v0s.cov),
                          !v0s.cov.empty()};
    const auto stray = find_first(
        executor_, reader.size,
        [reader, n_tracks = static_cast<int>(n_tracks), n_collisions = static_cast<int>(n_collisions)](Lanes at) {
          return !(is_below(at.load(reader.collision), n_collisions) && is_below(at.load(reader.neg), n_tracks) &&
                   is_below(at.load(reader.pos), n_tracks));
        });
    if (stray) {
      throw InputError("v0s row " + std::to_string(*stray) +
                       " names a collision or a track that is not there; pass those from which the V0s were made");
    }
    return reader;
  }

  FoundCascades find(const V0Reader& v0s, const Daughters& bachelors, std::size_t n_tracks) {
    // Twice a V0's row as a Lambda, and one more as an anti-Lambda.
    const auto all = bachelors.views();
    const auto hypotheses = compact(executor_, 2 * v0s.size, [v0s, all, cuts = settings_](Lanes at) {
      const Int row = at.safe_index() >> 1;
      const TwoBody daughters(v0s.neg_momentum[row], v0s.pos_momentum[row]);
      const Vec3 flight = v0s.vertex[row] - all.collisions[gather(v0s.collision, row)], momentum = v0s.momentum(row);
      return is_within(select(has_bits(at.index(), 1), daughters.antilambda(), daughters.lambda()), mass::lambda,
                       cuts.lambda_window) &&
             norm2(cross(flight, momentum)) >= cuts.v0_d_min * cuts.v0_d_min * norm2(momentum);
    });
    const Partners partners(executor_, hypotheses.size(), [v0s, all, hypotheses = hypotheses.view()](Int i) {
      const Int hypothesis = gather(hypotheses, i);
      return all.members_of(gather(v0s.collision, hypothesis >> 1) * 2 + (hypothesis & 1));
    });
    const Outlines<CascadeFit::Line> lines(executor_, hypotheses.size(), [v0s, hypotheses = hypotheses.view()](Int i) {
      return CascadeFit::Line::of(v0s, gather(hypotheses, i) >> 1);
    });
    const Outlines<CascadeFit::Bachelor> outlines(
        executor_, bachelors.size(), [all](Int i) { return CascadeFit::Bachelor{all[i].helix(), all.row(i)}; });
    const Outlines<CascadeFit::Neutral> neutrals(
        executor_, hypotheses.size(), [v0s, all, hypotheses = hypotheses.view()](Int i) {
          return CascadeFit::Neutral::of(v0s, all.collisions, gather(hypotheses, i) >> 1);
        });
    const CascadeFit fit{settings_, v0s, all, lines.views(), outlines.views(), neutrals.views()};
    const auto found = try_pairs(executor_, partners, fit, last_count_);

    const auto pair_of = [found = found.view()](Int i) { return gather_record<CascadeFit::Found>(found, i).pair; };
    auto order = count_to(executor_, found.size());
    sort_by(executor_, order, bits_below(static_cast<int>(n_tracks)),
            [=](Int i) { return all.row(pair_of(i).second); });
    sort_by(executor_, order, bits_below(v0s.size),
            [=, hypotheses = hypotheses.view()](Int i) { return gather(hypotheses, pair_of(i).first) >> 1; });

    FoundCascades cascades;
    bachelors.report_unused(executor_, cascades);
    executor_.for_lanes(
        found.size(),
        [fit, found = found.view(), order = order.view(), out = CascadeOutput::of(executor_, cascades, found.size())](
            Lanes at) { out.store(at, fit, gather_record<CascadeFit::Found>(found, at.load(order))); },
        Work::medium);
    return cascades;
  }

  Executor executor_;
  CascadeSettings given_;
  CascadeSettings settings_; // For the tracks of this call.
  int last_count_ = 0;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(CascadeFinder, vertexing::CascadeFinder)
