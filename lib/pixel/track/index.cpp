#include "pixel/track/index.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {
namespace {

Hit hit_of(const Model& model, const HitViews& input, Lanes at) {
  constexpr int of_no_slope = 4; // Eighths of a pitch.
  const Vec2 position{at.load(input.x), at.load(input.y)};
  const Int size = at.load(input.size_y); // Negative at a module's edge.
  const Float per_size =
      gather(View(reinterpret_cast<const float*>(model.modules.data())) + 7, at.load(input.module) * 8);
  const Mask tells_slope = Mask(model.settings.uses_sizes) && size > 0 && per_size > 0.0F;
  return {angle_of(position), length(position), at.load(input.z),
          select(tells_slope, to_float(max(size - of_no_slope, 0)) * per_size, -1.0F)};
}

} // namespace

HitIndex::HitIndex(Executor& executor, const Model& model, const HitViews& input, const Events& events)
    : n_events_(events.count) {
  const int n = events.end - events.begin;
  const int n_cells = checked_count(std::int64_t{events.count} * model.n_layers * Layer::n_cells, "cells");
  auto keys = executor.allocate<int>(n);
  const auto unsorted = executor.allocate<Record<Hit>>(n);
  executor.for_lanes(n, [=, keys = keys.view(), to = unsorted.view()](Lanes at) {
    const Lanes rows = at.shifted(events.begin);
    const Hit hit = hit_of(model, input, rows);
    const Int its_layer = gather(model.layer_of_module, rows.load(input.module));
    Int along = 0;
    for (int layer = 0; layer < model.n_layers; ++layer) {
      if (any(its_layer == layer))
        along = select(its_layer == layer, along_cell(model.layers[layer], hit.along(model.layers[layer])), along);
    }
    const Int sheet = owner_of(events.first_row, events.count, rows.index()) * model.n_layers + its_layer;
    at.store(keys, select(is_usable(model, input, rows), sheet * Layer::n_cells + cell_at(phi_cell(hit.phi), along),
                          n_cells));
    scatter_record(to, at.index(), hit, at.active());
  });
  row_ = count_to(executor, n);
  sort_by_key(executor, keys, row_, bits_below(n_cells + 1));
  cell_begin_ = offsets_of(executor, keys, n_cells);

  records_ = executor.allocate<Record<Hit>>(n);
  columns_ = executor.allocate<Record<Hit>>(n);
  executor.for_lanes(n, [first = events.begin, from = unsorted.view(), rows = row_.view(), records = records_.view(),
                         columns = views().columns](Lanes at) {
    const auto hit = gather_record<Hit>(from, at.load(rows));
    scatter_record(records, at.index(), hit, at.active());
    columns.store(at, hit);
    at.store(rows, at.load(rows) + first);
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
