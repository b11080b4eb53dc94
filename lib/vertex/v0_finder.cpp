#include "stages.hpp"
#include "vertex/pairs.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

struct Vec3Columns {
  View<float> x, y, z;

  void store(Lanes at, const Vec3& v) const {
    at.store(x, v.x);
    at.store(y, v.y);
    at.store(z, v.z);
  }
};

struct WriteV0 {
  View<const int> order, rows, group;
  View<const Record<Decay>> decays;

  View<std::uint32_t> collision, neg, pos;
  Vec3Columns vertex, neg_momentum, pos_momentum;
  View<float> dca, cos_pa, chi2, mass_k0s, mass_lambda, mass_antilambda;

  void operator()(Lanes at) const {
    const auto decay = gather_record<Decay>(decays, at.load(order));
    at.store(collision, gather(group, decay.pair.neg) >> 1);
    at.store(neg, gather(rows, decay.pair.neg));
    at.store(pos, gather(rows, decay.pair.pos));
    vertex.store(at, decay.vertex);
    neg_momentum.store(at, decay.neg_momentum);
    pos_momentum.store(at, decay.pos_momentum);
    at.store(dca, decay.dca);
    at.store(cos_pa, decay.cos_pa);
    at.store(chi2, decay.chi2);
    at.store(mass_k0s, invariant_mass(decay.neg_momentum, pion_mass, decay.pos_momentum, pion_mass));
    at.store(mass_lambda, invariant_mass(decay.neg_momentum, pion_mass, decay.pos_momentum, proton_mass));
    at.store(mass_antilambda, invariant_mass(decay.neg_momentum, proton_mass, decay.pos_momentum, pion_mass));
  }
};

class V0Finder final : public detail::V0Engine {
public:
  V0Finder(const DeviceContext& device, const V0Settings& settings) : executor_(device), settings_(settings) {}

  FoundV0s run(const Tracks& tracks, const Collisions& collisions) override {
    const Executor::Call call(executor_);
    return find(select_daughters(executor_, tracks, collisions, settings_));
  }

  FoundV0s run(const tpc::Tracks& tracks, const Collisions& collisions, const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    return find(select_daughters(executor_, tracks, collisions, conditions, settings_));
  }

private:
  FoundV0s find(const Daughters& daughters) {
    const int n_daughters = daughters.tracks.size();
    const auto guess = std::max(std::min(32.0 * n_daughters, 0x1P21), 1.25 * last_count_);
    const auto decays =
        find_decays(executor_, daughters, settings_, static_cast<int>(std::min<double>(guess, max_rows)));
    const int n = decays.size();
    last_count_ = n;

    // Daughters come by collision and row, so their order is the table's.
    auto order = count_to(executor_, n);
    for (const bool by_neg : {false, true}) {
      sort_by(executor_, order, bits_below(n_daughters), [by_neg, decays = decays.view()](Int i) {
        const Pair pair = gather_record<Decay>(decays, i).pair;
        return by_neg ? pair.neg : pair.pos;
      });
    }

    FoundV0s v0s;
    const auto out = [&](auto& column) { return executor_.output(column, n); };
    executor_.for_lanes(n, WriteV0{order.view(),
                                   daughters.row.view(),
                                   daughters.group.view(),
                                   decays.view(),
                                   out(v0s.collision),
                                   out(v0s.neg),
                                   out(v0s.pos),
                                   {out(v0s.x), out(v0s.y), out(v0s.z)},
                                   {out(v0s.neg_px), out(v0s.neg_py), out(v0s.neg_pz)},
                                   {out(v0s.pos_px), out(v0s.pos_py), out(v0s.pos_pz)},
                                   out(v0s.dca),
                                   out(v0s.cos_pa),
                                   out(v0s.chi2),
                                   out(v0s.mass_k0s),
                                   out(v0s.mass_lambda),
                                   out(v0s.mass_antilambda)});
    output_rows(executor_, v0s.skipped_tracks, daughters.skipped_rows);
    return v0s;
  }

  Executor executor_;
  V0Settings settings_;
  int last_count_ = 0;
};

} // namespace

std::unique_ptr<detail::V0Engine> make_v0_finder(const DeviceContext& device, const V0Settings& settings) {
  return std::make_unique<V0Finder>(device, settings);
}

} // namespace driftlane::DRIFTLANE_BACK_END
