#include "vertex/passage.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

Buffer<Record<Passage>> pass_beam(Executor& executor, const tpc::Tracks& tracks, const tpc::Conditions& conditions) {
  const tracking::ModelStorage storage(executor, conditions, tracking::Input::points);
  auto passages = executor.allocate<Record<Passage>>(static_cast<int>(tracks.size()));
  executor.for_lanes(
      passages.size(),
      [reader = TrackReader(executor, tracks), medium = storage.model().medium, x = conditions.beam_x_cm,
       y = conditions.beam_y_cm, passages = passages.view()](Lanes at) {
        constexpr float widest_error = 5; // cm; a vaguer track points anywhere.
        Trajectory path = reader.read(at.safe_index(), medium.bending).trajectory().reversed();
        medium.extrapolate(path, path.helix(medium.bending).arc_towards({x, y}));
        const Across variance{path.cov(0, 0), path.cov(1, 1)};
        const Mask is_usable = reader.is_sound(at.safe_index()) && min(variance.y, variance.z) > 1e-12F &&
                               variance.y + variance.z < widest_error * widest_error;
        const Passage passage{path.helix(medium.bending), {1.0F / variance.y, 1.0F / variance.z}};
        scatter_record(passages, at.index(), select_record(is_usable, passage, null_record<Passage>()), at.active());
      },
      Work::medium);
  return passages;
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
