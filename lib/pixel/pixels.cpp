#include "pixel/pixels.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

std::size_t count_events(Executor& executor, const pixel::Digis& digis, const OptionalInput<std::uint32_t>& events) {
  const int stated = checked_count(digis.n_events, "events");
  if (digis.event.empty()) return max(stated, digis.size() > 0 ? 1 : 0);
  const auto last = executor.filled(1, stated - 1);
  executor.for_lanes(static_cast<int>(digis.size()), [=, last = last.view()](Lanes at) {
    const Int event = events.load(at);
    const Mask is_later = at.active() && !is_below(event, stated);
    if (any(is_later)) Shared::raise_to(last, 0, select(event < 0, int{max_rows}, event), is_later);
  });
  return executor.read(last.view()) + std::int64_t{1};
}

} // namespace

Pixels read_digis(Executor& executor, const pixel::Digis& digis, const pixel::Conditions& conditions,
                  pixel::Damage& damage, bool needs_clusters) {
  const pixel::Modules& modules = conditions.modules;
  const OptionalInput events(executor.input(digis.event), !digis.event.empty(), 0);
  const int n = static_cast<int>(digis.size());
  Pixels pixels(executor, n, Places(count_events(executor, digis, events), modules.size()));
  const auto is_skipped = executor.allocate<std::uint8_t>(n);
  executor.for_lanes(
      n, [events, to = pixels.views(), is_skipped = is_skipped.view(), numbers = executor.input(digis.module),
          rows = executor.input(digis.row), columns = executor.input(digis.col), adc = executor.input(digis.adc),
          clusters =
              OptionalInput(executor.input(needs_clusters ? digis.cluster : Column<std::int32_t>{}), needs_clusters, 0),
          n_rows = OptionalInput(executor, modules.n_rows, conditions.topology.n_rows),
          n_columns = OptionalInput(executor, modules.n_cols, conditions.topology.n_cols)](Lanes at) {
        const Int module = at.load(numbers), row = at.load(rows), column = at.load(columns);
        const Mask is_known = module < to.places.n_modules();
        const Int known = select(is_known, module, 0);
        const Mask exists = is_known && row < n_rows.gather(known) && column < n_columns.gather(known);
        at.store(to.place,
                 select(exists && clusters.load(at) >= 0, to.places.of(events.load(at), module), to.places.none()));
        at.store(to.spot, Spot::of(row, column).bits);
        at.store(to.charge, at.load(adc));
        at.store(is_skipped, ones_where(!exists && module != int{pixel::no_module}));
      });
  output_rows(executor, damage.skipped_digis, compact<true>(executor, n, [flags = is_skipped.view()](Lanes at) {
                return at.whole().load(flags) != 0;
              }));
  return pixels;
}

void write_digis(Executor& executor, const Pixels& pixels, pixel::Digis& digis) {
  const int n = pixels.size();
  digis.n_events = pixels.places.n_events();
  executor.for_lanes(n, [from = pixels.views(), module = executor.output(digis.module, n),
                         row = executor.output(digis.row, n), column = executor.output(digis.col, n),
                         adc = executor.output(digis.adc, n)](Lanes at) {
    const Int place = at.load(from.place);
    const Spot spot{at.load(from.spot)};
    at.store(module, select(place == from.places.none(), int{pixel::no_module}, from.places.module(place)));
    at.store(row, spot.row());
    at.store(column, spot.column());
    at.store(adc, at.load(from.charge));
  });
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
