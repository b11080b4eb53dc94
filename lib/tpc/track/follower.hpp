#pragma once

#include "core/jobs.hpp"
#include "tpc/track/index.hpp"
#include "tpc/track/maps.hpp"

#include <driftlane/tpc/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::tracking {

/// A trajectory in one volume. Its z counts from `z_origin`, to stay precise late in a frame.
///
/// Under distortions it has the place at which its hits are measured, but its true direction and curvature.
struct TrackState {
  Trajectory path;
  Float z_origin;
  Int volume, sector;

  [[nodiscard]] Float z() const { return z_origin + path.z; }
  [[nodiscard]] TrackState reversed() const { return {path.reversed(), z_origin, volume, sector}; }
  [[nodiscard]] Mask heads_outwards() const { return dot(path.position, path.direction) > 0.0F; }

  void move_by(const Vec2& xy, Float along_z) {
    path.position = path.position + xy;
    path.z = path.z + along_z;
  }
};

/// The z at which a track passes the beam.
inline Float z_at_beam(const Helix& helix) { return fma(helix.arc_towards({0.0F, 0.0F}), helix.tgl, helix.z); }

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
  Maps::Views maps;

  [[nodiscard]] float bending() const { return model.medium.bending; }
  [[nodiscard]] Helix helix(const TrackState& state) const { return state.path.helix(bending()); }
  [[nodiscard]] bool is_distorted() const { return maps.distortions.exists(); }

  /// The shift of `Chains` for a track that came from z = 0, at most a turn ago. Distortions change so slowly with the
  /// drift that such a guess takes out most of them.
  [[nodiscard]] Float guessed_z_shift(const TrackState& state) const {
    constexpr float furthest_collision = 25; // cm
    const Helix own = helix(state);
    const Float sign = model.shift_sign(state.volume), depth = sign * (own.z - z_at_beam(own));
    const Float turn_ago = depth + abs(2 * pi * own.tgl / own.curvature);
    const Mask is_on_way_back = depth < -furthest_collision && turn_ago < model.drift_length;
    return clamp(select(is_on_way_back, turn_ago, depth), 0.0F, model.drift_length) - sign * state.z();
  }

  /// What to add to a track's place for its true one. There must be distortions.
  [[nodiscard]] Spatial correction(const TrackState& state, Float z_shift) const {
    const Float sign = model.shift_sign(state.volume), z = fma(sign, z_shift, state.z());
    return maps.correction({state.path.position, z}, model.is_continuous ? sign : with_sign_of(z, 1.0F),
                           model.drift_length);
  }

  [[nodiscard]] TrackState corrected(TrackState state, Float z_shift) const {
    if (!is_distorted()) return state;
    const Spatial shift = correction(state, z_shift);
    state.move_by(shift.xy, shift.z);
    return state;
  }
  [[nodiscard]] TrackState corrected(const TrackState& state) const {
    return is_distorted() ? corrected(state, guessed_z_shift(state)) : state;
  }
};

/// Follows one track in each lane from row to row, across sector edges and through turns, and takes the best hit at
/// each step: the progressive track finding of Billoir, Comput. Phys. Commun. 57 (1989) 390.
class Follower {
public:
  /// The first step looks for a hit right where the track is.
  static Follower at(const Context& context, TrackState start) {
    start.path.cov = start.path.cov.with_planes_apart();
    Follower follower;
    follower.state_ = start;
    follower.next_arc_ = follower.gap_ = follower.live_gap_ = follower.missed_ = 0.0F;
    follower.last_hit_ = -1;
    follower.z_shift_ = context.is_distorted() ? context.guessed_z_shift(start) : Float(0.0F);
    follower.correction_ =
        context.is_distorted() ? context.correction(start, follower.z_shift_) : Spatial{{0.0F, 0.0F}, 0.0F};
    return follower;
  }

  struct Match {
    Int hit;
    Float chi2;
    Across residual, variance;
  };

  /// What the parts of a step leave for each other.
  struct Search {
    Place place;
    Float arc;
    Variances variances;
    Span y, z;
    HitIndex::Window window;
    Match best;
  };

  struct Step {
    Mask has_hit;
    Int hit;
    Float chi2;
    Float missed; ///< Without a hit: how far it ran over live pads, in rows.
  };

  // The parts of a step, in their order.

  void advance(const Context& context, Mask mask, Search& search) {
    Trajectory& path = state_.path;
    search.arc = select(mask, next_arc_, 0.0F);
    path.advance<Planes::apart>(context.helix(state_).short_arc(search.arc), context.bending());
    context.model.medium.add_noise<Planes::apart>(path, search.arc);
    gap_ = gap_ + search.arc;
  }

  void locate(const Context& context, Search& search) {
    if (context.is_distorted()) correction_ = distort(context, state_);
    search.place = context.model.locate(state_.path.position, state_.path.direction, state_.sector);
    state_.sector = search.place.sector;
  }

  void aim(const Context& context, Search& search) {
    constexpr float poor_y = 3, poor_z = 1.5F; // The window has room for a hit with these factors on its variances.
    const Model& model = context.model;
    const Trajectory& path = state_.path;
    const Place& place = search.place;
    const float gate = context.settings.chi2_gate, widest = context.settings.window_cm;
    next_arc_ = arc_to_next_row(place);
    search.variances = model.errors.at(place.direction, path.tgl, place.row.pad_length, model.likely_drift(state_.z()));
    const Across poor = search.variances.of({poor_y, poor_z});
    const Float along_row = abs(place.direction.y) * furthest_hit(place);
    const auto reach = [&](Float variance, Float extra) {
      return model.errors.are_stated ? Float(widest) : min(sqrt(gate * variance) + extra, widest);
    };
    search.y = {place.position.y, reach(abs(path.cov(0, 0)) + poor.y, 0.0F) + along_row};
    search.z = {state_.z(), reach(abs(path.cov(1, 1)) + poor.z, abs(path.tgl) * along_row)};
    search.best = {-1, gate, {0.0F, 0.0F}, {1.0F, 1.0F}};
  }

  /// For each hit in the window. It counts only if `is_visible(index, mask)`.
  template <class Visible>
  [[nodiscard]] auto trying(const Context& context, Search& search, const Visible& is_visible) const {
    return [this, &context, &search, is_visible](Int index, const Hit& hit, Mask exists) {
      constexpr float least_advance = 0.1F; // cm
      const Trajectory& path = state_.path;
      const Vec2 offset = in_frame(hit.position - path.position, path.direction);
      const Across residual{offset.y, (hit.z - state_.z_origin) - fma(path.tgl, offset.x, path.z)};
      const Across variance = search.variances.of(hit.factors());
      const Float chi2 = chi2_of(path, residual, variance);
      // A hit lies near this step, and ahead of the last hit.
      const Mask is_better = exists && chi2 < search.best.chi2 && abs(offset.x) < furthest_hit(search.place) &&
                             abs(offset.y) < context.settings.window_cm && index != last_hit_ &&
                             (last_hit_ < 0 || offset.x > least_advance - gap_);
      search.best =
          select_record(is_better && is_visible(index, is_better), Match{index, chi2, residual, variance}, search.best);
    };
  }

  Step take_best(const Context& context, const Search& search) {
    const Place& place = search.place;
    const Match& match = search.best;
    const Mask has_hit = match.hit >= 0;
    const Mask is_live = !context.model.is_dead(place, state_.path.position, state_.volume, state_.z());
    update<Planes::apart>(state_.path, match.residual, match.variance, has_hit);
    const Float missed =
        select(context.model.is_over_pads(place) && is_live && !has_hit, search.arc / place.row.pitch, 0.0F);
    missed_ = select(has_hit, 0.0F, missed_ + missed);
    live_gap_ = select(has_hit, 0.0F, live_gap_ + select(is_live, search.arc, 0.0F));
    gap_ = select(has_hit, 0.0F, gap_);
    last_hit_ = select(has_hit, match.hit, last_hit_);
    return {has_hit, match.hit, match.chi2, missed};
  }

  /// Whether the track has missed more than `rows` live rows on end, or has flown too far without a hit.
  [[nodiscard]] Mask is_lost(const Context& context, Float rows) const {
    return !(missed_ <= rows && live_gap_ <= context.settings.gap_cm);
  }

  [[nodiscard]] const TrackState& state() const { return state_; }
  [[nodiscard]] Line line(const Place& place) const { return {state_.volume, state_.sector, place.row_number}; }

  [[nodiscard]] TrackState state_at_last_hit(const Context& context) const {
    TrackState state = state_;
    state.path.advance(-gap_, context.bending());
    if (context.is_distorted()) distort(context, state);
    return state;
  }

private:
  static constexpr float longest_step = 2; // In pitches, for a track that runs along the rows.

  /// After a step along the true helix: moves the track by as much as the distortion has changed, and gives the
  /// correction there.
  Spatial distort(const Context& context, TrackState& state) const {
    const Spatial now = context.correction(state, z_shift_);
    state.move_by(correction_.xy - now.xy, correction_.z - now.z);
    return now;
  }

  /// Along the track, from a step's place.
  static Float furthest_hit(const Place& place) { return 0.6F * longest_step * place.row.pitch; }

  static Float arc_to_next_row(const Place& place) {
    constexpr float shortest_step = 0.3F; // In pitches. Any nearer, and the row counts as reached.
    const Row& row = place.row;
    const Mask is_rising = place.direction.x > 0.0F;
    const Float to_own = negated_if(!is_rising, row.radius - place.position.x);
    const Float to_next = select(to_own > shortest_step * row.pitch, to_own,
                                 select(is_rising, row.outer - place.position.x, place.position.x - row.inner));
    const Float longest = longest_step * row.pitch;
    return select(to_next > 0.0F, min(to_next / abs(place.direction.x), longest), longest);
  }

  TrackState state_;
  Float next_arc_;
  Float gap_;      // The arc since the last hit, in cm.
  Float live_gap_; // The part of it that was not over dead pads.
  Float missed_;   // The part that was over live ones, in rows.
  Int last_hit_;
  Float z_shift_;      // For the distortions alone.
  Spatial correction_; // At the last step.
};

/// Steps the `follower` of each job until `goes_on(context, batch, step)` fails. `is_visible(job, index, mask)` chooses
/// hits.
template <class Job, Among Which, class Visible, class GoesOn>
void follow(Executor& executor, const Context& context, const Buffer<Record<Job>>& jobs, const Visible& is_visible,
            const GoesOn& goes_on) {
  using Batch = JobBatch<Job, Follower::Search>;
  const auto trying = [is_visible](const Context& its, Batch& batch) {
    return batch.state.follower.trying(its, batch.passing, [&batch, is_visible](Int index, Mask mask) {
      return is_visible(batch.state, index, mask);
    });
  };
  run_jobs<Job, Follower::Search>(
      executor, jobs, context,
      [](const Context& its, Batch& batch) { batch.state.follower.advance(its, batch.is_busy, batch.passing); },
      [](const Context& its, Batch& batch) { batch.state.follower.locate(its, batch.passing); },
      [](const Context& its, Batch& batch) { batch.state.follower.aim(its, batch.passing); },
      [](const Context& its, Batch& batch) {
        Follower::Search& search = batch.passing;
        const Line line = batch.state.follower.line(search.place);
        search.window = its.index.window(line, its.index.box(line.volume, search.y, search.z), batch.is_busy);
        its.index.prefetch_ahead(line, search.window.box, select(search.place.direction.x > 0.0F, 1, -1));
      },
      [](const Context& its, Batch& batch) {
        its.index.sift<Which>(batch.passing.window);
        prefetch(its.index.hits, HitIndex::first_passed(batch.passing.window), true);
      },
      [trying](const Context& its, Batch& batch) { its.index.for_next(batch.passing.window, trying(its, batch)); },
      [trying](const Context& its, Batch& batch) {
        its.index.for_rest<Which>(batch.passing.window, trying(its, batch));
      },
      [goes_on, count_lanes = executor.lane_counter()](const Context& its, Batch& batch) {
        count_lanes(batch.is_busy);
        const auto step = batch.state.follower.take_best(its, batch.passing);
        batch.is_busy = batch.is_busy && goes_on(its, batch, step);
      });
}

/// The same among all unused hits.
template <class Job, class GoesOn>
void follow_unused(Executor& executor, const Context& context, const Buffer<Record<Job>>& jobs, const GoesOn& goes_on) {
  follow<Job, Among::unused>(
      executor, context, jobs, [](const Job& /*job*/, Int /*index*/, Mask /*mask*/) { return Mask(true); }, goes_on);
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
