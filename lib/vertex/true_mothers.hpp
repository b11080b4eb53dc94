#pragma once

// Fills `true_mother` and `true_pdg`, if the tracks have labels and their particles are given.

#include "core/executor.hpp"

#include <driftlane/cascade.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

using Labels = Column<std::uint64_t>;

void add_true_mothers(Executor& executor, const Labels& labels, const std::optional<Ancestry>& particles, V0s& v0s);
void add_true_mothers(Executor& executor, const Labels& labels, const std::optional<Ancestry>& particles,
                      Cascades& cascades);

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
