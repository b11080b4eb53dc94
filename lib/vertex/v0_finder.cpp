#include "core/engine.hpp"
#include "vertex/true_mothers.hpp"
#include "vertex/v0_aliroot.hpp"
#include "vertex/v0_dcafitter.hpp"
#include "vertex/v0_table.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

bool is_aliroot(V0Method method) { return method == V0Method::aliroot || method == V0Method::aliroot_legacy; }

/// A refit moves masses and momenta, so the search before it leaves tight cuts on those to the end.
V0Settings loosened_for_search(V0Settings cuts) {
  const auto widen = [](float& cut, float least) { cut = cut > 0 ? max(cut, least) : 0; };
  widen(cuts.k0s_window, 0.04F);
  widen(cuts.lambda_window, 0.02F);
  widen(cuts.photon_window, 0.06F);
  widen(cuts.miss_max, 1);
  cuts.cos_pa_min = min(cuts.cos_pa_min, 0.98F);
  return cuts;
}

/// What the steps of one call share.
struct Call {
  TrackSource source;
  V0Settings cuts;
  bool refits;
  Apparatus apparatus;
};

class V0Finder final : public EngineOf<driftlane::V0Finder> {
public:
  V0Finder(const DeviceContext& device, const V0Settings& settings) : executor_(device), given_(settings) {
    if (settings.collinear && is_aliroot(settings.method))
      throw SettingError("v0.collinear needs v0.method to be dcafitter or dcafitter_weighted");
  }

  FoundV0s run(const Tracks& tracks, const Collisions& collisions, const std::optional<tpc::Conditions>& conditions,
               const std::optional<Ancestry>& particles, const std::optional<V0Candidates>& candidates) override {
    const Executor::Call guard(executor_);
    Call call = begin(source_of(executor_, tracks, collisions, conditions), conditions_of(tracks, conditions));
    call.cuts.best_collision_only &=
        given_.try_unassigned || !tracks.latest_ns.empty() || candidates; // Else no pair has two.
    FoundV0s v0s = candidates
                       ? fit_listed(call, *candidates)
                       : search(call, select_daughters(executor_, call.source, tracks, collisions, daughter_cuts()));
    add_true_mothers(executor_, Labels(tracks), particles, v0s);
    return v0s;
  }

  FoundV0s run(const tpc::Tracks& tracks, const Collisions& collisions, const tpc::Conditions& conditions,
               const std::optional<Ancestry>& particles, const std::optional<V0Candidates>& candidates) override {
    const Executor::Call guard(executor_);
    const Call call = begin(source_of(executor_, tracks, collisions, conditions), conditions);
    FoundV0s v0s =
        candidates
            ? fit_listed(call, *candidates)
            : search(call, select_daughters(executor_, call.source, tracks, collisions, conditions, daughter_cuts()));
    add_true_mothers(executor_, Labels(tracks), particles, v0s);
    return v0s;
  }

private:
  Call begin(const TrackSource& source, const std::optional<tpc::Conditions>& conditions) {
    return {source, given_.for_tracks(source.is_of_tracker), wants(given_.refit, conditions), {executor_, conditions}};
  }

  [[nodiscard]] DaughterCuts daughter_cuts() const {
    return {.d_min_neg = max(given_.d_min, given_.d_min_neg),
            .d_min_pos = max(given_.d_min, given_.d_min_pos),
            .d_max = given_.r_max,
            .of_tpc_only = PrimaryCuts::of(given_.for_tracks(true)),
            .of_others = PrimaryCuts::of(given_.for_tracks(false)),
            .try_unassigned = given_.try_unassigned,
            .move_to_collision = is_aliroot(given_.method),
            .keeps_electrons = true};
  }

  FoundV0s search(const Call& call, const Daughters& daughters) {
    const Partners partners(executor_, daughters.size(), [all = daughters.views(), is_like = given_.like_sign](Int i) {
      const Int group = gather(all.groups, i);
      const auto [begin, end] = all.members_of(is_like ? group : group | 1);
      return std::array{is_like ? i + 1 : select(has_bits(group, 1), end, begin), end};
    });
    FoundV0s v0s{is_aliroot(given_.method) ? search<AliRootV0s>(call, daughters, partners)
                                           : search<DcaFitterV0s>(call, daughters, partners)};
    daughters.report_unused(executor_, v0s);
    return v0s;
  }

  template <class Method> V0s search(const Call& call, const Daughters& daughters, const Partners& partners) {
    using Found = Method::Found;
    const auto all = daughters.views();
    const V0Cuts cuts{{call.refits ? loosened_for_search(call.cuts) : call.cuts}, all};
    const Outlines<typename Method::Outline> outlines(executor_, daughters.size(),
                                                      [cuts](Int i) { return Method::Outline::of(cuts, i); });
    const Method method{cuts, outlines.views(), outlines.views()};
    const auto found = try_pairs(executor_, partners, method);
    const auto rows_of = [all](const Pair& pair) {
      return V0Rows{all.collision(pair.first), all.row(pair.first), all.row(pair.second)};
    };

    const auto ranks = executor_.allocate<Record<V0Rank>>(found.size());
    const auto seeds = executor_.allocate<Record<V0Seed>>(call.refits ? found.size() : 0);
    executor_.for_lanes(
        found.size(),
        [method, rows_of, refits = call.refits, needs_decay = call.refits || call.cuts.best_collision_only,
         found = found.view(), ranks = ranks.view(), seeds = seeds.view()](Lanes at) {
          const auto own = gather_record<Found>(found, at.safe_index());
          V0Rank rank{rows_of(own.pair), 0.0F};
          if (needs_decay) {
            const Decay decay = method.decay(own);
            rank.pointing = pointing_of(decay.momentum(), method.cuts.flight(own.pair, decay.vertex.position));
            if (refits)
              scatter_record(seeds, at.index(), V0Seed{rank.rows, decay.vertex.position, decay.dca}, at.active());
          }
          scatter_record(ranks, at.index(), rank, at.active());
        },
        Work::medium);
    const auto order =
        in_table_order(executor_, call.source, ranks, count_to(executor_, found.size()), call.cuts.best_collision_only);
    if (call.refits) return fit_found(call, take(executor_, seeds, order));

    V0s v0s;
    executor_.for_lanes(
        order.size(),
        [method, rows_of, found = found.view(), order = order.view(),
         out = V0Output::of(executor_, v0s, order.size(), all.collisions, call.cuts.miss_max)](Lanes at) {
          const auto own = gather_record<Found>(found, at.load(order));
          const Decay decay = method.decay(own);
          const auto& [first, second] = own.pair;
          const auto& its = method.cuts.daughters;
          out.store(at, {rows_of(own.pair), its.charge(first) + its.charge(second), decay, decay.masses(),
                         its.impact(first), its.impact(second)});
        },
        Work::medium);
    return v0s;
  }

  /// The numbers of those that pass.
  Buffer<int> cut(const Call& call, const Buffer<Record<RefittedV0>>& v0s) {
    return compact(executor_, v0s.size(),
                   [cuts = DecayCuts{call.cuts}, collisions = call.source.collisions, v0s = v0s.view()](Lanes at) {
                     const auto its = gather_record<RefittedV0>(v0s, at.safe_index());
                     const V0& v0 = its.v0;
                     const V0Settings& settings = cuts.settings;
                     const auto is_displaced = [&](const Impact& impact, Mask is_positive) {
                       return abs(impact.xy) >=
                              max(select(is_positive, Float(settings.d_min_pos), settings.d_min_neg), settings.d_min);
                     };
                     return its.fitted_as != 0 && abs(to_float(v0.charge)) == (settings.like_sign ? 2.0F : 0.0F) &&
                            is_displaced(v0.neg_impact, v0.charge > 0) && is_displaced(v0.pos_impact, v0.charge >= 0) &&
                            v0.decay.dca <= settings.dca_max &&
                            cuts.pass(v0.decay, collisions[v0.rows.collision], its.first_seen,
                                      [&] { return v0.masses; });
                   });
  }

  V0s fit_found(const Call& call, const Buffer<Record<V0Seed>>& seeds) {
    const auto v0s = refit_v0s(executor_, call.source, call.apparatus.carrier(), seeds, false);
    return output_v0s(executor_, call.source, call.cuts.miss_max, v0s, cut(call, v0s));
  }

  FoundV0s fit_listed(const Call& call, const V0Candidates& listed) {
    const TrackSource& source = call.source;
    const int n = static_cast<int>(listed.size());
    const auto tracks_in = [&](const auto& column) {
      return read_rows(executor_, column, V0Candidates::name, "track", source.n_tracks);
    };
    const auto seeds = executor_.allocate<Record<V0Seed>>(n);
    executor_.for_lanes(n, [seeds = seeds.view(), neg = tracks_in(listed.neg), pos = tracks_in(listed.pos), source,
                            collision = read_rows(executor_, listed.collision, V0Candidates::name, "collision",
                                                  source.n_collisions)](Lanes at) {
      const Int a = at.load(neg), b = at.load(pos);
      const Mask are_swapped = source.reader.read(a, 0.0F).q_pt > 0.0F && source.reader.read(b, 0.0F).q_pt < 0.0F;
      auto seed = null_record<V0Seed>();
      seed.rows = {at.load(collision), select(are_swapped, b, a), select(are_swapped, a, b)};
      scatter_record(seeds, at.index(), seed, at.active());
    });
    const auto v0s = refit_v0s(executor_, source, call.apparatus.carrier(), seeds, true);

    const auto ranks = executor_.allocate<Record<V0Rank>>(n);
    executor_.for_lanes(n, [v0s = v0s.view(), ranks = ranks.view(), collisions = source.collisions](Lanes at) {
      const V0 v0 = gather_record<RefittedV0>(v0s, at.safe_index()).v0;
      const Vec3 flight = v0.decay.vertex.position - collisions[v0.rows.collision];
      scatter_record(ranks, at.index(), V0Rank{v0.rows, pointing_of(v0.decay.momentum(), flight)}, at.active());
    });
    const auto order = in_table_order(executor_, source, ranks, cut(call, v0s), call.cuts.best_collision_only);
    return {output_v0s(executor_, source, call.cuts.miss_max, v0s, order), {}, 0, listed.size() - order.size()};
  }

  Executor executor_;
  V0Settings given_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(V0Finder, vertexing::V0Finder)
