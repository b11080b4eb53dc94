#pragma once

#include "core/executor.hpp"
#include "track/local_track.hpp"

#include <driftlane/tracks.hpp>

namespace driftlane::DRIFTLANE_BACK_END::track {

/// The columns of `TrackParameters`, to be filled.
class TrackWriter {
public:
  TrackWriter(Executor& executor, TrackParameters& table, int n)
      : x_(executor.output(table.x, n)), alpha_(executor.output(table.alpha, n)), y_(executor.output(table.y, n)),
        z_(executor.output(table.z, n)), snp_(executor.output(table.snp, n)), tgl_(executor.output(table.tgl, n)),
        q_pt_(executor.output(table.q_pt, n)), cov_(executor.output(table.cov, n)) {}

  void store(Lanes at, const LocalTrack& track, Float alpha) const {
    at.store(x_, track.x);
    at.store(alpha_, alpha);
    at.store(y_, track.y);
    at.store(z_, track.z);
    at.store(snp_, track.snp);
    at.store(tgl_, track.tgl);
    at.store(q_pt_, track.q_pt);
    scatter(cov_, at.index(), track.cov.lower, at.active());
  }

  /// In the frame along its flight.
  void store(Lanes at, const Trajectory& path) const {
    store(at, LocalTrack::of(path, 0.0F), angle_of(path.direction));
  }

private:
  View<float> x_, alpha_, y_, z_, snp_, tgl_, q_pt_;
  View<TrackCovariance> cov_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
