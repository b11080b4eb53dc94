#pragma once

// Carries a particle of known mass through a field and matter, layer by layer.

#include "track/aligned_track.hpp"
#include "track/transport.hpp"

namespace driftlane::DRIFTLANE_BACK_END::track {

/// A helix's distance from the z axis, along its way.
class AboutAxis {
public:
  explicit AboutAxis(const Helix& helix)
      : curvature_(helix.curvature), to_nearest_(helix.arc_towards({0.0F, 0.0F})),
        nearest_(helix.distance_from({0.0F, 0.0F})),
        widening_(length(moved(left_of(helix.direction), helix.position, helix.curvature))) {}

  [[nodiscard]] Float to_nearest() const { return to_nearest_; } ///< An arc.
  [[nodiscard]] Float nearest() const { return nearest_; }

  struct Crossing {
    Mask exists;
    Float arc;    ///< From the nearest point, either way.
    Float cosine; ///< Of the angle to the cylinder's normal, in xy.
  };

  [[nodiscard]] Crossing crossing(Float radius) const {
    const Float chord2 = (radius - nearest_) * (radius + nearest_) / widening_, chord = sqrt(abs(chord2));
    const Float half_sine = 0.5F * abs(curvature_) * chord, half_cosine = cosine_of(min(half_sine, 1.0F));
    return {chord2 >= 0.0F && half_sine <= 1.0F, chord * angle_per_sine(half_cosine),
            widening_ * chord * half_cosine / radius};
  }

private:
  Float curvature_, to_nearest_, nearest_;
  Float widening_; // The square of the radius grows by this times that of the chord from the nearest point.
};

/// What a particle met on its way.
struct Voyage {
  Mask has_arrived;
  Float least_loss; ///< As for `Slowing`.
};

/// A `Field` tells whether it `exists()`, and its value `along(helix, arc)`. Without one, each track has its own.
template <class Field> struct Propagator {
  Medium medium;
  Field field;
  bool has_matter;

  [[nodiscard]] bool is_plain() const { return !has_matter && !field.exists(); }

  /// By an arc of at most half a turn, along the flight or against it. Neutral particles meet nothing.
  Voyage carry(AlignedTrack& track, const Species& species, Float arc) const {
    Voyage voyage{true, 0.0F};
    if (is_plain()) {
      track.path.advance(arc, track.bending);
      return voyage;
    }
    const Helix helix = track.helix();
    const AboutAxis axis(helix);
    const Float sense = with_sign_of(arc, 1.0F), way = abs(arc), to_nearest = sense * axis.to_nearest();
    const Float start = length(helix.position), end = length(helix.after(helix.arc(arc)).position);
    const Float lowest = select(to_nearest <= 0.0F, start, select(to_nearest < way, axis.nearest(), end));

    Float done = 0.0F;
    const int n = has_matter ? medium.n_cylinders : 0;
    for (int i = 0; i <= 2 * n; ++i) { // Inwards, outwards, and the rest of the way.
      Float place = way;
      Mask goes = true;
      Matter layer{0.0F, 0.0F};
      if (i < 2 * n) {
        const Cylinder cylinder = medium.cylinders[i < n ? n - 1 - i : i - n];
        goes = lowest < cylinder.radius && (i < n ? start : end) > cylinder.radius && species.charge > 0.0F;
        if (!any(goes)) continue;
        const auto crossing = axis.crossing(cylinder.radius);
        const Float slant = 1.0F / max(crossing.cosine, least_cosine);
        place = clamp(i < n ? to_nearest - crossing.arc : to_nearest + crossing.arc, done, way);
        layer = {slant * cylinder.thickness, slant * cylinder.loss};
      }
      while (any(goes)) {
        const Float next = min(done + max(way * (1.0F / most_steps), longest_step), place);
        const Mask is_there = !(next < place);
        step(track, species, sense, next - done, select_record(is_there, layer, Matter{0.0F, 0.0F}), goes, voyage);
        done = select(goes, next, done);
        goes = goes && !is_there;
      }
    }
    return voyage;
  }

private:
  static constexpr float longest_step = 25; // cm
  static constexpr float most_steps = 32, least_cosine = 0.1F;

  /// Through the gas, and then a `layer`, which is slanted for the angle in xy only.
  void step(AlignedTrack& track, const Species& species, Float sense, Float arc, const Matter& layer, Mask mask,
            Voyage& voyage) const {
    Trajectory path = track.path;
    const Float is_charged = min(species.charge, 1.0F);
    if (field.exists()) {
      const auto tesla = field.along(track.helix(), 0.5F * sense * arc);
      advance_in_field(path, sense * arc, tesla.xy * is_charged, tesla.z * is_charged);
    } else {
      path.advance(sense * arc, track.bending);
    }
    if (has_matter) {
      const Float secant = sqrt(fma(path.tgl, path.tgl, 1.0F)), per_p = abs(path.q_pt) / secant;
      const Matter gas = medium.gas_per_cm();
      const Matter met{fma(gas.thickness, arc, layer.thickness), fma(gas.loss, arc, layer.loss)};
      add_scattering(path, met, secant * is_charged, square(per_p), square(species.mass_per_charge() * per_p) + 1.0F);
      const Float least_loss = sense * secant * met.loss;
      const Slowing slowing(per_p, species, least_loss);
      path.q_pt = path.q_pt * slowing.factor();
      path.cov = path.cov.scaled({1.0F, 1.0F, 1.0F, 1.0F, slowing.error_factor()});
      voyage = {voyage.has_arrived && (slowing.goes_on() || !mask),
                select(mask, voyage.least_loss + least_loss, voyage.least_loss)};
    }
    track.path = select_record(mask, path, track.path);
  }
};

} // namespace driftlane::DRIFTLANE_BACK_END::track
