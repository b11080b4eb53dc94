// A candidate's score compares two explanations of its hits: one particle, or chance among as many hits as their layers
// have in this event. So no cut has to be tuned to the pile-up.

#include "pixel/track/candidates.hpp"
#include "pixel/track/road.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {
namespace {

/// In each unit of azimuth and of length along the layer.
Float density_in(const HitIndex::Views& index, const Layer& layer, Int sheet) {
  constexpr int fewest = 100; // A jet's hits are crowded, however empty the event.
  return to_float(index.size_of(sheet) + fewest) * (1 / (2 * pi * (layer.high - layer.low)));
}

/// The residuals follow Student's distribution.
Float score_of(const Match& match, const Aim& aim, Float density) {
  constexpr float tail = 10;
  const Float base = fma(match.chi2, 1 / tail, 1.0F), cubed = base * base * base;
  return 0.7F - logarithm(max(2 * pi * sqrt(aim.variance_phi * aim.variance_along) * density * cubed * cubed, 1e-6F));
}

struct FollowSeed {
  /// Sensors have gaps, and hadrons interact.
  static constexpr float cost_of_hole = 3, cost_of_early_end = 2.5F;
  /// Most hits that chance could offer belong to better tracks, which the choice will take out.
  static constexpr float head_start = 3;

  Model model;
  HitIndex::Views index;
  View<const Record<Seed>> seeds;
  Candidates::Slots hits; ///< One for each layer.
  View<float> scores;
  View<int> n_layers;

  void operator()(Lanes at) const {
    const auto seed = gather_record<Seed>(seeds, at.safe_index());
    Hit last = index[seed.inner];
    const Hit outermost = index[seed.outer];
    Road road(outermost, last);
    Float score = -0.5F * (misfit_of_length(last, abs(road.tgl())) + misfit_of_length(outermost, abs(road.tgl()))) +
                  head_start,
          material = 0.0F;
    Mask ends_early = false;
    Int n_found = 2, n_missed = 0;
    for (int number = 0; number < model.n_layers; ++number) {
      const Layer layer = model.layers[number];
      const Int sheet = seed.event * model.n_layers + number;
      if (const Mask is_inner = seed.inner_layer == number; any(is_inner)) {
        material = select(is_inner, road.material_in(layer), material);
        score = score + select(is_inner, score_of_pair(road, layer, sheet), 0.0F);
      }
      Int hit = select(seed.outer_layer == number, seed.outer, select(seed.inner_layer == number, seed.inner, -1));
      const Crossing place = road.crossing(layer, layer.depth);
      const Mask is_sought = at.active() && seed.inner_layer < number && n_missed <= most_missed &&
                             place.arc < road.inner_arc() && place.may_meet(layer);
      if (any(is_sought)) {
        const Aim aim = road.aim(model, layer, place, material);
        const Match match = search(index, layer, sheet, aim, is_sought);
        const Float gain = score_of(match, aim, density_in(index, layer, sheet));
        // A poor hit is more likely chance in a hole.
        const Mask takes = match.hit >= 0 && gain > select(place.must_meet(layer), Float(-2.0F), 0.0F);
        const Hit next = index[max(match.hit, 0)];
        hit = select(takes, match.hit, hit);
        score = score + select(takes, gain, 0.0F);
        n_found = n_found + ones_where(takes);
        n_missed = select(takes, 0, n_missed);
        material = select(takes, road.material_in(layer), material);
        road = select_record(takes, Road(last, next), road);
        last = select_record(takes, next, last);
      }
      if (const Mask lacks = hit < 0 && place.must_meet(layer); any(lacks)) {
        const Mask is_hole = lacks && !is_dead(number, place, lacks), is_beyond = seed.outer_layer > number;
        ends_early = ends_early || (is_hole && is_beyond);
        score = score - select(is_hole && !is_beyond, Float(cost_of_hole), 0.0F);
        n_missed = n_missed + ones_where(is_hole && seed.inner_layer < number);
      }
      at.store(hits[number], hit);
    }
    at.store(scores, score - select(ends_early, Float(cost_of_early_end), 0.0F));
    at.store(n_layers, n_found);
  }

  /// Collisions crowd about the beam spot, and few of their particles are hard.
  [[nodiscard]] Float score_of_pair(const Road& road, const Layer& layer, Int sheet) const {
    const float z_spread = model.settings.z0_max / 3, bending = max(abs(model.bending), 1e-3F);
    const Float per_curvature = min(road.q_pt(model) + 0.2F, 1.2F) * (0.05F / bending);
    const Float expected = road.crowding(Mask(layer.is_barrel)) * per_curvature * (0.4F / z_spread);
    return logarithm(clamp(expected / density_in(index, layer, sheet), 1e-6F, 1e6F)) -
           0.5F * square(road.z0() * (1 / z_spread));
  }

  [[nodiscard]] Mask is_dead(int number, const Crossing& place, Mask mask) const {
    const Int cell = cell_at(phi_cell(place.phi), along_cell(model.layers[number], place.along));
    return gather(model.is_dead, cell + number * Layer::n_cells, mask) != 0;
  }
};

/// Lists the hits of the chosen seeds. Where it `seeks_overlaps`, it adds a second hit in a layer if a module has one.
struct ListHits {
  FollowSeed followed;
  View<const std::uint16_t> module_of_row;
  bool seeks_overlaps;
  View<const int> chosen;
  Candidates::Slots slots;
  View<int> n_layers;
  View<float> scores;

  void operator()(Lanes at) const {
    const HitIndex::Views& index = followed.index;
    const Int own = gather(chosen, at.safe_index());
    auto road = null_record<Road>();
    Int sheet = 0, slot = 0;
    if (seeks_overlaps) {
      const auto seed = gather_record<Seed>(followed.seeds, own);
      road = Road(index[seed.outer], index[seed.inner]);
      sheet = seed.event * followed.model.n_layers;
    }
    const auto list = [&](Int hit) {
      scatter(slots.hits, slot * static_cast<int>(slots.stride) + at.index(), hit, hit >= 0);
      slot = slot + ones_where(hit >= 0);
    };
    for (int number = 0; number < followed.model.n_layers; ++number) {
      const Int first = select(at.active(), gather(followed.hits[number], own), -1);
      const Int second = seeks_overlaps && any(first >= 0) ? overlap_of(first, road, number, sheet + number) : Int(-1);
      const Mask is_outside =
          any(second >= 0) ? second >= 0 && index[max(second, 0)].r > index[max(first, 0)].r : Mask(false);
      list(select(is_outside, second, first));
      list(select(is_outside, first, second));
    }
    at.store(n_layers, gather(followed.n_layers, own));
    at.store(scores, gather(followed.scores, own));
  }

  [[nodiscard]] Int overlap_of(Int hit, const Road& road, int number, Int sheet) const {
    constexpr float most_chi2 = 16;
    const HitIndex::Views& index = followed.index;
    const Layer layer = followed.model.layers[number];
    const Match match =
        search(index, layer, sheet, road.aim_beside(followed.model, layer, index[max(hit, 0)]), hit >= 0, hit);
    if (!any(match.chi2 < most_chi2)) return -1;
    const auto module_of = [&](Int one) { return gather(module_of_row, gather(index.row, max(one, 0))); };
    return select(module_of(match.hit) != module_of(hit) && match.chi2 < most_chi2, match.hit, -1);
  }
};

Candidates list_hits(Executor& executor, const FollowSeed& followed, const HitViews& input, const Buffer<int>& chosen,
                     bool seeks_overlaps) {
  const int n = chosen.size(), n_slots = (seeks_overlaps ? 2 : 1) * followed.model.n_layers;
  Candidates candidates{executor.filled(checked_count(std::int64_t{n} * n_slots, "hits on seeds"), -1), n_slots,
                        executor.allocate<float>(n), executor.allocate<int>(n)};
  executor.for_lanes(n,
                     ListHits{followed, input.module, seeks_overlaps, chosen.view(), candidates.slots(),
                              candidates.n_layers.view(), candidates.score.view()},
                     Work::heavy);
  return candidates;
}

} // namespace

Candidates follow_seeds(Executor& executor, const Model& model, const HitViews& input, const HitIndex& index,
                        const Buffer<Record<Seed>>& seeds) {
  const int n_seeds = seeds.size();
  const auto hits = executor.allocate<int>(checked_count(std::int64_t{n_seeds} * model.n_layers, "hits on seeds"));
  const auto scores = executor.allocate<float>(n_seeds);
  const auto n_layers = executor.allocate<int>(n_seeds);
  const FollowSeed follow{model,         index.views(),  seeds.view(), {hits.view(), n_seeds, model.n_layers},
                          scores.view(), n_layers.view()};
  executor.for_lanes(n_seeds, follow, Work::heavy);

  auto chosen = compact(executor, n_seeds, [follow](Lanes at) {
    return at.load(follow.n_layers) >= 3 && at.load(follow.scores) >= follow.model.settings.score_min;
  });
  const auto seed_of = [seeds = seeds.view()](Int i) { return gather_record<Seed>(seeds, i); };
  constexpr int score_bits = 16, steps = 128;
  sort_by(executor, chosen, bits_below(index.size()), [seed_of](Int i) { return seed_of(i).inner; });
  sort_by(executor, chosen, bits_below(index.size()), [seed_of](Int i) { return seed_of(i).outer; });
  sort_by(executor, chosen, score_bits, [scores = scores.view()](Int i) {
    return clamp(60000 - to_int(gather(scores, i) * float{steps}), 0, (1 << score_bits) - 1);
  });
  sort_by(executor, chosen, bits_below(index.n_events()), [seed_of](Int i) { return seed_of(i).event; });

  // Most are parts of better ones, and those go before their overlaps cost any time.
  chosen = take(executor, chosen,
                choose_tracks(executor, model, list_hits(executor, follow, input, chosen, false), index.size()));
  return list_hits(executor, follow, input, chosen, true);
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
