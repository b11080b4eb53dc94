#pragma once

#include "core/executor.hpp"
#include "track/local_track.hpp"

#include <driftlane/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::track {

/// The caller's tracks, for kernels.
class TrackReader {
public:
  TrackReader(Executor& executor, const TrackParameters& tracks)
      : x_(executor.input(tracks.x)), alpha_(executor.input(tracks.alpha)), y_(executor.input(tracks.y)),
        z_(executor.input(tracks.z)), snp_(executor.input(tracks.snp)), tgl_(executor.input(tracks.tgl)),
        q_pt_(executor.input(tracks.q_pt)), cov_(executor.input(tracks.cov)) {}

  [[nodiscard]] LocalTrack read(Int row, Float bending) const {
    return {direction_of(gather(alpha_, row)),
            gather(x_, row),
            gather(y_, row),
            gather(z_, row),
            gather(snp_, row),
            gather(tgl_, row),
            gather(q_pt_, row),
            bending,
            {gather(cov_, row)}};
  }

  [[nodiscard]] Float alpha(Int row) const { return gather(alpha_, row); }

  /// Whether it has a momentum too, which takes a field. `track` is what was read of that row.
  [[nodiscard]] Mask is_usable(Int row, const LocalTrack& track) const {
    return is_sound(row, track) && abs(track.q_pt) > 1e-6F;
  }
  [[nodiscard]] Mask is_usable(Int row) const { return is_usable(row, read(row, 0.0F)); }

  [[nodiscard]] Mask is_sound(Int row) const { return is_sound(row, read(row, 0.0F)); }
  [[nodiscard]] Mask is_sound(Int row, const LocalTrack& track) const {
    // The limits are far beyond any detector, and keep products of these values finite.
    Mask is_in_range =
        abs(gather(alpha_, row)) < 1e4F && abs(track.snp) < 1.0F && track.cov(0, 0) > 0.0F && track.cov(1, 1) > 0.0F;
    for (const Float value : {track.x, track.y, track.z, track.tgl, track.q_pt})
      is_in_range = is_in_range && abs(value) < 1e6F;
    Covariance::for_elements([&](auto i, auto j) {
      is_in_range = is_in_range && track.cov(i, j) >= (i == j ? 0.0F : -1e18F) && track.cov(i, j) <= 1e18F;
    });
    return is_in_range;
  }

  [[nodiscard]] Float q_pt(Int row) const { return gather(q_pt_, row); }

private:
  View<const float> x_, alpha_, y_, z_, snp_, tgl_, q_pt_;
  View<const TrackCovariance> cov_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
