#pragma once

// Where to look for a track's next hit. A helix from the beam line has an azimuth and a z that are both linear in its
// arc, so two hits predict a third with no fit.

#include "pixel/track/index.hpp"
#include "track/matter.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking {

/// A road at some depth of a layer.
struct Crossing {
  Float arc, r, depth;
  Float phi, along;
  Float phi_per_depth, along_per_depth;

  [[nodiscard]] Float spread(const Layer& layer) const { return abs(along_per_depth) * layer.half_thickness; }
  [[nodiscard]] Mask may_meet(const Layer& layer) const { return is_within(layer, -spread(layer)); }
  [[nodiscard]] Mask must_meet(const Layer& layer) const { return is_within(layer, fma(spread(layer), 0.5F, 0.2F)); }

private:
  [[nodiscard]] Mask is_within(const Layer& layer, Float margin) const {
    return arc > 0.0F && along > layer.low + margin && along < layer.high - margin;
  }
};

/// What is expected of a hit in a layer.
struct Aim {
  static constexpr float gate = 25; ///< On chi2; scattering has long tails.

  Crossing place;
  Float variance_phi, variance_along;
  Float wide_variance_phi; ///< For a track that does not come from the beam line.
  Float slope;
};

/// The helix from the beam line through two hits.
class Road {
public:
  Road() = default;
  Road(const Hit& outer, const Hit& inner) : phi_(inner.phi), z_(inner.z) {
    const Float turn = wrapped(outer.phi - inner.phi), tt = turn * turn;
    const Float chord2 = fma(outer.r * inner.r * tt, fma(tt, -1.0F / 12, 1.0F), square(outer.r - inner.r));
    half_curvature_ = turn * fma(tt, -1.0F / 6, 1.0F) / sqrt(chord2);
    inner_arc_ = arc_to(inner.r);
    outer_arc_ = arc_to(outer.r);
    per_gap_ = 1.0F / (outer_arc_ - inner_arc_);
    tgl_ = (outer.z - inner.z) * per_gap_;
  }

  [[nodiscard]] Float tgl() const { return tgl_; }
  [[nodiscard]] Float z0() const { return fma(-tgl_, inner_arc_, z_); }
  [[nodiscard]] Float inner_arc() const { return inner_arc_; }
  /// Without its sign.
  [[nodiscard]] Float q_pt(const Model& model) const {
    return model.measures_pt() ? fma(abs(half_curvature_), 2 / abs(model.bending), 0.03F) : Float(1.0F);
  }

  /// How densely all roads through the outer hit cover the inner one's layer: the Jacobian from its azimuth and its
  /// place along it to the curvature and z0.
  [[nodiscard]] Float crowding(Mask is_in_barrel) const {
    return 2.0F * square(per_gap_) * outer_arc_ * select(is_in_barrel, 1.0F, abs(tgl_));
  }

  /// The radiation lengths that it passes in a layer.
  [[nodiscard]] Float material_in(const Layer& layer) const {
    const Float secant = sqrt(fma(tgl_, tgl_, 1.0F));
    return layer.material * (layer.is_barrel ? secant : secant / max(abs(tgl_), 0.2F));
  }

  [[nodiscard]] Crossing crossing(const Layer& layer, Float depth) const {
    if (layer.is_barrel) {
      const Float arc = arc_to(depth), ss = square(half_curvature_ * depth),
                  arc_per_r = polynomial(ss, 1.0F, 0.5F, 0.4F);
      return {select(ss < steepest_square, arc, -1.0F),
              depth,
              depth,
              phi_at(arc),
              fma(tgl_, arc - inner_arc_, z_),
              half_curvature_ * arc_per_r,
              tgl_ * arc_per_r};
    }
    const Float per_tgl = 1.0F / tgl_, arc = fma(depth - z_, per_tgl, inner_arc_), aa = square(half_curvature_ * arc);
    const Float r = arc * polynomial(aa, 1.0F, -1.0F / 6, 1.0F / 120);
    return {select(aa < steepest_square, arc, -1.0F),        r, depth, phi_at(arc), r, half_curvature_ * per_tgl,
            polynomial(aa, 1.0F, -0.5F, 1.0F / 24) * per_tgl};
  }

  /// For a layer further in. The road has passed `material` at its inner hit, and passes about as much there.
  [[nodiscard]] Aim aim(const Model& model, const Layer& layer, const Crossing& place, Float material) const {
    const Float secant2 = fma(tgl_, tgl_, 1.0F), kink2 = azimuth_variance(model, material);
    // The weights of the beam, the inner hit and the outer one in the prediction.
    const Float arc = place.arc, to_inner = inner_arc_ - arc, to_outer = outer_arc_ - arc;
    const Float per_arcs = 1.0F / (inner_arc_ * outer_arc_), of_beam = to_inner * to_outer * per_arcs;
    const Float share = arc * per_arcs * per_gap_, of_inner = share * to_outer * outer_arc_,
                of_outer = share * to_inner * inner_arc_;
    constexpr float beam_width = 0.003F; // cm
    const Float off_beam2 = fma(1.3F * kink2, arc * arc, beam_width * beam_width);
    const Float in_y = fma(square(of_beam), off_beam2, kink2 * square(arc * to_inner * inner_arc_ * per_arcs)) +
                       layer.variance_y * fma(of_inner, of_inner, fma(of_outer, of_outer, 1.0F));
    const Float lever = to_inner * per_gap_;
    const Float in_z =
        fma(kink2 * secant2, square(to_inner),
            fma(layer.variance_y, square(tgl_), layer.variance_z) * 2.0F * fma(lever, lever + 1.0F, 1.0F));
    const Float per_r2 = 1.0F / square(place.r);
    return {place, in_y * per_r2, layer.is_barrel ? in_z : in_z * square(place.along_per_depth),
            fma(square(of_beam), model.settings.d0_spread * model.settings.d0_spread, in_y) * per_r2, abs(tgl_)};
  }

  /// For a second hit in the layer of one that it has, where modules overlap.
  [[nodiscard]] Aim aim_beside(const Model& model, const Layer& layer, const Hit& hit) const {
    Crossing place = crossing(layer, hit.depth_in(layer));
    place.phi = hit.phi;
    place.along = hit.along(layer);
    const Float way2 = layer.half_thickness * layer.half_thickness *
                       (layer.is_barrel ? Float(1.0F) : 0.3F * square(place.along_per_depth));
    const Float stray2 = 3.0F * azimuth_variance(model, material_in(layer)) * way2;
    const Float in_phi = (stray2 + 2 * layer.variance_y) / square(hit.r);
    const Float in_z = fma(stray2, fma(tgl_, tgl_, 1.0F), 2.0F * fma(layer.variance_y, square(tgl_), layer.variance_z));
    return {place, in_phi, layer.is_barrel ? in_z : in_z * square(place.along_per_depth), in_phi, abs(tgl_)};
  }

private:
  static constexpr float steepest_square = 0.6F; ///< Of the sine of the angle to the radius. The series end there.

  [[nodiscard]] Float arc_to(Float r) const {
    return r * polynomial(square(half_curvature_ * r), 1.0F, 1.0F / 6, 3.0F / 40, 0.06F);
  }
  [[nodiscard]] Float phi_at(Float arc) const { return fma(half_curvature_, arc - inner_arc_, phi_); }

  /// Of a pion's kink.
  [[nodiscard]] Float azimuth_variance(const Model& model, Float material) const {
    const Float per_pt2 = square(q_pt(model));
    return (highland_energy * highland_energy) * material * per_pt2 * fma(per_pt2, mass::pion * mass::pion, 1.0F);
  }

  Float phi_, z_; // Of the inner hit.
  Float half_curvature_, tgl_;
  Float inner_arc_, outer_arc_, per_gap_;
};

/// What it adds to a chi2 if a hit's length does not fit a track's slope. Clusters also merge and break.
inline Float misfit_of_length(const Hit& hit, Float slope) {
  constexpr float error = 0.3F, most = 7, if_unknown = 1;
  return select(hit.slope < 0.0F, if_unknown, min(square(hit.slope - slope) * (1 / (error * error)), most));
}

struct Match {
  Int hit; ///< -1 if there is none.
  Float chi2;
};

/// The hit of a sheet that fits best, other than `except`.
inline Match search(const HitIndex::Views& index, const Layer& layer, Int sheet, const Aim& aim, Mask mask,
                    Int except = -1) {
  constexpr float cost_of_wide = 9; // In chi2.
  const Crossing& place = aim.place;
  // The window covers the layer's thickness.
  const Float offset = layer.depth - place.depth;
  const Float phi = fma(place.phi_per_depth, offset, place.phi),
              along = fma(place.along_per_depth, offset, place.along);
  const Float phi_reach =
      min(fma(abs(place.phi_per_depth), layer.half_thickness,
              sqrt(max(Aim::gate * aim.variance_phi, (Aim::gate - cost_of_wide) * aim.wide_variance_phi))),
          0.5F);
  const Float reach = place.spread(layer) + sqrt(Aim::gate * aim.variance_along);
  const Int first_cell = along_cell(layer, along - reach), n_cells = along_cell(layer, along + reach) + 1 - first_cell;
  const Int last_row = select(mask, phi_cell(phi + phi_reach), -1);

  const Float weight_phi = 1.0F / aim.variance_phi, wide_weight = 1.0F / aim.wide_variance_phi,
              weight_along = 1.0F / aim.variance_along;
  Match best{-1, Aim::gate};
  for (Int row = phi_cell(phi - phi_reach); any(row <= last_row); row = row + 1) {
    const Int cell = sheet * Layer::n_cells + cell_at(row, first_cell),
              end = gather(index.cell_begin, cell + n_cells, row <= last_row);
    for (Int next = gather(index.cell_begin, cell, row <= last_row); any(next < end); next = next + 1) {
      const Hit hit = index[select(next < end, next, 0)];
      const Float deeper = hit.depth_in(layer) - place.depth;
      const Float phi2 = square(wrapped(hit.phi - fma(place.phi_per_depth, deeper, place.phi)));
      const Float chi2 = fma(square(hit.along(layer) - fma(place.along_per_depth, deeper, place.along)), weight_along,
                             min(phi2 * weight_phi, fma(phi2, wide_weight, cost_of_wide))) +
                         (layer.is_barrel ? misfit_of_length(hit, aim.slope) : 1.0F);
      best = select_record(next < end && next != except && chi2 < best.chi2, Match{next, chi2}, best);
    }
  }
  return best;
}

} // namespace driftlane::DRIFTLANE_BACK_END::pixel_tracking
