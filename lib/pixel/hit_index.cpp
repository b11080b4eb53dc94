#include "pixel/hit_index.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

/// A tile is one layer in one event. It sorts its hits into bins by counting them.
struct IndexLayer {
  using Counters = std::array<int, 256>;

  Places places;
  View<const int> first_hit; ///< Of each place.
  View<const int> first_module;
  View<const std::int16_t> iphi;
  int n_layers, bin_bits;
  View<std::uint32_t> events, modules, layers, by_phi, phi_bins;

  [[nodiscard]] Int bins_of(Lanes at) const { return field(at.load(iphi), 16 - bin_bits, bin_bits); }

  void operator()(const Warp& warp, int tile) const {
    const int event = tile / n_layers, layer = tile % n_layers, n_bins = 1 << bin_bits;
    const View<const int> offsets = first_hit + places.of(event, 0);
    const int base = offsets[0], begin = offsets[first_module[layer]], end = offsets[first_module[layer + 1]];
    const View<std::uint32_t> own_modules = modules + std::int64_t{event} * (places.n_modules() + 1);
    const View<std::uint32_t> own_bins = phi_bins + (std::int64_t{tile} * n_bins + event);
    warp.for_lanes(first_module[layer], first_module[layer + 1],
                   [&](Lanes at) { at.store(own_modules, at.load(offsets) - base); });
    warp.once([&] {
      layers[tile + event] = begin - base;
      if (layer < n_layers - 1) return;
      own_modules[places.n_modules()] = layers[tile + event + 1] = own_bins[n_bins] = end - base;
      events[event + 1] = end;
    });

    warp.with_shared<Counters>([&](Counters& next) {
      warp.for_each(n_bins, [&](int bin) { next[bin] = 0; });
      warp.for_many_lanes(begin, end, [&](Lanes at) { Warp::add(View(next), bins_of(at), 1, at.active()); });
      for (int step = 0, offset = begin - base; step < n_bins; step += warp.n_threads()) {
        const int bin = step + warp.thread();
        const auto [before, total] = warp.tally(next[bin]);
        own_bins[bin] = next[bin] = offset + before;
        offset += total;
      }
      warp.once([] {});
      for (int step = begin; step < end; step += warp.n_threads() * Lane::width) {
        const int first = step + warp.thread() * Lane::width;
        const Lanes at(min(first, end - 1), min(Lane::width, end - first));
        // Every thread takes each turn, and the stores wait until a batch's turns are done.
        std::array<int, Lane::width> own, entries;
        Lane::store(own.data(), bins_of(at), Lane::width);
        unroll<Lane::width>([&](auto lane) { entries[lane] = warp.take_turn(next, own[lane], first + lane < end); });
        unroll<Lane::width>([&](auto lane) {
          if (first + lane < end) by_phi[base + entries[lane]] = first + lane - base;
        });
      }
    });
  }
};

} // namespace

pixel::HitIndex index_hits(Executor& executor, const Buffer<int>& hit_places, const Places& places,
                           View<const std::int16_t> iphi, const Buffer<int>& first_module, pixel::Rules rules) {
  const int bin_bits = rules == pixel::Rules::cmssw ? 8 : 7, n_layers = first_module.size() - 1;
  const auto first_hit = offsets_of(executor, hit_places, places.none());
  pixel::HitIndex index{.bins_per_layer = 1 << bin_bits};
  const auto per_event = [&](Column<std::uint32_t>& column, std::size_t n) {
    return executor.output(column, checked_count(places.n_events() * (n + 1), "offsets"));
  };
  const auto events = executor.output(index.events, places.n_events() + 1);
  executor.for_each(1, [events](int) { events[0] = 0; });
  const IndexLayer kernel{places,
                          first_hit.view(),
                          first_module.view(),
                          iphi,
                          n_layers,
                          bin_bits,
                          events,
                          per_event(index.modules, places.n_modules()),
                          per_event(index.layers, n_layers),
                          executor.output(index.by_phi, hit_places.size()),
                          per_event(index.phi_bins, std::size_t{1} * n_layers << bin_bits)};
  executor.for_warps(places.n_events() * n_layers, kernel);
  return index;
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
