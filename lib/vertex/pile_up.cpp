#include "vertex/pile_up.hpp"

#include "core/jobs.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

/// For a source to stand. Two tracks that agree come near it, and three pass it.
constexpr float least_gain = 5;

Sources by_time(Executor& executor, const Buffer<Record<Source>>& records, Buffer<int> chosen) {
  auto keys = sort_by(executor, chosen, TimeKey::bits,
                      [from = records.view()](Int i) { return TimeKey::of(gather_record<Source>(from, i).time); });
  return {take(executor, records, chosen), std::move(keys)};
}

Sources those_that_gain(Executor& executor, const Buffer<Record<Source>>& records) {
  return by_time(executor, records, compact(executor, records.size(), [from = records.view()](Lanes at) {
                   return gather_record<Source>(from, at.safe_index()).gain > least_gain;
                 }));
}

/// The density that the background and the sources give each witness.
Buffer<float> explain(Executor& executor, const Witnesses& witnesses, const Sources& sources, LuminousRegion region) {
  auto densities = executor.allocate<float>(witnesses.size());
  executor.for_lanes(
      witnesses.size(),
      [region, all = witnesses.views(), sources = sources.views(), to = densities.view()](Lanes at) {
        const Witness witness = all[at.safe_index()];
        Float sum = witness.background;
        sources.for_near(witness.apparent, region.furthest() + Source::halo_reach,
                         [&](Int /*index*/, const Source& source, Mask exists) {
                           sum = sum + select(exists, source.claim(witness).density, 0.0F);
                         });
        at.store(to, sum);
      },
      Work::medium);
  return densities;
}

/// The witnesses for which a few more tracks right there would matter. All that explains them is their `background`.
Witnesses unexplained(Executor& executor, const Witnesses& witnesses, const Buffer<float>& densities) {
  const auto all = witnesses.views();
  auto open = compact(executor, all.size, [all, densities = densities.view()](Lanes at) {
    constexpr float few = 3;
    Witness witness = all[at.safe_index()];
    witness.earliest = witness.latest = witness.time;
    const Source own{witness.time, (witness.time - witness.apparent) * witness.sign, few};
    return at.load(densities) < own.claim(witness).density;
  });
  auto records = make_jobs(executor, open.size(), [all, open = open.view(), densities = densities.view()](Int i) {
    Witness witness = all[gather(open, i)];
    witness.background = gather(densities, gather(open, i));
    return witness;
  });
  return {std::move(records), take(executor, witnesses.keys, open)};
}

/// Of apparent times on one side.
struct Peak {
  Float sign, apparent, size;
};

Buffer<Record<Peak>> find_peaks(Executor& executor, const Witnesses& witnesses) {
  constexpr float half_width = 2, nearest_other = 2; // Time bins.
  const auto all = witnesses.views();
  const auto heights = executor.allocate<int>(all.size);
  executor.for_lanes(all.size, [=, heights = heights.view()](Lanes at) {
    const Witness own = all[at.safe_index()];
    const Sample wide = all.near(own.sign, own.apparent, half_width);
    const Sample narrow = all.near(own.sign, own.apparent, half_width / 3);
    at.store(heights, select(wide.end - wide.begin > 1, (wide.end - wide.begin) + (narrow.end - narrow.begin), 0));
  });
  const auto summits = compact(executor, all.size, [=, heights = heights.view()](Lanes at) {
    const Witness own = all[at.safe_index()];
    const Sample around = all.near(own.sign, own.apparent, nearest_other);
    const Int height = at.load(heights);
    Mask is_highest = height > 0;
    for (int step = 1; true; ++step) { // Outwards, since most fail at once.
      const Mask has_before = is_highest && at.index() - step >= around.begin;
      const Mask has_after = is_highest && at.index() + step < around.end;
      if (!any(has_before || has_after)) return is_highest;
      is_highest = is_highest && !(has_before && gather(heights, at.index() - step, has_before) >= height) &&
                   !(has_after && gather(heights, at.index() + step, has_after) > height);
    }
  });
  return make_jobs(executor, summits.size(), [=, summits = summits.view()](Int i) {
    constexpr int most = 128;
    const Witness summit = all[gather(summits, i)];
    const Sample around = all.near(summit.sign, summit.apparent, nearest_other, most);
    Float size = 0.0F, weights = 1e-9F, moment = 0.0F;
    around.for_each([&](Int index, Float share) {
      const Witness witness = all[index];
      const Float miss = witness.apparent - summit.apparent;
      const Bell bell = Bell::at(miss, witness.weight / fma(witness.weight, 0.25F, 1.0F));
      const Float own = to_float(around.end - around.begin) * bell.density;
      const Float belonging = share * own / (own + witness.background);
      size = size + belonging;
      weights = fma(belonging, bell.weight, weights);
      moment = fma(belonging * bell.weight, miss, moment);
    });
    return Peak{summit.sign, summit.apparent + moment / weights, size};
  });
}

/// Tries each peak at every z. That sets its time, and so where its partner on the other side would be.
struct Scan {
  static constexpr float step = 0.5F, blur = 0.12F; // Time bins, and their square.
  static constexpr int most_places = 1024;

  Witnesses::Views witnesses;
  View<const Record<Peak>> peaks;
  LuminousRegion region;
  int n_places = min(2 * truncate(min(region.furthest() / step, 1e6F)) + 1, most_places - 1);

  [[nodiscard]] Source source(Int peak_number, Int place) const {
    const auto peak = gather_record<Peak>(peaks, peak_number);
    const Float z = to_float(place - n_places / 2) * step;
    return {fma(peak.sign, z, peak.apparent), z, peak.size, 0.0F, 0.0F, 0.0F, 0.0F};
  }

  [[nodiscard]] Float gain(const Source& source) const {
    constexpr int most_on_a_side = 16;
    constexpr float reach = 3;
    Float sum = -source.cost(region.z_sigma);
    for (const float sign : {1.0F, -1.0F}) {
      witnesses.near(sign, source.apparent(sign), reach, most_on_a_side).for_each([&](Int index, Float share) {
        const Witness witness = witnesses[index];
        const Float odds = source.claim(witness, blur).density / witness.background;
        sum = sum + select(share > 0.0F, share * logarithm(1.0F + odds), 0.0F);
      });
    }
    return sum;
  }

  /// The best place of each peak, refitted.
  [[nodiscard]] Source best(Int peak, View<const float> gains) const {
    constexpr int clearly_another = 5; // In steps.
    const auto highest = [&](const auto& counts) {
      Float top = -1e30F;
      Int its_place = 0;
      for (int place = 0; place < n_places; ++place) {
        const Float value = gather(gains, peak * n_places + place);
        const Mask is_higher = value > top && counts(place);
        top = select(is_higher, value, top), its_place = select(is_higher, place, its_place);
      }
      return std::pair(top, its_place);
    };
    const auto first = highest([](int /*place*/) { return Mask(true); });
    const auto second = highest([&](int place) { return abs(first.second - place) >= clearly_another; });
    Source found = source(peak, first.second);
    found.certainty = first.first - second.first;
    for (const float own_blur : {blur, 0.0F, 0.0F}) {
      found = found.refitted(witnesses, region.z_sigma, own_blur,
                             [](Int /*index*/, const Witness& witness) { return witness.background; });
    }
    return found;
  }
};

Sources propose(Executor& executor, const Witnesses& open, LuminousRegion region) {
  const auto peaks = find_peaks(executor, open);
  const Scan scan{open.views(), peaks.view(), region};
  const auto gains = executor.allocate<float>(checked_count(std::size_t{1} * peaks.size() * scan.n_places, "places"));
  executor.for_warps(peaks.size(), [scan, gains = gains.view()](const Warp& warp, int peak) {
    warp.for_lanes(scan.n_places,
                   [&](Lanes at) { at.store(gains + peak * scan.n_places, scan.gain(scan.source(peak, at.index()))); });
  });
  return those_that_gain(executor, make_jobs(executor, peaks.size(), [scan, gains = gains.view()](Int peak) {
                           return scan.best(peak, gains);
                         }));
}

/// Those that share no peak with a better one, nor lie in the halo of a far larger one.
Buffer<int> unrivalled(Executor& executor, const Sources& proposals, LuminousRegion region) {
  return compact(executor, proposals.size(), [region, all = proposals.views()](Lanes at) {
    constexpr float far_larger = 6, same_peak = 4; // A factor, and time bins.
    const Source own = all[at.safe_index()];
    Mask is_best = true;
    all.for_near(
        own.time, 2 * region.furthest() + Source::halo_reach, [&](Int index, const Source& other, Mask exists) {
          const Float distance = abs(abs(other.time - own.time) - abs(other.z - own.z)); // Of the nearer pair of peaks.
          const Mask is_better = other.gain > own.gain || (other.gain == own.gain && index < at.index());
          const Float reach = select(other.size > far_larger * own.size, Source::halo_reach, same_peak);
          is_best = is_best && !(exists && is_better && distance < reach);
        });
    return is_best;
  });
}

Sources joined(Executor& executor, const Sources& old, const Buffer<Record<Source>>& added) {
  const auto all = executor.allocate<Record<Source>>(old.size() + added.size());
  executor.for_each(all.size(), [n = old.size(), old = old.records.view(), added = added.view(),
                                 to = all.view()](int i) { to[i] = i < n ? old[i] : added[i - n]; });
  return by_time(executor, all, count_to(executor, all.size()));
}

/// Fits each source while the others stand still, and drops those that are no longer needed.
Sources refit(Executor& executor, const Witnesses& witnesses, const Sources& sources, LuminousRegion region) {
  const auto densities = explain(executor, witnesses, sources, region);
  return those_that_gain(
      executor, make_jobs(executor, sources.size(),
                          [region, all = witnesses.views(), sources = sources.views(), sums = densities.view()](Int i) {
                            const Source before = sources[i];
                            return before.refitted(all, region.z_sigma, 0, [&](Int index, const Witness& witness) {
                              return max(gather(sums, index) - before.claim(witness).density, witness.background);
                            });
                          }));
}

Buffer<int> assign(Executor& executor, const Witnesses& witnesses, const Sources& sources, LuminousRegion region) {
  const auto densities = explain(executor, witnesses, sources, region);
  auto owners = executor.allocate<int>(witnesses.size());
  executor.for_lanes(
      witnesses.size(),
      [region, all = witnesses.views(), sources = sources.views(), sums = densities.view(),
       to = owners.view()](Lanes at) {
        const Witness witness = all[at.safe_index()];
        Int owner = PileUp::no_source;
        sources.for_near(witness.apparent, region.furthest() + Source::reach,
                         [&](Int index, const Source& source, Mask exists) {
                           const Source::Claim claim = source.claim(witness);
                           const Mask is_likeliest = 2.0F * claim.density * claim.primary_share > at.load(sums);
                           owner = select(exists && is_likeliest, index, owner);
                         });
        at.store(to, owner);
      },
      Work::medium);
  return owners;
}

} // namespace

PileUp resolve_pile_up(Executor& executor, const Witnesses& witnesses, LuminousRegion region) {
  constexpr int most_rounds = 8;
  Sources sources{executor.allocate<Record<Source>>(0), executor.allocate<int>(0)};
  for (int round = 0; round < most_rounds; ++round) {
    const Witnesses open = unexplained(executor, witnesses, explain(executor, witnesses, sources, region));
    const Sources proposals = propose(executor, open, region);
    if (proposals.size() == 0) break;
    sources = joined(executor, sources, take(executor, proposals.records, unrivalled(executor, proposals, region)));
    sources = refit(executor, witnesses, sources, region);
  }
  sources = refit(executor, witnesses, sources, region);
  auto owners = assign(executor, witnesses, sources, region);
  return {std::move(sources), std::move(owners)};
}

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
