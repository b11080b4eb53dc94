#pragma once

// AliCascadeVertexer's way from a V0 and a bachelor to a cascade, as a method for `TryPairs`.

#include "vertex/cascade_cuts.hpp"
#include "vertex/closest_approach.hpp"
#include "vertex/daughters.hpp"
#include "vertex/tangents.hpp"
#include "vertex/weights.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

struct CascadeFit {
  /// A V0's flight, through its vertex.
  struct Line {
    Helix helix;
    Int row, neg, pos;

    static Line of(const V0Reader& v0s, Int row) {
      const Vec3 vertex = v0s.vertex[row], momentum = v0s.momentum(row);
      const Vec3 tangent = momentum * (1.0F / length(momentum.xy()));
      return {{vertex.xy(), tangent.xy(), vertex.z, tangent.z, 0.0F}, row, gather(v0s.neg, row), gather(v0s.pos, row)};
    }

    [[nodiscard]] Vec3 nearest_to(const Vec3& point) const {
      return moved(helix.point(), helix.tangent(),
                   dot(point - helix.point(), helix.tangent()) / norm2(helix.tangent()));
    }
  };
  /// What else a vertex needs of the V0. One record is much faster to gather than its columns.
  struct Neutral {
    Vec3 momentum, collision;
    Mat3 weight; ///< Of its vertex.
    Int has_weight;

    static Neutral of(const V0Reader& v0s, const Vec3Input& collisions, Int row) {
      const Inverse weight(v0s.cov(row));
      return {v0s.momentum(row), collisions[gather(v0s.collision, row)], weight.matrix(), ones_where(weight.exists())};
    }
  };
  struct Bachelor {
    Helix helix;
    Int row;
  };

  struct Found {
    Pair pair;
    Float step; ///< The bachelor's.
    Float dca;
  };

  struct Scratch {
    PairList<Pair> screened;
    Descents<true> descents;
    PairList<Found> met, found;

    void clear(const Team& team) {
      screened.clear(team);
      met.clear(team);
      found.clear(team);
    }
  };

  CascadeSettings cuts;
  Daughters::Views bachelors;
  Outlines<Line>::Views firsts;
  Outlines<Bachelor>::Views seconds;
  Outlines<Neutral>::Views neutrals;

  [[nodiscard]] bool is_legacy() const { return cuts.method == CascadeMethod::aliroot_legacy; }

  static Tangents preview(const Line& v0, const Bachelor& bachelor) { return {v0.helix, bachelor.helix}; }

  void screen(Scratch& scratch, const Pair& pair, const Line& v0, const Bachelor& bachelor, const Tangents& tangents,
              Mask is_active) const {
    const Mask is_third = is_active && bachelor.row != v0.neg && bachelor.row != v0.pos;
    if (is_legacy()) { // The tangents are the answer.
      const Float step = tangents.slides().y, dca = tangents.distance();
      const Float radius = length(bachelor.helix.position + bachelor.helix.direction * step);
      scratch.met.append({pair, step, dca},
                         is_third && dca <= cuts.dca_max && radius <= cuts.r_max + 5 && bachelor.helix.can_step(step));
      return;
    }
    const auto verdict = tangents.within(cuts.dca_max, 0.002F);
    scratch.screened.append(pair, is_third && (!verdict.is_sure || verdict.may_be_close || Mask(cuts.exhaustive)));
  }

  void refine(const Team& team, Scratch& scratch) const {
    const auto begin = [&](Lanes at) {
      const Pair pair = scratch.screened.load(at);
      return Descent(firsts[pair.first].helix, seconds[pair.second].helix, 1.0F);
    };
    auto& ended = scratch.descents.run(team, scratch.screened.size(team), begin);
    team.for_lanes(ended.size(team), [&](Lanes at) {
      const auto [number, approach] = ended.load(at);
      const Pair pair = scratch.screened.gather(number);
      const Helix bachelor = seconds[pair.second].helix;
      const Float step = bachelor.step_to(approach.second);
      const Vec3 point = bachelor.stepped(step).point();
      const Float dca = sqrt(norm2(point - firsts[pair.first].nearest_to(point)));
      scratch.met.append({pair, step, dca}, at.active() && bachelor.can_step(step) && dca <= cuts.dca_max);
    });

    team.for_lanes(scratch.met.size(team), [&](Lanes at) {
      const Found met = scratch.met.load(at);
      const CascadeDecay its = meeting(met).decay;
      scratch.found.append(met, at.active() &&
                                    its.passes(cuts, neutrals[met.pair.first].collision, [&] { return its.masses(); }));
    });
  }

  struct Meeting {
    CascadeDecay decay;
    Mat3 cov;
  };

  /// The vertex is a mean of the bachelor's point and the nearest one on the V0's line, which has its vertex's weight.
  [[nodiscard]] Meeting meeting(const Found& found) const {
    const Line line = firsts[found.pair.first];
    const Neutral v0 = neutrals[found.pair.first];
    const LocalTrack track = bachelors[found.pair.second].stepped(found.step).capped();
    const auto bachelor = WeightedPoint::across(track);
    const Vec3 on_line = line.nearest_to(bachelor.point()), gap = bachelor.point() - on_line;
    const Inverse cov(v0.weight + bachelor.weight());
    const Mask is_weighted = Mask(!is_legacy()) && v0.has_weight != 0 && bachelor.is_positive() && cov.exists();
    const Vec3 vertex = on_line + select_record(is_weighted, cov * bachelor.pull(gap), gap * 0.5F);
    return {{vertex, line.helix.point(), v0.momentum, track.momentum()}, cov.matrix(is_weighted)};
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
