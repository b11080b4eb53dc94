#include "core/engine.hpp"
#include "vertex/cascade_fit.hpp"
#include "vertex/cascade_table.hpp"
#include "vertex/true_mothers.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// As for V0s, the search before a refit leaves tight cuts to the end.
CascadeSettings loosened_for_search(CascadeSettings cuts) {
  for (float* const window : {&cuts.xi_window, &cuts.omega_window}) *window = *window > 0 ? max(*window, 0.03F) : 0;
  cuts.miss_max = cuts.miss_max > 0 ? max(cuts.miss_max, 1.0F) : 0;
  cuts.cos_pa_min = min(cuts.cos_pa_min, 0.98F);
  return cuts;
}

class CascadeFinder final : public EngineOf<driftlane::CascadeFinder> {
public:
  CascadeFinder(const DeviceContext& device, const CascadeSettings& settings) : executor_(device), given_(settings) {}

  FoundCascades run(const V0s& v0s, const Tracks& tracks, const Collisions& collisions,
                    const std::optional<tpc::Conditions>& conditions, const std::optional<Ancestry>& particles,
                    const std::optional<CascadeCandidates>& candidates) override {
    const Executor::Call guard(executor_);
    const Call call =
        begin(v0s, source_of(executor_, tracks, collisions, conditions), conditions_of(tracks, conditions));
    FoundCascades cascades =
        candidates ? fit_listed(call, *candidates)
                   : search(call, select_daughters(executor_, call.source, tracks, collisions, bachelor_cuts()));
    add_true_mothers(executor_, Labels(tracks), particles, cascades);
    return cascades;
  }

  FoundCascades run(const V0s& v0s, const tpc::Tracks& tracks, const Collisions& collisions,
                    const tpc::Conditions& conditions, const std::optional<Ancestry>& particles,
                    const std::optional<CascadeCandidates>& candidates) override {
    const Executor::Call guard(executor_);
    const Call call = begin(v0s, source_of(executor_, tracks, collisions, conditions), conditions);
    FoundCascades cascades =
        candidates
            ? fit_listed(call, *candidates)
            : search(call, select_daughters(executor_, call.source, tracks, collisions, conditions, bachelor_cuts()));
    add_true_mothers(executor_, Labels(tracks), particles, cascades);
    return cascades;
  }

private:
  /// What the steps of one call share.
  struct Call {
    TrackSource source;
    V0Reader v0s;
    CascadeSettings cuts;
    bool refits;
    Apparatus apparatus;
  };

  Call begin(const V0s& v0s, const TrackSource& source, const std::optional<tpc::Conditions>& conditions) {
    return {source,
            read(v0s, source),
            given_.for_tracks(source.is_of_tracker),
            wants(given_.refit, conditions),
            {executor_, conditions}};
  }

  [[nodiscard]] DaughterCuts bachelor_cuts() const {
    return {.d_min_neg = given_.d_min,
            .d_min_pos = given_.d_min,
            .d_max = std::numeric_limits<float>::max(),
            .of_tpc_only = PrimaryCuts::of(given_.for_tracks(true)),
            .of_others = PrimaryCuts::of(given_.for_tracks(false)),
            .try_unassigned = given_.try_unassigned,
            .move_to_collision = true};
  }

  V0Reader read(const V0s& v0s, const TrackSource& source) {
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
        executor_, reader.size, [reader, n_tracks = source.n_tracks, n_collisions = source.n_collisions](Lanes at) {
          return !(is_below(at.load(reader.collision), n_collisions) && is_below(at.load(reader.neg), n_tracks) &&
                   is_below(at.load(reader.pos), n_tracks));
        });
    if (stray) {
      throw InputError("v0s row " + std::to_string(*stray) +
                       " names a collision or a track that is not there; pass those from which the V0s were made");
    }
    return reader;
  }

  template <class RowsOf> void sort_as_table(const Call& call, Buffer<int>& order, const RowsOf& rows_of) {
    sort_by(executor_, order, bits_below(call.source.n_tracks), [=](Int i) { return rows_of(i).bachelor; });
    sort_by(executor_, order, bits_below(call.v0s.size), [=](Int i) { return rows_of(i).v0; });
  }

  FoundCascades search(const Call& call, const Daughters& bachelors) {
    const V0Reader& v0s = call.v0s;
    const auto all = bachelors.views();
    // Twice a V0's row as a Lambda, and one more as an anti-Lambda.
    const auto hypotheses = compact(executor_, 2 * v0s.size, [v0s, all, cuts = call.cuts](Lanes at) {
      return v0s.may_be_lambda(at.safe_index() >> 1, has_bits(at.index(), 1), all.collisions, cuts);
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
    const CascadeFit fit{call.refits ? loosened_for_search(call.cuts) : call.cuts, all, lines.views(), outlines.views(),
                         neutrals.views()};
    const auto found = try_pairs(executor_, partners, fit);

    const auto rows_of = [all, found = found.view(), hypotheses = hypotheses.view()](Int i) {
      const Pair pair = gather_record<CascadeFit::Found>(found, i).pair;
      return CascadeRows{gather(hypotheses, pair.first) >> 1, all.row(pair.second)};
    };
    auto order = count_to(executor_, found.size());
    sort_as_table(call, order, rows_of);

    FoundCascades cascades;
    const auto seeds = executor_.allocate<Record<CascadeSeed>>(call.refits ? found.size() : 0);
    executor_.for_lanes(
        found.size(),
        [fit, rows_of, v0s, source = call.source, refits = call.refits, found = found.view(), order = order.view(),
         seeds = seeds.view(), out = CascadeOutput::of(executor_, cascades, found.size() - seeds.size())](Lanes at) {
          const auto own = gather_record<CascadeFit::Found>(found, at.load(order));
          const auto [decay, cov] = fit.meeting(own);
          const CascadeRows rows = rows_of(at.load(order));
          if (refits) {
            scatter_record(seeds, at.index(), CascadeSeed{rows, decay.vertex, own.dca}, at.active());
          } else {
            out.store(at, source, v0s,
                      {rows, fit.bachelors.charge(own.pair.second), decay, cov, own.dca, decay.masses(),
                       fit.bachelors.impact(own.pair.second)});
          }
        },
        Work::medium);
    if (call.refits) cascades = {refit(call, seeds, false)};
    bachelors.report_unused(executor_, cascades);
    return cascades;
  }

  /// The table of those that pass, in the seeds' order.
  Cascades refit(const Call& call, const Buffer<Record<CascadeSeed>>& seeds, bool are_listed) {
    const auto fitted = refit_cascades(executor_, call.source, call.v0s, call.apparatus.carrier(), seeds, are_listed);
    const auto chosen = compact(
        executor_, fitted.size(),
        [cuts = call.cuts, v0s = call.v0s, collisions = call.source.collisions, fitted = fitted.view()](Lanes at) {
          const auto its = gather_record<RefittedCascade>(fitted, at.safe_index());
          const Cascade& cascade = its.cascade;
          return its.has_worked != 0 && cascade.dca <= cuts.dca_max && abs(cascade.bachelor_impact.xy) >= cuts.d_min &&
                 v0s.may_be_lambda(cascade.rows.v0, cascade.charge > 0, collisions, cuts) &&
                 cascade.decay.passes(cuts, collisions[gather(v0s.collision, cascade.rows.v0)],
                                      [&] { return cascade.masses; });
        });
    Cascades table;
    const auto out = [&](auto& column) { return executor_.output(column, chosen.size()); };
    executor_.for_lanes(
        chosen.size(),
        [source = call.source, v0s = call.v0s, fitted = fitted.view(), chosen = chosen.view(),
         common = CascadeOutput::of(executor_, table, chosen.size()), chi2 = out(table.chi2),
         xi = out(table.sigma_mass_xi), omega = out(table.sigma_mass_omega)](Lanes at) {
          const auto its = gather_record<RefittedCascade>(fitted, at.load(chosen));
          common.store(at, source, v0s, its.cascade);
          at.store(chi2, its.chi2);
          at.store(xi, its.sigma_xi);
          at.store(omega, its.sigma_omega);
        },
        Work::medium);
    return table;
  }

  /// For each candidate, the first V0 with its two tracks, or -1.
  Buffer<int> find_their_v0s(const Call& call, const CascadeCandidates& listed, View<const std::uint32_t> bachelors) {
    const V0Reader& v0s = call.v0s;
    auto by_neg = count_to(executor_, v0s.size);
    const auto keys =
        sort_by(executor_, by_neg, bits_below(call.source.n_tracks), [v0s](Int v0) { return gather(v0s.neg, v0); });
    auto rows = executor_.filled(static_cast<int>(listed.size()), -1);
    executor_.for_each(rows.size(), [v0s, bachelors, keys = keys.view(), by_neg = by_neg.view(), rows = rows.view(),
                                     neg = tracks_in(call, listed.neg), pos = tracks_in(call, listed.pos)](int i) {
      if (bachelors[i] == neg[i] || bachelors[i] == pos[i]) return;
      const auto key = static_cast<int>(neg[i]);
      for (int j = lower_bound(keys, v0s.size, key); j < v0s.size && keys[j] == key && rows[i] < 0; ++j) {
        if (v0s.pos[by_neg[j]] == pos[i]) rows[i] = by_neg[j];
      }
    });
    return rows;
  }

  View<const std::uint32_t> tracks_in(const Call& call, const Column<std::uint32_t>& column) {
    return read_rows(executor_, column, CascadeCandidates::name, "track", call.source.n_tracks);
  }

  FoundCascades fit_listed(const Call& call, const CascadeCandidates& listed) {
    const auto bachelors = tracks_in(call, listed.bachelor);
    const auto their_v0s = find_their_v0s(call, listed, bachelors);
    const auto rows_of = [bachelors, v0s = their_v0s.view()](Int i) {
      return CascadeRows{gather(v0s, i), gather(bachelors, i)};
    };
    auto order = compact(executor_, their_v0s.size(), [v0s = their_v0s.view()](Lanes at) { return at.load(v0s) >= 0; });
    sort_as_table(call, order, rows_of);
    const auto seeds = executor_.allocate<Record<CascadeSeed>>(order.size());
    executor_.for_lanes(order.size(), [rows_of, order = order.view(), seeds = seeds.view()](Lanes at) {
      auto seed = null_record<CascadeSeed>();
      seed.rows = rows_of(at.load(order));
      scatter_record(seeds, at.index(), seed, at.active());
    });
    FoundCascades cascades{refit(call, seeds, true)};
    cascades.n_dropped_candidates = listed.size() - cascades.size();
    return cascades;
  }

  Executor executor_;
  CascadeSettings given_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(CascadeFinder, vertexing::CascadeFinder)
