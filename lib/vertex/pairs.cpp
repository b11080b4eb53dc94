#include "vertex/pairs.hpp"

#include "vertex/closest_approach.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

/// A strip is one negative daughter with up to this many consecutive positive ones.
constexpr int strip_length = 64;
constexpr int strips_per_tile = 16;

/// A funnel. Each step runs on a list of the pairs that are still in it, so its lanes are full.
struct TryPairs {
  struct Seeded {
    Pair pair;
    Abscissae seed;
  };
  struct Descending {
    Int number; ///< In `seeded`.
    Descent descent;
  };
  struct Close {
    Int number;
    Vec2 neg, pos;
    Float q;
  };
  struct Met {
    Seeded seeded;
    Abscissae closest;
    Float dca;
  };

  template <class Struct> using PairList = List<Struct, strips_per_tile * strip_length>;

  struct Scratch {
    std::array<int, strips_per_tile> strip_neg, strip_begin, strip_end;
    PairList<Pair> pairs;
    std::array<Record<Seeded>, strips_per_tile * strip_length> seeded;
    std::array<PairList<Descending>, 2> descending;
    PairList<Close> close;
    PairList<Met> met;
    PairList<Decay> decays;
    int mailbox;
  };

  View<const Record<LocalTrack>> tracks;
  View<const int> group, group_begin, first_strip;
  int n_daughters, n_strips;
  Vertices collisions;
  V0Settings cuts;

  View<std::int64_t> total;
  int capacity;
  View<Record<Decay>> decays;

  void operator()(const Team& team, Scratch& scratch, int tile) const {
    list_pairs(team, scratch, tile);
    seed(team, scratch);
    descend(team, scratch);
    cut_on_abscissae(team, scratch);
    fit(team, scratch);

    const int n = scratch.decays.size(team);
    const int first = team.reserve(total, capacity, n, scratch.mailbox);
    team.for_lanes(first < 0 ? 0 : n,
                   [&](Lanes at) { scatter_record(decays + first, at.index(), scratch.decays.load(at), at.active()); });
  }

  [[nodiscard]] LocalTrack track(Int daughter) const { return gather_record<LocalTrack>(tracks, daughter); }

  void list_pairs(const Team& team, Scratch& scratch, int tile) const {
    const int n = min(strips_per_tile, n_strips - tile * strips_per_tile);
    team.for_lanes(n, [&](Lanes at) {
      const Int strip = at.safe_index() + tile * strips_per_tile;
      const Int neg = owner_of(first_strip, n_daughters, strip);
      const auto [first_pos, end_pos] = gather_row<2>(group_begin, gather(group, neg) + 1);
      const Int begin = first_pos + (strip - gather(first_strip, neg)) * strip_length;
      at.store(View(scratch.strip_neg), neg);
      at.store(View(scratch.strip_begin), begin);
      at.store(View(scratch.strip_end), min(begin + strip_length, end_pos));
    });
    scratch.pairs.clear(team);
    Phase phase = team.phase();
    for (int strip = 0; strip < n; ++strip) {
      phase.for_lanes(scratch.strip_begin[strip], scratch.strip_end[strip],
                      [&](Lanes at) { scratch.pairs.append({scratch.strip_neg[strip], at.index()}, at.active()); });
    }
  }

  void seed(const Team& team, Scratch& scratch) const {
    scratch.descending[0].clear(team);
    team.for_lanes(scratch.pairs.size(team), [&](Lanes at) {
      const Pair pair = scratch.pairs.load(at);
      const LocalTrack neg = track(pair.neg), pos = track(pair.pos);
      const Abscissae seed = seed_of(neg, pos);
      scatter_record(View(scratch.seeded), at.index(), Seeded{pair, seed}, at.active());
      scratch.descending[0].append({at.index(), Descent(neg.at(seed.neg), pos.at(seed.pos))}, at.active());
    });
  }

  void descend(const Team& team, Scratch& scratch) const {
    scratch.close.clear(team);
    for (int round = 0; scratch.descending[round % 2].size(team) > 0; ++round) {
      auto& current = scratch.descending[round % 2];
      auto& next = scratch.descending[1 - round % 2];
      next.clear(team);
      team.for_lanes(current.size(team), [&](Lanes at) {
        Descending pair = current.load(at);
        const auto progress = pair.descent.try_step();
        next.append(pair, at.active() && !progress.is_done);
        scratch.close.append({pair.number, progress.neg, progress.pos, progress.q},
                             at.active() && progress.is_done && progress.q <= cuts.dca_max * cuts.dca_max);
      });
    }
  }

  /// This removes crossings behind the collision.
  void cut_on_abscissae(const Team& team, Scratch& scratch) const {
    scratch.met.clear(team);
    team.for_lanes(scratch.close.size(team), [&](Lanes at) {
      const Close close = scratch.close.load(at);
      const auto seeded = gather_record<Seeded>(View(scratch.seeded), close.number);
      const Abscissae x{dot(track(seeded.pair.neg).frame, close.neg), dot(track(seeded.pair.pos).frame, close.pos)};
      const Float mean = 0.5F * (x.neg + x.pos);
      scratch.met.append({seeded, x, sqrt(close.q)}, at.active() && mean >= cuts.r_min && mean <= cuts.r_max);
    });
  }

  /// In two steps, since AliRoot's covariance depends on the way. A track that cannot make the second stays.
  [[nodiscard]] Prong prong(Int daughter, Float seed, Float closest) const {
    const LocalTrack at_seed = track(daughter).at(seed).capped();
    return Prong(at_seed.at(select(at_seed.can_reach(closest), closest, seed)).capped());
  }

  void fit(const Team& team, Scratch& scratch) const {
    scratch.decays.clear(team);
    team.for_lanes(scratch.met.size(team), [&](Lanes at) {
      const auto [seeded, closest, dca] = scratch.met.load(at);
      const Prong neg = prong(seeded.pair.neg, seeded.seed.neg, closest.neg);
      const Prong pos = prong(seeded.pair.pos, seeded.seed.pos, closest.pos);
      const auto [vertex, chi2] = fit_vertex(neg, pos);

      const Int collision = gather(group, seeded.pair.neg) >> 1;
      const Vec3 flight = vertex - Vec3{gather(collisions.x, collision), gather(collisions.y, collision),
                                        gather(collisions.z, collision)};
      const Vec3 momentum = neg.momentum() + pos.momentum();
      const Float p = sqrt(dot(momentum, momentum));
      const Float cos_pa = dot(momentum, flight) / (p * sqrt(dot(flight, flight)));
      const Float radius = length({vertex.x, vertex.y});
      // Each cut is written so that NaN fails it.
      const Mask passes = chi2 <= cuts.chi2_max && radius >= cuts.r_min && radius <= cuts.r_max &&
                          cos_pa >= pointing_cut(cuts.cos_pa_min, p) && p < 1e9F;
      scratch.decays.append({seeded.pair, vertex, neg.momentum(), pos.momentum(), dca, min(cos_pa, 1.0F), chi2},
                            at.active() && passes);
    });
  }
};

} // namespace

Buffer<Record<Decay>> find_decays(Executor& executor, const Daughters& daughters, const V0Settings& settings,
                                  int expected) {
  const int n = daughters.tracks.size();
  const auto group = daughters.group.view(), group_begin = daughters.group_begin.view();
  const auto first_strip = executor.allocate<int>(n + 1);
  executor.for_lanes(n, [=, counts = first_strip.view()](Lanes at) {
    const auto [first_pos, end_pos] = gather_row<2>(group_begin, at.load(group) | 1);
    constexpr int strip_bits = std::countr_zero(unsigned{strip_length});
    at.store(counts, select(has_bits(at.load(group), 1), 0, (end_pos - first_pos + (strip_length - 1)) >> strip_bits));
  });
  const int n_strips = scan(executor, first_strip.view(), n);

  Buffer<Record<Decay>> decays;
  const int n_decays = fill_unknown_size(executor, expected, [&](int capacity, View<std::int64_t> total) {
    decays = executor.allocate<Record<Decay>>(capacity);
    executor.for_tiles((n_strips + strips_per_tile - 1) / strips_per_tile, TeamSize::block,
                       TryPairs{daughters.tracks.view(), group, group_begin, first_strip.view(), n, n_strips,
                                daughters.collisions, settings, total, capacity, decays.view()});
  });
  decays.shrink_to(n_decays);
  return decays;
}

} // namespace driftlane::DRIFTLANE_BACK_END
