#pragma once

#include "tpc/track/index.hpp"

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A trajectory in one volume. Its z counts from `z_origin`, to stay precise late in a frame.
struct TrackState {
  Trajectory path;
  Float z_origin;
  Int volume, sector;

  [[nodiscard]] Float z() const { return z_origin + path.z; }
  [[nodiscard]] TrackState reversed() const { return {path.reversed(), z_origin, volume, sector}; }
  [[nodiscard]] Mask heads_outwards() const { return dot(path.position, path.direction) > 0.0F; }
};

/// For a track whose hits are about to be taken again: most of what they said is forgotten.
inline void loosen(Trajectory& path) {
  constexpr float factor = 3; // On each error.
  path.cov = path.cov.scaled({factor, factor, factor, factor, factor});
}

/// What all the tracker's kernels share.
struct Context {
  Model model;
  HitIndex index;
  tpc::TrackerSettings settings;

  [[nodiscard]] float bending() const { return model.medium.bending; }
  [[nodiscard]] Helix helix(const TrackState& state) const { return state.path.helix(bending()); }
};

struct IsUnused {
  Mask operator()(Int /*index*/, const Hit& hit, Mask /*mask*/) const { return !hit.is_used(); }
};

/// Follows one track in each lane from row to row, across sector edges and through turns, and takes the best hit at
/// each step: the progressive track finding of Billoir, Comput. Phys. Commun. 57 (1989) 390.
class Follower {
public:
  /// The first step looks for a hit right where the track is. A missed row that is silent all along at the track's z
  /// counts only `silent_weight`: it may be dead, and it cannot lead the track astray.
  Follower(const Context& context, const TrackState& start, float silent_weight = 1)
      : context_(&context), state_(start), silent_weight_(silent_weight) {}

  struct Step {
    Mask has_hit;
    Int hit;
    Float chi2;
    Float missed; ///< Without a hit: how far it ran over live pads, in rows.
  };

  /// Of the hits, only those for which `is_visible(index, hit, mask)` holds are tried.
  template <class Visible> Step step(Mask mask, const Visible& is_visible) {
    const Model& model = context_->model;
    const Float arc = select(mask, next_arc_, 0.0F);
    const TrackState before = state_;
    state_.path.advance(arc, context_->bending());
    model.medium.add_noise(state_.path, arc);
    place_ = model.locate(state_.path.position, state_.path.direction, state_.sector);
    state_.sector = place_.sector;
    gap_ = gap_ + arc;
    next_arc_ = arc_to_next_row();
    context_->index.prefetch_ahead(line(), select(place_.direction.x > 0.0F, 1, -1), state_.z(),
                                   state_.path.tgl * next_arc_, mask);

    Match match = best_match(mask, is_visible);
    const Mask has_hit = match.step.has_hit;
    const Mask is_dead = model.is_dead(place_, state_.path.position, state_.volume, state_.z());
    update(state_.path, match.residual, match.variance, has_hit);
    match.step.missed = select(model.is_over_pads(place_) && !is_dead && !has_hit, arc / place_.row.pitch, 0.0F);
    missed_ =
        select(has_hit, 0.0F, fma(match.step.missed, select(match.saw_any, 1.0F, Float(silent_weight_)), missed_));
    dead_gap_ = select(has_hit, 0.0F, dead_gap_ + select(is_dead, arc, 0.0F));
    gap_ = select(has_hit, 0.0F, gap_);
    last_hit_ = select(has_hit, match.step.hit, last_hit_);
    // Even an empty step rounds. A track's bits must not depend on how long the others in its batch run.
    state_ = select_record(mask, state_, before);
    return match.step;
  }

  /// Whether the track has missed more than `rows` live rows on end, or has flown too far without a hit.
  [[nodiscard]] Mask is_lost(Float rows) const {
    return !(missed_ <= rows && gap_ - dead_gap_ <= context_->settings.gap_cm);
  }

  [[nodiscard]] Mask is_beyond_rows() const { return context_->model.is_beyond_rows(place_); }
  [[nodiscard]] const TrackState& state() const { return state_; }

  [[nodiscard]] TrackState state_at_last_hit() const {
    TrackState state = state_;
    state.path.advance(-gap_, context_->bending());
    return state;
  }

private:
  static constexpr float longest_step = 2; // In pitches, for a track that runs along the rows.

  struct Match {
    Step step;
    Across residual, variance;
    Mask saw_any; ///< Whether the row has any hit at this z.
  };

  [[nodiscard]] Line line() const { return {state_.volume, state_.sector, place_.row_number}; }

  [[nodiscard]] Float arc_to_next_row() const {
    constexpr float shortest_step = 0.3F; // In pitches. Any nearer, and the row counts as reached.
    const Row& row = place_.row;
    const Mask is_rising = place_.direction.x > 0.0F;
    const Float to_own = negated_if(!is_rising, row.radius - place_.position.x);
    const Float to_next = select(to_own > shortest_step * row.pitch, to_own,
                                 select(is_rising, row.outer - place_.position.x, place_.position.x - row.inner));
    const Float longest = longest_step * row.pitch;
    return select(to_next > 0.0F, min(to_next / abs(place_.direction.x), longest), longest);
  }

  template <class Visible> [[nodiscard]] Match best_match(Mask mask, const Visible& is_visible) const {
    constexpr float least_advance = 0.1F; // cm
    constexpr float poor_factor = 1.5F;   // The window has room for a hit with this factor on its variance.
    const Trajectory& path = state_.path;
    const Model& model = context_->model;
    const float gate = context_->settings.chi2_gate, widest = context_->settings.window_cm;
    const Variances variances =
        model.errors.at(place_.direction, path.tgl, place_.row.pad_length, model.likely_drift(state_.z()));
    // A hit lies near this step, and ahead of the last hit.
    const Float furthest = 0.6F * longest_step * place_.row.pitch;
    const Float nearest = select(last_hit_ < 0, -furthest, max(-furthest, least_advance - gap_));
    const Float reach = sqrt(gate * (abs(path.cov(1, 1)) + variances.of({poor_factor, poor_factor}).z)) +
                        abs(path.tgl * place_.direction.y) * furthest;

    Match best{{false, 0, gate, 0.0F}, {0.0F, 0.0F}, {1.0F, 1.0F}, false};
    const auto window =
        context_->index.near(line(), state_.z(), model.errors.are_stated ? Float(widest) : min(reach, widest), mask);
    context_->index.for_each(window, [&](Int index, const Hit& hit, Mask exists) {
      const Vec2 offset = in_frame(hit.position - path.position, path.direction);
      const Across residual{offset.y, (hit.z - state_.z_origin) - fma(path.tgl, offset.x, path.z)};
      const Across variance = variances.of(hit.factors());
      const Float chi2 = chi2_of(path, residual, variance);
      Mask is_better = exists && chi2 < best.step.chi2 && offset.x > nearest && offset.x < furthest &&
                       abs(offset.y) < widest && index != last_hit_;
      is_better = is_better && is_visible(index, hit, is_better);
      best = {{best.step.has_hit || is_better, select(is_better, index, best.step.hit),
               select(is_better, chi2, best.step.chi2), 0.0F},
              select_record(is_better, residual, best.residual),
              select_record(is_better, variance, best.variance),
              best.saw_any || exists};
    });
    return best;
  }

  const Context* context_;
  TrackState state_;
  float silent_weight_;
  Place place_{};
  Float next_arc_ = 0.0F;
  Float gap_ = 0.0F;      // The arc since the last hit, in cm.
  Float dead_gap_ = 0.0F; // The part of it that lay over dead pads.
  Float missed_ = 0.0F;   // The part that lay over live ones, in rows.
  Int last_hit_ = -1;
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
