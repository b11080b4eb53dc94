#include "pixel/track/seeds.hpp"

#include "pixel/track/road.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {
namespace {

/// A tile has the outer hits of one pair of layers in one event, in one of so many sectors of azimuth.
constexpr int n_sectors = 4;

struct SeedTile {
  static constexpr int hits_at_once = 64, pairs_at_once = 1024;
  /// A cluster may be so much shorter, or longer, than a track's slope would make it; in units of that slope.
  static constexpr float shorter = 0.8F, longer = 1.3F;
  static constexpr float phi_margin = 0.004F; ///< For scattering, and for tracks that miss the beam line.

  struct Pair {
    Int outer, inner;
  };
  /// An outer hit, and where its partners are.
  struct Window {
    Hit hit;
    Int number;
    Float phi_per_cm; ///< The most that a track turns between the two.
    Int begin, end;   ///< They wrap round if `end` is the lower.
  };
  struct Scratch {
    List<Window, hits_at_once> windows;
    List<Pair, 2 * pairs_at_once> pairs, seeds;
    int mailbox;
  };
  struct Tile {
    int event;
    PixelLayerPair layers;
    int sheet; ///< The event's first.
  };

  Model model;
  HitIndex::Views index;
  View<const PixelLayerPair> pairs;
  int n_pairs;
  View<std::int64_t> total;
  int capacity;
  View<Record<Seed>> results;

  [[nodiscard]] Tile tile_of(int number) const {
    const int event = number / n_sectors / n_pairs;
    return {event, pairs[number / n_sectors % n_pairs], event * model.n_layers};
  }

  [[nodiscard]] std::array<int, 2> outer_hits(int number) const {
    constexpr int size = Layer::n_cells / n_sectors;
    const Tile tile = tile_of(number);
    const int first = (tile.sheet + tile.layers.outer) * Layer::n_cells + number % n_sectors * size;
    return {index.cell_begin[first], index.cell_begin[first + size]};
  }

  void operator()(const Team& team, Scratch& scratch, int number) const {
    const Tile tile = tile_of(number);
    const auto [begin, end] = outer_hits(number);
    const int inner_begin = index.begin(tile.sheet + tile.layers.inner),
              inner_end = index.begin(tile.sheet + tile.layers.inner + 1);
    scratch.pairs.clear(team);
    for (int first = begin; first < end; first += hits_at_once) {
      scratch.windows.clear(team);
      team.for_lanes(first, min(first + hits_at_once, end), [&](Lanes at) {
        const Window window = window_of(tile, at);
        scratch.windows.append(window, at.active() && window.begin != window.end);
      });
      for (int i = 0, n = scratch.windows.size(team); i < n; ++i) {
        const Record<Window> window = scratch.windows.record(i);
        const int from = window[n_words<Window> - 2], to = window[n_words<Window> - 1];
        pair_up(team, scratch, tile, window, from, to < from ? inner_end : to);
        if (to < from) pair_up(team, scratch, tile, window, inner_begin, to);
      }
    }
    keep_seeds(team, scratch, tile);
  }

  [[nodiscard]] Window window_of(const Tile& tile, Lanes at) const {
    const Hit hit = select_record(at.active(), index.columns.load(at), Hit{0.0F, 1.0F, 1.0F, 0.0F});
    const Layer layer = model.layers[tile.layers.inner];
    const float z0_max = model.settings.z0_max, near = layer.depth - layer.half_thickness,
                far = layer.depth + layer.half_thickness;
    // Where the lines to either end of the luminous region meet either face of the layer.
    const auto along = [&](float z0, float depth) {
      return layer.is_barrel ? z0 + (hit.z - z0) * depth / hit.r : hit.r * (depth - z0) / (hit.z - z0);
    };
    const Float a = along(-z0_max, near), b = along(-z0_max, far), c = along(z0_max, near), d = along(z0_max, far);
    const Float low = min(min(a, b), min(c, d)), high = max(max(a, b), max(c, d));
    const Float least_r = layer.is_barrel ? Float(near) : max(low, layer.low);

    const float half_curvature = max(0.55F * abs(model.bending) / model.settings.pt_min, 3e-4F);
    const Float phi_per_cm = half_curvature / sqrt(max(1.0F - square(half_curvature * 0.5F * (hit.r + least_r)), 0.4F));
    const Float reach = min(fma(hit.r - least_r, phi_per_cm, phi_margin), 1.5F);
    const auto first_hit = [&](Int row) {
      return gather(index.cell_begin, (tile.sheet + tile.layers.inner) * Layer::n_cells + (row << Layer::along_bits));
    };
    const Int first_row = field(phi_cell(hit.phi - reach), 0, Layer::phi_bits),
              last_row = field(phi_cell(hit.phi + reach), 0, Layer::phi_bits);
    const Int begin = first_hit(first_row), end = first_hit(last_row + 1);
    const Mask has_room = low < layer.high && high > layer.low && hit.r > least_r;
    // A window that wraps and has all the layer's hits would look empty.
    const Mask has_all = last_row < first_row && begin == end;
    return {hit, at.index(), phi_per_cm, select(has_all, first_hit(0), begin),
            select(has_room, select(has_all, first_hit(Layer::n_phi), end), select(has_all, first_hit(0), begin))};
  }

  void pair_up(const Team& team, Scratch& scratch, const Tile& tile, const Record<Window>& record, int begin,
               int end) const {
    const auto window = broadcast_record<Window>(record);
    const Hit& outer = window.hit;
    const auto fits = [&](const Hit& hit, Float rise, Float run) {
      return hit.slope < 0.0F || (rise < (hit.slope + shorter) * run && rise > (hit.slope - longer) * run);
    };
    for (int first = begin; first < end; first += pairs_at_once) {
      team.for_lanes(first, min(first + pairs_at_once, end), [&](Lanes at) {
        const Hit inner = index.columns.load(at);
        const Float run = outer.r - inner.r, rise = abs(outer.z - inner.z);
        scratch.pairs.append({window.number, at.index()},
                             at.active() &&
                                 abs(wrapped(outer.phi - inner.phi)) < fma(window.phi_per_cm, run, phi_margin) &&
                                 abs(fma(inner.z, outer.r, -(outer.z * inner.r))) < model.settings.z0_max * run &&
                                 fits(inner, rise, run) && fits(outer, rise, run));
      });
      if (scratch.pairs.size(team) >= pairs_at_once) keep_seeds(team, scratch, tile);
    }
  }

  /// Empties the list of pairs.
  void keep_seeds(const Team& team, Scratch& scratch, const Tile& tile) const {
    scratch.seeds.clear(team);
    team.for_lanes(scratch.pairs.size(team), [&](Lanes at) {
      const Pair pair = scratch.pairs.load(at);
      scratch.seeds.append(pair, has_third(tile, Road(index[pair.outer], index[pair.inner]), at.active()));
    });
    scratch.pairs.clear(team);
    const int n = scratch.seeds.size(team), first = n > 0 ? team.reserve(total, capacity, n, scratch.mailbox) : -1;
    team.for_lanes(first < 0 ? 0 : n, [&](Lanes at) {
      const Pair pair = scratch.seeds.load(at);
      scatter_record(results + first, at.index(),
                     Seed{pair.outer, pair.inner, tile.event, tile.layers.outer, tile.layers.inner}, at.active());
    });
  }

  [[nodiscard]] Mask has_third(const Tile& tile, const Road& road, Mask is_open) const {
    const Float material = road.material_in(model.layers[tile.layers.inner]);
    Mask has_found = false;
    Int n_missed = 0;
    for (int number = tile.layers.inner + 1; number < model.n_layers && any(is_open); ++number) {
      const Layer layer = model.layers[number];
      const Crossing place = road.crossing(layer, layer.depth);
      const Mask meets = is_open && place.arc < road.inner_arc() && place.may_meet(layer);
      if (!any(meets)) continue;
      has_found = has_found ||
                  search(index, layer, tile.sheet + number, road.aim(model, layer, place, material), meets).hit >= 0;
      n_missed = n_missed + ones_where(meets && place.must_meet(layer));
      is_open = is_open && !has_found && n_missed <= most_missed;
    }
    return has_found;
  }
};

/// The time goes with the pairs that are tried, and with the hits that a search then finds in one cell.
void refuse_floods(Executor& executor, const SeedTile& tiles, int n_events,
                   const std::function<std::uint32_t(int)>& event_number) {
  constexpr double most_work = 0x1P37; // Some minutes.
  struct Load {
    std::int64_t n_pairs;
    int fullest_cell, n_hits;
  };
  const auto loads = executor.allocate<Load>(n_events);
  executor.for_warps(n_events, [tiles, to = loads.view()](const Warp& warp, int event) {
    const int sheet = event * tiles.model.n_layers;
    const auto cells = tiles.index.cell_begin + std::int64_t{sheet} * Layer::n_cells;
    Int fullest = 0;
    warp.for_lanes(tiles.model.n_layers * Layer::n_cells,
                   [&](Lanes at) { fullest = max(fullest, at.load(cells + 1) - at.load(cells)); });
    std::int64_t n_pairs = 0;
    warp.for_each(tiles.n_pairs * Layer::n_phi, [&](int i) {
      constexpr int rows_in_window = 5;
      const auto in_row = [&](int layer) {
        const auto row = cells + (layer * Layer::n_cells + i % Layer::n_phi * Layer::n_along);
        return std::int64_t{row[Layer::n_along] - row[0]};
      };
      n_pairs +=
          rows_in_window * in_row(tiles.pairs[i / Layer::n_phi].outer) * in_row(tiles.pairs[i / Layer::n_phi].inner);
    });
    const Load load{warp.tally(n_pairs)[1], warp.highest(fullest),
                    tiles.index.begin(sheet + tiles.model.n_layers) - tiles.index.begin(sheet)};
    warp.once([&] { to[event] = load; });
  });
  for (int event = 0; const auto& [n_pairs, fullest_cell, n_hits] : executor.download(loads)) {
    if (static_cast<double>(n_pairs) * (fullest_cell + 8) > most_work) {
      throw InputError(
          "event " + std::to_string(event_number(event)) + " has " + std::to_string(n_hits) + " hits, up to " +
          std::to_string(fullest_cell) +
          " of them in one place: far more than collisions give. Is the detector lit by noise, or are events mixed?");
    }
    ++event;
  }
}

} // namespace

Buffer<Record<Seed>> find_seeds(Executor& executor, const Model& model, const HitIndex& index,
                                const std::vector<PixelLayerPair>& pairs,
                                const std::function<std::uint32_t(int)>& event_number) {
  const auto pair_buffer = executor.upload(pairs);
  SeedTile tiles{model, index.views(), pair_buffer.view(), pair_buffer.size()};
  refuse_floods(executor, tiles, index.n_events(), event_number);

  constexpr double most_seeds = 0x1P26; // Some gigabytes.
  // Chance seeds grow faster than the hits do.
  const double per_event = 1.0 * index.size() / index.n_events(),
               guess = index.size() * std::clamp(per_event / 5000, 2.0, 30.0);
  Buffer<Record<Seed>> seeds;
  const int n = fill_unknown_size(
      executor, static_cast<int>(std::min(guess, most_seeds)), [&](int capacity, View<std::int64_t> total) {
        if (capacity > most_seeds) {
          throw InputError("the hits from event " + std::to_string(event_number(0)) + " on give " +
                           std::to_string(capacity) +
                           " seeds: far more than collisions give. Is the detector lit by noise, or are events mixed?");
        }
        seeds = executor.allocate<Record<Seed>>(capacity);
        tiles.total = total, tiles.capacity = capacity, tiles.results = seeds.view();
        executor.for_tiles(checked_count(std::int64_t{index.n_events()} * pairs.size() * n_sectors, "tiles"),
                           TeamSize::warp, tiles);
      });
  seeds.shrink_to(n);
  return seeds;
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
