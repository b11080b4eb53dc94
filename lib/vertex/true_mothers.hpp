#pragma once

// Fills `true_mother` and `true_pdg`, if the tracks have labels and their particles are given.

#include "core/executor.hpp"

#include <driftlane/cascade.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// Each track's row of the particles; any other number is none. At most one of the two is filled.
struct Labels {
  Column<std::uint64_t> wide;
  Column<std::int32_t> narrow;

  explicit Labels(const tpc::Tracks& tracks) : wide(tracks.label) {}
  explicit Labels(const Tracks& tracks) : narrow(tracks.mc_particle) {}

  [[nodiscard]] bool empty() const { return wide.empty() && narrow.empty(); }
};

void add_true_mothers(Executor& executor, const Labels& labels, const std::optional<Ancestry>& particles, V0s& v0s);
void add_true_mothers(Executor& executor, const Labels& labels, const std::optional<Ancestry>& particles,
                      Cascades& cascades);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
