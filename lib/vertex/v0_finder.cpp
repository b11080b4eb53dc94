#include "core/engine.hpp"
#include "vertex/v0_aliroot.hpp"
#include "vertex/v0_dcafitter.hpp"

#include <driftlane/v0.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// The columns of `V0s`, to be filled.
struct V0Output {
  View<std::uint32_t> collision, neg, pos;
  View<std::int8_t> charge;
  Vec3Output vertex, neg_momentum, pos_momentum;
  View<PointCovariance> cov;
  View<float> dca, chi2, cos_pa, decay_length, k0s, lambda, antilambda, photon, alpha, qt;
  View<std::uint8_t> is_for_cascade;

  static V0Output of(Executor& executor, V0s& v0s, int n) {
    const auto out = [&](auto& column) { return executor.output(column, n); };
    return {out(v0s.collision),
            out(v0s.neg),
            out(v0s.pos),
            out(v0s.charge),
            {out(v0s.x), out(v0s.y), out(v0s.z)},
            {out(v0s.neg_px), out(v0s.neg_py), out(v0s.neg_pz)},
            {out(v0s.pos_px), out(v0s.pos_py), out(v0s.pos_pz)},
            out(v0s.cov),
            out(v0s.dca),
            out(v0s.chi2),
            out(v0s.cos_pa),
            out(v0s.decay_length),
            out(v0s.mass_k0s),
            out(v0s.mass_lambda),
            out(v0s.mass_antilambda),
            out(v0s.mass_photon),
            out(v0s.armenteros_alpha),
            out(v0s.armenteros_qt),
            out(v0s.is_for_cascade)};
  }

  void store(Lanes at, const V0Cuts& cuts, const Pair& pair, const Decay& decay) const {
    at.store(collision, cuts.daughters.collision(pair.first));
    at.store(neg, cuts.daughters.row(pair.first));
    at.store(pos, cuts.daughters.row(pair.second));
    at.store(charge, cuts.daughters.charge(pair.first) + cuts.daughters.charge(pair.second));
    vertex.store(at, decay.vertex.position);
    neg_momentum.store(at, decay.neg_momentum);
    pos_momentum.store(at, decay.pos_momentum);
    scatter_matrix(cov, at.index(), decay.vertex.cov, at.active());
    at.store(dca, decay.dca);
    at.store(chi2, decay.vertex.chi2);
    const Vec3 flight = cuts.flight(pair, decay.vertex.position);
    at.store(cos_pa, pointing_of(decay.momentum(), flight));
    at.store(decay_length, sqrt(norm2(flight)));
    const TwoBody daughters(decay.neg_momentum, decay.pos_momentum);
    at.store(k0s, daughters.k0s());
    at.store(lambda, daughters.lambda());
    at.store(antilambda, daughters.antilambda());
    at.store(photon, daughters.photon());
    at.store(alpha, daughters.asymmetry(norm2(decay.momentum())));
    at.store(qt, daughters.qt(norm2(decay.momentum())));
    at.store(is_for_cascade, ones_where(!cuts.points_back(pair, decay, cuts.settings.miss_max)));
  }
};

class V0Finder final : public EngineOf<driftlane::V0Finder> {
public:
  V0Finder(const DeviceContext& device, const V0Settings& settings)
      : executor_(device), given_(settings), settings_(settings) {
    if (settings.collinear && is_aliroot())
      throw SettingError("v0.collinear needs v0.method to be dcafitter or dcafitter_weighted");
  }

  FoundV0s run(const Tracks& tracks, const Collisions& collisions) override {
    const Executor::Call call(executor_);
    settings_ = given_.for_tracks(false);
    settings_.best_collision_only &= settings_.try_unassigned; // Else no pair has two.
    return find(select_daughters(executor_, tracks, collisions, daughter_cuts()), tracks.size());
  }

  FoundV0s run(const tpc::Tracks& tracks, const Collisions& collisions, const tpc::Conditions& conditions) override {
    const Executor::Call call(executor_);
    settings_ = given_.for_tracks(true);
    return find(select_daughters(executor_, tracks, collisions, conditions, daughter_cuts()), tracks.size());
  }

private:
  [[nodiscard]] bool is_aliroot() const {
    return settings_.method == V0Method::aliroot || settings_.method == V0Method::aliroot_legacy;
  }

  [[nodiscard]] DaughterCuts daughter_cuts() const {
    return {max(settings_.d_min, settings_.d_min_neg),
            max(settings_.d_min, settings_.d_min_pos),
            settings_.r_max,
            settings_.d_min_sigmas,
            settings_.dz_max,
            settings_.try_unassigned,
            is_aliroot()};
  }

  FoundV0s find(const Daughters& daughters, std::size_t n_tracks) {
    const Partners partners(executor_, daughters.size(),
                            [all = daughters.views(), is_like = settings_.like_sign](Int i) {
                              const Int group = gather(all.groups, i);
                              const auto [begin, end] = all.members_of(is_like ? group : group | 1);
                              return std::array{is_like ? i + 1 : select(has_bits(group, 1), end, begin), end};
                            });
    const int row_bits = bits_below(static_cast<int>(n_tracks));
    FoundV0s v0s{is_aliroot() ? find<AliRootV0s>(daughters, partners, row_bits)
                              : find<DcaFitterV0s>(daughters, partners, row_bits)};
    daughters.report_unused(executor_, v0s);
    return v0s;
  }

  template <class Method> V0s find(const Daughters& daughters, const Partners& partners, int row_bits) {
    using Found = Method::Found;
    const V0Cuts cuts{settings_, daughters.views()};
    const Outlines<typename Method::Outline> outlines(executor_, daughters.size(),
                                                      [cuts](Int i) { return Method::Outline::of(cuts, i); });
    const Method method{cuts, outlines.views(), outlines.views()};
    const auto found = try_pairs(executor_, partners, method, last_count_);

    const auto pair_of = [found = found.view()](Int i) { return gather_record<Found>(found, i).pair; };
    const auto all = daughters.views();
    auto order = count_to(executor_, found.size());
    if (settings_.like_sign || settings_.best_collision_only) {
      const auto by_collision = [&] {
        sort_by(executor_, order, bits_below(daughters.group_begin.size()),
                [=](Int i) { return all.collision(pair_of(i).first); });
      };
      if (settings_.best_collision_only) by_collision();
      sort_by(executor_, order, row_bits, [=](Int i) { return all.row(pair_of(i).second); });
      sort_by(executor_, order, row_bits, [=](Int i) { return all.row(pair_of(i).first); });
      if (settings_.best_collision_only) order = best_of_each_pair(method, found, order);
      by_collision();
    } else { // The daughters' own order is the table's.
      sort_by(executor_, order, bits_below(daughters.size()), [=](Int i) { return pair_of(i).second; });
      sort_by(executor_, order, bits_below(daughters.size()), [=](Int i) { return pair_of(i).first; });
    }

    V0s v0s;
    executor_.for_lanes(
        order.size(),
        [method, found = found.view(), order = order.view(),
         out = V0Output::of(executor_, v0s, order.size())](Lanes at) {
          const auto own = gather_record<Found>(found, at.load(order));
          out.store(at, method.cuts, own.pair, method.decay(own));
        },
        Work::medium);
    return v0s;
  }

  /// In `order`, the V0s of one pair of tracks are neighbours. The first of those that point best stays.
  template <class Method>
  Buffer<int> best_of_each_pair(const Method& method, const Buffer<Record<typename Method::Found>>& found,
                                const Buffer<int>& order) {
    const int n = order.size();
    const auto rows = executor_.allocate<std::array<int, 2>>(n);
    const auto pointing = executor_.allocate<float>(n);
    executor_.for_lanes(
        n,
        [method, found = found.view(), order = order.view(), rows = rows.view(), pointing = pointing.view()](Lanes at) {
          const auto own = gather_record<typename Method::Found>(found, at.load(order));
          const Decay decay = method.decay(own);
          const auto& all = method.cuts.daughters;
          scatter(rows, at.index(), {all.row(own.pair.first), all.row(own.pair.second)}, at.active());
          at.store(pointing, pointing_of(decay.momentum(), method.cuts.flight(own.pair, decay.vertex.position)));
        },
        Work::medium);
    const auto best = executor_.filled(n, -1);
    executor_.for_each(
        n, [n, order = order.view(), rows = rows.view(), pointing = pointing.view(), best = best.view()](int first) {
          const auto is_same_pair = [&](int i) { return rows[i][0] == rows[first][0] && rows[i][1] == rows[first][1]; };
          if (first > 0 && is_same_pair(first - 1)) return;
          int winner = first;
          for (int i = first + 1; i < n && is_same_pair(i); ++i) winner = pointing[i] > pointing[winner] ? i : winner;
          best[first] = order[winner];
        });
    return take(executor_, best, compact(executor_, n, [best = best.view()](Lanes at) { return at.load(best) >= 0; }));
  }

  Executor executor_;
  V0Settings given_;
  V0Settings settings_; // For the tracks of this call.
  int last_count_ = 0;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(V0Finder, vertexing::V0Finder)
