#pragma once

// Inputs that fill a GPU. They are simulated in parts, on all threads.

#include "sim/pixel.hpp"

#include <driftlane/driftlane.hpp>

namespace driftlane::bench {

struct LargeFrame {
  tpc::Digits digits; ///< By sector, time, row and pad.
  tpc::DigitLabels labels;
  Collisions collisions;
};

/// Pb-Pb collisions with dN/deta = 900, each with 600 time bins to itself.
LargeFrame simulate_large_frame(int n_collisions);

/// The pages of minimum-bias Pb-Pb at 50 kHz, in an even number of orbits. An orbit takes seconds to simulate, so all
/// but the first `n_simulated` repeat those.
std::vector<std::byte> simulate_pb_pb_pages(int n_orbits, int n_simulated);

/// Random rows of so many tracks.
Prongs draw_triplets(std::size_t n_tracks, std::size_t n_triplets);

/// It has no true hits.
sim::PixelBatch simulate_large_batch(int n_events);

} // namespace driftlane::bench
