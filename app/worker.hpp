#pragma once

#include "app/plan.hpp"
#include "app/timings.hpp"

namespace driftlane::app {

/// A plan's stages on one device. They take one part at a time, and keep their memory from part to part.
class Worker {
public:
  /// Each call of a stage gets `n_threads`, and is made `n_passes` times; its best time counts.
  struct Pace {
    int n_threads, n_passes;
  };

  Worker(const Plan& plan, const Device& device, const Setup& setup, Pace pace, Timings& timings);

  /// Leaves in the part only its outputs and omissions.
  void compute(Part& part) const;

private:
  void run(std::size_t number, Part& part) const;

  const Plan& plan_;
  Pace pace_;
  Timings& timings_;
  std::vector<Step::Runner> runners_;
};

} // namespace driftlane::app
