#pragma once

#include "tpc/track/hits.hpp"
#include "tpc/track/kalman.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A trajectory in one half of the TPC. Its z counts from `z_origin`, to stay precise late in a frame.
struct TrackState {
  Trajectory path;
  Float z_origin;
  Int sector;

  [[nodiscard]] TrackState reversed() const { return {path.reversed(), z_origin, sector}; }
  [[nodiscard]] Mask heads_outwards() const { return dot(path.position, path.direction) > 0.0F; }
};

/// For a track whose hits are about to be taken again: most of what they said is forgotten.
inline void loosen(Trajectory& path) { path.cov = path.cov.scaled({3.0F, 3.0F, 3.0F, 3.0F, 3.0F}); }

/// What all the tracker's kernels share.
struct TrackingContext {
  Layout::Views layout;
  HitIndex index;
  float bending;
  float chi2_gate;
};

/// Follows one track in each lane from row to row, across sector edges and through turns, and takes the best hit at
/// each step.
class Follower {
public:
  /// The first step looks for a hit right where the track is.
  Follower(const TrackingContext& context, const TrackState& start) : context_(&context), state_(start) {}

  struct Step {
    Mask has_hit;
    Int hit, seat;
    Float chi2;
    Float missed; ///< Without a hit: how far it ran over pads, in pad lengths.
  };

  /// Of the hits, only those for which `is_visible(Hit)` holds are tried.
  template <class Visible> Step step(Mask mask, const Visible& is_visible) {
    const Float arc = select(mask, next_arc_, 0.0F);
    const TrackState before = state_;
    state_.path.advance(arc, context_->bending);
    add_gas_noise(state_.path, arc);
    place_ = context_->layout.locate(state_.path.position, state_.path.direction, state_.sector);
    state_.sector = place_.sector;
    gap_ = gap_ + arc;
    next_arc_ = arc_to_next_row();
    context_->index.expect(state_.sector, place_.row_number, select(place_.direction.x > 0.0F, 1, -1),
                           state_.path.z + state_.z_origin, state_.path.tgl * next_arc_, mask);

    Match match = best_match(mask, is_visible);
    update(state_.path, match.residual, match.variance, match.step.has_hit);
    const Mask is_over_pads = abs(place_.position.y) < place_.row.half_width - 0.5F &&
                              abs(place_.position.x - place_.row.x) < place_.row.pad_length;
    match.step.missed = select(is_over_pads && !match.step.has_hit, arc / place_.row.pad_length, 0.0F);
    missed_ = select(match.step.has_hit, 0.0F, missed_ + match.step.missed);
    gap_ = select(match.step.has_hit, 0.0F, gap_);
    last_hit_ = select(match.step.has_hit, match.step.hit, last_hit_);
    // Even an empty step rounds. A track's bits must not depend on how long the others in its batch run.
    state_ = select_record(mask, state_, before);
    return match.step;
  }

  /// Whether the track has missed more than `pad_lengths` of pads in a row, or has flown too far without a hit.
  [[nodiscard]] Mask is_lost(Float pad_lengths) const { return !(missed_ <= pad_lengths && gap_ <= longest_gap); }

  [[nodiscard]] Mask is_beyond_rows() const {
    constexpr float inner = tpc::pad_rows.front().x - 1, outer = tpc::pad_rows.back().x + 2;
    return place_.position.x < inner || place_.position.x > outer;
  }

  [[nodiscard]] const TrackState& state() const { return state_; }

  [[nodiscard]] TrackState state_at_last_hit() const {
    TrackState state = state_;
    state.path.advance(-gap_, context_->bending);
    return state;
  }

private:
  static constexpr float longest_gap = 70;  // cm; a track may run along a sector edge for this long.
  static constexpr float widest_window = 4; // cm
  static constexpr float pads_per_step = 2; // The longest step, for a track that runs along the rows.

  struct Match {
    Step step;
    Across residual, variance;
  };

  [[nodiscard]] Float arc_to_next_row() const {
    const Row& row = place_.row;
    const Mask is_rising = place_.direction.x > 0.0F;
    const Float to_own = negated_if(!is_rising, row.x - place_.position.x);
    const Float to_next = select(to_own > 0.3F * row.pad_length, to_own,
                                 select(is_rising, row.outer_x - place_.position.x, place_.position.x - row.inner_x));
    const Float longest = pads_per_step * row.pad_length;
    return select(to_next > 0.0F, min(to_next / abs(place_.direction.x), longest), longest);
  }

  template <class Visible> [[nodiscard]] Match best_match(Mask mask, const Visible& is_visible) const {
    const Trajectory& path = state_.path;
    const Across variance = hit_variances(place_.direction, path.tgl, place_.row.pad_length);
    const Float dx = place_.row.x - place_.position.x;
    // A hit lies near this step, and ahead of the last hit.
    const Float furthest = 0.6F * pads_per_step * place_.row.pad_length;
    const Float nearest = select(last_hit_ < 0, -furthest, max(-furthest, 0.1F - gap_));
    const Float reach = sqrt(context_->chi2_gate * (abs(path.cov(1, 1)) + 1.5F * variance.z)) +
                        abs(path.tgl * place_.direction.y) * furthest;

    Match best{{false, 0, 0, context_->chi2_gate, 0.0F}, {0.0F, 0.0F}, variance};
    const auto range = context_->index.near(state_.sector, place_.row_number, path.z + state_.z_origin,
                                            min(reach, widest_window), mask);
    context_->index.for_each(range, [&](Int index, const Hit& hit, Mask exists) {
      const Vec2 offset = in_frame({dx, hit.y - place_.position.y}, place_.direction);
      const Across residual{offset.y, (hit.z - state_.z_origin) - fma(path.tgl, offset.x, path.z)};
      const Across own_variance = variance * hit.variance_factor();
      const Float chi2 = chi2_of(path, residual, own_variance);
      const Mask is_better = exists && chi2 < best.step.chi2 && offset.x > nearest && offset.x < furthest &&
                             abs(offset.y) < widest_window && index != last_hit_ && is_visible(hit);
      best = {{best.step.has_hit || is_better, select(is_better, index, best.step.hit),
               select(is_better, hit.seat, best.step.seat), select(is_better, chi2, best.step.chi2), 0.0F},
              select_record(is_better, residual, best.residual),
              select_record(is_better, own_variance, best.variance)};
    });
    return best;
  }

  const TrackingContext* context_;
  TrackState state_;
  Place place_{};
  Float next_arc_ = 0.0F;
  Float gap_ = 0.0F;    // The arc since the last hit, in cm.
  Float missed_ = 0.0F; // The part of it that lay over pads, in pad lengths.
  Int last_hit_ = -1;
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
