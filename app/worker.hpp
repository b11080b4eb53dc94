#pragma once

#include "app/conditions.hpp"
#include "app/stream.hpp"
#include "app/timings.hpp"

namespace driftlane::app {

/// A plan's stages on one device. They take one part at a time, and keep their memory from part to part.
class Worker {
public:
  /// Each call of a stage gets `n_threads`, and is made `n_passes` times; its best time counts.
  struct Pace {
    int n_threads, n_passes;
  };

  Worker(const Plan& plan, const Device& device, const RunConditions& setup, Pace pace, Stream& stream,
         Timings& timings);

  /// Leaves in the part only its outputs and omissions.
  void compute(Part& part) const;

private:
  void pass_stream(Part& part) const;
  void measure_drift(Part& part) const;
  void run(std::size_t number, Part& part) const;

  const Plan& plan_;
  const Setup& setup_;
  Pace pace_;
  Stream& stream_;
  Timings& timings_;
  std::vector<Step::Runner> runners_;
  std::unique_ptr<tpc::CollisionFinder>
      drift_gauge_; // If tracks are made with an assumed velocity that no step measures.
};

} // namespace driftlane::app
