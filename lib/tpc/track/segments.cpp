#include "tpc/track/segments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

Segments::Segments(Executor& executor, int n_hits)
    : begin(executor.filled(1, 0)), hit_in_slot(executor.allocate<int>(n_hits)),
      segment_of_slot(executor.allocate<int>(n_hits)), slot_of_hit(executor.filled(n_hits, no_slot)),
      bid_for_hit(executor.filled(n_hits, no_bid)), ends(executor.allocate<Record<TrackState>>(n_hits / 16)) {}

void Segments::add(Executor& executor, int n_segments, int n_more_slots) {
  if (count + n_segments > max_count) throw InputError("the input makes over 8 million segments; pass it in parts");
  const auto extend = [&](auto& buffer, int n_kept, int n_more) {
    const int needed = checked_count(std::int64_t{n_kept} + n_more, "clusters on tracks");
    return grown(executor, buffer, n_kept, needed, std::max(2.0 * needed, ends.size() + 1.0)) + n_kept;
  };
  extend(hit_in_slot, n_slots, n_more_slots);
  extend(segment_of_slot, n_slots, n_more_slots);
  extend(begin, count + 1, n_segments);
  extend(ends, 2 * count, 2 * n_segments);
  executor.for_each(2 * n_segments, [new_links = extend(links, 2 * count, 2 * n_segments),
                                     new_shifts = extend(z_shifts, 2 * count, 2 * n_segments)](int i) {
    new_links[i] = End::none().number;
    new_shifts[i] = 0;
  });
  count += n_segments;
  n_slots += n_more_slots;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
