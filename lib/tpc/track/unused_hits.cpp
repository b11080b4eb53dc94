#include "tpc/track/indexing.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

/// Reads some hits of an index. They are in order already.
struct HitReader {
  Model model;
  View<const Record<Hit>> hits;
  View<const int> volumes;

  [[nodiscard]] static Mask is_usable(Lanes /*at*/) { return true; }
  [[nodiscard]] Line line(Lanes at) const {
    const Hit own = hit(at).hit;
    return {at.load(volumes), own.sector(), own.row()};
  }
  [[nodiscard]] Float z(Lanes at) const { return hit(at).hit.z; }
  [[nodiscard]] static Int along(Int /*number*/) { return 0; }
  [[nodiscard]] static Int across(Int /*number*/) { return 0; }
  [[nodiscard]] static Mask falls(Lanes /*at*/) { return false; }

  [[nodiscard]] PlacedHit hit(Lanes at) const { return hit(at.safe_index()); }
  [[nodiscard]] PlacedHit hit(Int number) const {
    const auto own = gather_record<Hit>(hits, number);
    return {own, cross(model.frame(own.sector()), own.position)};
  }
};

} // namespace

Hits unused_of(Executor& executor, const Model& model, const Hits& hits) {
  const auto numbers = compact(
      executor, hits.size(), [marks = hits.index.marks](Lanes at) { return !has_bits(at.load(marks), Mark::is_used); });
  const auto records = take(executor, hits.records, numbers);
  const auto volumes = executor.allocate<int>(numbers.size());
  executor.for_lanes(numbers.size(), [volume_of = hits.volumes(), numbers = numbers.view(), records = records.view(),
                                      to = volumes.view()](Lanes at) {
    at.store(to, volume_of(at.load(numbers), gather_record<Hit>(records, at.safe_index())));
  });
  Hits unused{.index = hits.index, .n_input_rows = numbers.size(), .n_volumes = hits.n_volumes};
  index_hits(executor, model, HitReader{model, records.view(), volumes.view()}, hits.n_lines(), unused);
  unused.source = take(executor, numbers, unused.source);
  return unused;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
