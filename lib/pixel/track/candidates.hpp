#pragma once

#include "pixel/track/seeds.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

/// Would-be tracks: by event, the best first.
struct Candidates {
  /// A column for each *slot*. Each candidate's hits of the index fill its first slots, from the outside in; the others
  /// hold -1.
  Buffer<int> hits;
  int n_slots;
  Buffer<float> score; ///< The logarithm of its odds against chance.
  Buffer<int> n_layers;

  [[nodiscard]] int size() const { return score.size(); }

  struct Slots {
    View<int> hits;
    std::int64_t stride;
    int count;

    [[nodiscard]] View<int> operator[](int slot) const { return hits + slot * stride; }
  };
  [[nodiscard]] Slots slots() const { return {hits.view(), size(), n_slots}; }
};

/// Follows each seed inwards, taking the best hit in each layer, and keeps those that are unlikely to be chance.
Candidates follow_seeds(Executor& executor, const Model& model, const HitViews& input, const HitIndex& index,
                        const Buffer<Record<Seed>>& seeds);

/// Those that remain if each in turn, from the best on, may share hardly any hit with the earlier ones.
Buffer<int> choose_tracks(Executor& executor, const Model& model, const Candidates& candidates, int n_hits);

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
