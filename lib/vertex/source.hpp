#pragma once

// A collision as a source of witnesses, and its fit to them by the extended likelihood of a mixture: Dempster, Laird
// and Rubin, J. R. Stat. Soc. B 39 (1977) 1. Times are in time bins, and so is z, as the drift that it takes.

#include "vertex/witnesses.hpp"

namespace driftlane::DRIFTLANE_BACK_END::vertexing {

/// A measurement's density, with tails like those of Student's t, and its weight in a fit.
struct Bell {
  Float density, weight;

  static Bell at(Float residual, Float weight) {
    constexpr float height = 0.36F;
    const Float fall = 1.0F / fma(square(residual), weight * 0.125F, 1.0F);
    return {height * sqrt(weight) * square(square(fall)), weight * fall};
  }
};

struct Source {
  static constexpr float reach = 6;       ///< Of its primaries' apparent times.
  static constexpr float halo_reach = 60; ///< Of its secondaries'.

  Float time, z;
  Float size; ///< Its witnesses on each side.
  Float gain; ///< The logarithm of the likelihood with it, over that without.
  /// The same over the best place for it that is clearly another. It is small if only one side has untimed tracks.
  Float certainty;
  Float time_variance, z_variance;

  [[nodiscard]] Float apparent(Float sign) const { return fma(-sign, z, time); }

  /// The density of this source's witnesses where one is, and how that comes about.
  struct Claim {
    Float density;
    Float primary_share, timed_share;
    Bell apparent, time;
  };

  /// `blur` is the variance of its own place.
  [[nodiscard]] Claim claim(const Witness& witness, float blur = 0) const {
    constexpr float halo_share = 0.18F, halo_width = 9;
    // A time that fits is worth this many bins of chance ones. Some tracks end early for other reasons.
    constexpr float chance_span = 35, mistimed = 0.08F;
    constexpr float tolerance = 1.2F, if_out_of_limits = 0.04F;
    const auto blurred = [blur](Float weight) { return blur > 0 ? weight / fma(weight, blur, 1.0F) : weight; };
    const Float miss = witness.apparent - apparent(witness.sign);
    const Bell core = Bell::at(miss, blurred(witness.weight));
    const Bell timed = Bell::at(witness.time - time, blurred(witness.time_weight));

    const Float as_primary = (1 - halo_share) * core.density;
    const Float by_place = as_primary + (halo_share * halo_width / pi) / fma(miss, miss, halo_width * halo_width);
    const Float as_timed = chance_span * timed.density;
    const Float if_within = select(witness.time_weight > 0.0F, as_timed + mistimed, 1.0F);
    const Mask is_within = time > witness.earliest - tolerance && time < witness.latest + tolerance;
    return {size * by_place * select(is_within, if_within, if_out_of_limits), as_primary / by_place,
            select(is_within, as_timed / if_within, 0.0F), core, timed};
  }

  /// What its gain loses by the witnesses that it expects, and by its distance from the middle of the beam.
  [[nodiscard]] Float cost(float z_sigma) const { return fma(2.0F, size, 0.5F * square(z / z_sigma)); }

  /// One step of expectation and maximisation. `others(index, witness)` is the density that all else gives a witness.
  /// The gain is that of the place that it starts from.
  template <class Others>
  [[nodiscard]] Source refitted(const Witnesses::Views& witnesses, float z_sigma, float blur,
                                const Others& others) const {
    constexpr int most_on_a_side = 512;
    constexpr float share_in_reach = 0.95F, least_size = 0.5F;
    Source next = *this;
    next.gain = -cost(z_sigma);
    // The normal equations in time and z. The beam's length only keeps them regular.
    Float sum = 0.0F, tt = 1e-6F, tz = 0.0F, zz = 1 / (z_sigma * z_sigma), pull_t = 0.0F, pull_z = 0.0F;
    for (const float sign : {1.0F, -1.0F}) {
      witnesses.near(sign, apparent(sign), reach, most_on_a_side).for_each([&](Int index, Float share) {
        const Witness witness = witnesses[index];
        const Claim own = claim(witness, blur);
        const Float odds = select(share > 0.0F, own.density / others(index, witness), 0.0F);
        const Float belonging = odds / (1.0F + odds);
        const Float by_place = belonging * own.primary_share * own.apparent.weight;
        const Float by_time = belonging * own.timed_share * own.time.weight;
        const Float miss = witness.apparent - apparent(sign);
        next.gain = fma(share, logarithm(1.0F + odds), next.gain);
        sum = fma(share, belonging, sum);
        tt = tt + (by_place + by_time), tz = fma(-sign, by_place, tz), zz = zz + by_place;
        pull_t = fma(by_place, miss, fma(by_time, witness.time - time, pull_t));
        pull_z = fma(-sign * by_place, miss, pull_z);
      });
    }
    const Float per_determinant = 1.0F / max(fma(tt, zz, -square(tz)), 1e-9F);
    next.time = time + clamp(fma(zz, pull_t, -tz * pull_z) * per_determinant, -reach, reach);
    next.z = z + clamp(fma(tt, pull_z, -tz * pull_t) * per_determinant, -reach, reach);
    next.size = max(sum / (2 * share_in_reach), least_size);
    next.time_variance = zz * per_determinant;
    next.z_variance = tt * per_determinant;
    return next;
  }
};

/// By time.
struct Sources {
  Buffer<Record<Source>> records;
  Buffer<int> keys;

  struct Views {
    View<const Record<Source>> records;
    View<const int> keys;
    int size;

    [[nodiscard]] Source operator[](Int index) const { return gather_record<Source>(records, index); }

    /// Calls `body(Int index, Source, Mask)` for those within `reach` of a time.
    template <class Body> void for_near(Float time, Float reach, const Body& body) const {
      const Int end = lower_bound(keys, size, TimeKey::of(time + reach) + 1);
      for (Int i = lower_bound(keys, size, TimeKey::of(time - reach)); any(i < end); i = i + 1)
        body(i, (*this)[select(i < end, i, 0)], i < end);
    }
  };

  [[nodiscard]] int size() const { return records.size(); }
  [[nodiscard]] Views views() const { return {records.view(), keys.view(), size()}; }
};

} // namespace driftlane::DRIFTLANE_BACK_END::vertexing
