#pragma once

// All that the tracker knows of its detector: where the rows are, how well they measure, and what a track goes through.

#include "core/executor.hpp"
#include "tpc/track/model_tables.hpp"
#include "track/kalman.hpp"
#include "track/transport.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {

using namespace track;

/// In cm.
struct Row {
  Float radius, pad_length;
  Float pitch;        ///< The distance to the nearest row.
  Float half_width;   ///< Of a flat row.
  Float inner, outer; ///< Its neighbours' radii.
};

/// Where a track is, in the frame whose x axis is the rows' normal there.
struct Place {
  Int sector; ///< On its side. Round rows are all in sector 0, since no track notices their edges.
  Vec2 position, direction;
  Int row_number; ///< The nearest.
  Row row;
};

/// A hit's variances are `scaled` times its own two factors, plus `fixed`.
struct Variances {
  Across scaled, fixed;

  [[nodiscard]] Across of(const Across& factors) const {
    return {fma(scaled.y, factors.y, fixed.y), fma(scaled.z, factors.z, fixed.z)};
  }
};

/// Clusters are of continuous readout, and points of triggered events.
enum class Input : std::uint8_t { clusters, points, points_with_errors };

/// The squares of the errors in `tpc::Detector`.
struct ErrorModel {
  static constexpr float stated_unit = 0.01F; ///< cm^2; a point's factors are its stated variances in this unit.

  float constant_y, constant_z, diffusion_y, diffusion_z, angle_y, angle_z;
  bool are_stated;

  /// For a track whose direction in the row's frame is `local`. Diffusion grows with the drift, and averages out along
  /// a pad. The ionisation's fluctuations along the pad show with the angle: Blum, Riegler and Rolandi, Particle
  /// Detection with Drift Chambers (2008), chapter 7. A track that runs along a row may be anywhere in it.
  [[nodiscard]] Variances at(const Vec2& local, Float tgl, Float pad_length, Float drift) const {
    constexpr float readout_drift = 30;    // cm; the readout blurs as much as this drift would.
    constexpr float share_of_pad = 0.2F;   // The error of a track along the row, in pad lengths.
    constexpr float least_cosine2 = 0.25F; // Beyond 60 degrees the charge is split into several clusters.
    const Float cosine2 = square(local.x), sine2 = square(local.y);
    const Across with_angle{fma(angle_y * pad_length, sine2, square(square(sine2) * (share_of_pad * pad_length))),
                            angle_z * pad_length * square(tgl) / max(cosine2, least_cosine2)};
    if (are_stated) return {{stated_unit * cosine2, stated_unit}, with_angle};
    const Float diffusion = (drift + readout_drift) / pad_length;
    return {{fma(diffusion_y * diffusion, cosine2, with_angle.y), fma(diffusion_z, diffusion, with_angle.z)},
            {constant_y, constant_z}};
  }
};

/// A track is in one *volume*. In continuous readout that is one side of a slab, even for A and odd for C, since the
/// collision's time moves the two against each other. In triggered data it is an event, counted from 0.
struct Model {
  View<const std::array<float, 6>> rows;
  View<const std::array<float, 2>> frames;
  View<const std::uint16_t> row_at_mark;
  View<const int> dead_parts;
  int n_rows, sectors_per_side;
  bool is_round, is_continuous, has_dead_pads;
  float marks_per_cm, tan_half_sector, least_pitch;
  float first_radius, last_radius, drift_length;
  ErrorModel errors;
  Medium medium;

  [[nodiscard]] Row row(Int number) const {
    const auto values = gather(rows, number);
    return from_words<Row>([&](int i) { return bits_of(values[i]); });
  }

  [[nodiscard]] Int nearest_row(Float radius) const {
    return gather(row_at_mark, truncate(clamp(radius * marks_per_cm, 0.0F, float{ModelTables::n_marks - 1})));
  }

  /// A sector's x axis.
  [[nodiscard]] Vec2 frame(Int sector) const {
    const auto [x, y] = gather(frames, sector);
    return {x, y};
  }

  /// Of the rows at a point of a sector.
  [[nodiscard]] Vec2 normal(const Vec2& point, Int sector) const {
    return is_round ? point * (1.0F / max(length(point), 1e-3F)) : frame(sector);
  }

  /// The search starts in `sector`.
  [[nodiscard]] Place locate(const Vec2& position, const Vec2& direction, Int sector) const {
    Vec2 axis = normal(position, sector), local = in_frame(position, axis);
    if (!is_round && any(is_outside_sector(local))) {
      sector = sector_of(position, sector);
      axis = frame(sector);
      local = in_frame(position, axis);
    }
    const Int number = nearest_row(local.x);
    return {sector, local, in_frame(direction, axis), number, row(number)};
  }

  /// +1 on side A and -1 on side C: a later collision moves z that way. It is 0 in triggered data.
  [[nodiscard]] Float shift_sign(Int volume) const {
    return is_continuous ? select(has_bits(volume, 1), -1.0F, 1.0F) : Float(0.0F);
  }

  /// What a hit at this z is taken to have drifted while tracks are found, in cm.
  [[nodiscard]] Float likely_drift(Float z) const {
    constexpr float usual_share = 0.68F; // Of the drift length, where the collision is unknown.
    return is_continuous ? Float(usual_share * drift_length) : max(drift_length - abs(z), 0.0F);
  }

  /// Whether a track here should leave a hit, if the pads work.
  [[nodiscard]] Mask is_over_pads(const Place& place) const {
    constexpr float poor_edge = 0.5F; // cm
    return abs(place.position.x - place.row.radius) < place.row.pitch &&
           (Mask(is_round) || abs(place.position.y) < place.row.half_width - poor_edge);
  }

  /// `position` is the place's in the global frame.
  [[nodiscard]] Mask is_dead(const Place& place, const Vec2& position, Int volume, Float z) const {
    if (!has_dead_pads) return false;
    constexpr int n_parts = ModelTables::parts_per_row;
    const Int sector = is_round ? sector_of(position, 0) : place.sector;
    const Float along_row =
        is_round ? angle_of(in_frame(position, frame(sector))) * (static_cast<float>(sectors_per_side) / pi)
                 : place.position.y / place.row.half_width;
    const Int part = clamp(to_int((along_row + 1.0F) * (n_parts / 2.0F)), 0, n_parts - 1);
    const Int side = is_continuous ? volume & 1 : ones_where(z < 0.0F);
    return has_bits(gather(dead_parts, (side * sectors_per_side + sector) * n_rows + place.row_number) >> part, 1);
  }

  /// Whether a track has left the rows behind, inwards or outwards.
  [[nodiscard]] Mask is_beyond_rows(const Place& place) const {
    const Float margin = (4.0F / 3) * place.row.pitch;
    return place.position.x < first_radius - margin || place.position.x > last_radius + margin;
  }

  /// Whether a track that flies outwards turns round within the rows, or so little beyond that it can be followed.
  [[nodiscard]] Mask turns_within_reach(const Helix& helix) const {
    return abs(helix.curvature) * (last_radius + furthest_turn - helix.distance_from({0.0F, 0.0F})) > 2.0F;
  }

  /// Whether a track may come back through the inner hole. A wider one is lost in the outer wall.
  [[nodiscard]] Mask may_loop(const Helix& helix) const {
    constexpr float widest = 0.57F; // Its radius over the last row's.
    return abs(helix.curvature) * (widest * last_radius) > 1.0F;
  }

  /// Whether a track will be over the rows again soon enough to be followed there.
  [[nodiscard]] Mask may_go_on(const Helix& helix) const {
    constexpr float least_room = 6; // cm
    const Float radius = length(helix.position);
    const Mask heads_outwards = dot(helix.position, helix.direction) > 0.0F;
    return (heads_outwards && (last_radius - radius > least_room || turns_within_reach(helix))) ||
           (!heads_outwards &&
            (radius - first_radius > least_room || helix.distance_from({0.0F, 0.0F}) > first_radius - furthest_turn));
  }

private:
  static constexpr float furthest_turn = 25; // cm beyond the rows.

  [[nodiscard]] Mask is_outside_sector(const Vec2& local) const {
    return abs(local.y) > fma(local.x, tan_half_sector, 0.01F);
  }

  [[nodiscard]] Int sector_of(const Vec2& position, Int sector) const {
    for (int i = 0; i < sectors_per_side / 2; ++i) {
      const Vec2 local = in_frame(position, frame(sector));
      const Mask is_outside = is_outside_sector(local);
      if (!any(is_outside)) break;
      sector = sector + select(is_outside, select(local.y > 0.0F, 1, sectors_per_side - 1), 0);
      sector = sector - select(sector >= sectors_per_side, sectors_per_side, 0);
    }
    return sector;
  }
};

/// Keeps a model's tables in a back end's memory, for one call.
class ModelStorage {
public:
  ModelStorage(Executor& executor, const tpc::Conditions& conditions, Input input)
      : tables_(conditions), input_(input), rows_(executor.condition(tables_.rows)),
        pad_rows_(executor.condition(tables_.pad_rows)), frames_(executor.condition(tables_.frames)),
        cylinders_(executor.condition(tables_.cylinders)), row_at_mark_(executor.condition(tables_.row_at_mark)),
        dead_parts_(executor.condition(tables_.dead_parts)) {
    if (input == Input::clusters && tables_.pad_rows.empty())
      throw InputError("clusters name pads, but the detector's rows state no n_pads and pad_width; give points");
  }

  [[nodiscard]] View<const std::array<float, 3>> pad_rows() const { return pad_rows_; }

  [[nodiscard]] const tpc::Detector& detector() const { return tables_.detector; }

  /// 0 if it is unknown, or there is no field to measure momenta.
  [[nodiscard]] float minimum_dedx() const {
    constexpr float of_clusters = 40, weakest_field = 0.05F; // ADC counts, tesla
    float value = detector().minimum_dedx;
    fall_back(value, input_ == Input::clusters ? of_clusters : 0);
    return abs(tables_.bz_tesla) < weakest_field ? 0 : value;
  }

  [[nodiscard]] Model model() const {
    constexpr float half_trusted_field = 0.01F; // Tesla. There a track of 0.6 GeV/c sags by its scattering.
    const tpc::Detector& given = detector();
    const auto squared = [](float x) { return x * x; };
    const bool are_clusters = input_ == Input::clusters;
    return {
        .rows = rows_,
        .frames = frames_,
        .row_at_mark = row_at_mark_,
        .dead_parts = dead_parts_,
        .n_rows = static_cast<int>(tables_.rows.size()),
        .sectors_per_side = given.sectors_per_side,
        .is_round = given.row_shape == tpc::RowShape::round,
        .is_continuous = are_clusters,
        .has_dead_pads = !tables_.dead_parts.empty(),
        .marks_per_cm = tables_.marks_per_cm,
        .tan_half_sector = tables_.tan_half_sector,
        .least_pitch = tables_.least_pitch,
        .first_radius = tables_.rows.front()[0],
        .last_radius = tables_.rows.back()[0],
        .drift_length = given.drift_length_cm,
        .errors = {.constant_y = squared(are_clusters ? given.cluster_error_y : given.point_error_y),
                   .constant_z = squared(are_clusters ? given.cluster_error_z : given.point_error_z),
                   .diffusion_y = squared(given.diffusion_error_y),
                   .diffusion_z = squared(given.diffusion_error_z),
                   .angle_y = squared(given.angle_error_y),
                   .angle_z = squared(given.angle_error_z),
                   .are_stated = input_ == Input::points_with_errors},
        .medium = {.bending = curvature_per_q_pt(tables_.bz_tesla),
                   .field_trust = squared(tables_.bz_tesla) / (squared(tables_.bz_tesla) + squared(half_trusted_field)),
                   .radiation_length = given.gas_radiation_length_cm,
                   .least_loss = given.gas_energy_loss,
                   .cylinders = cylinders_,
                   .n_cylinders = static_cast<int>(tables_.cylinders.size())}};
  }

private:
  ModelTables tables_;
  Input input_;
  View<const std::array<float, 6>> rows_;
  View<const std::array<float, 3>> pad_rows_;
  View<const std::array<float, 2>> frames_;
  View<const Cylinder> cylinders_;
  View<const std::uint16_t> row_at_mark_;
  View<const int> dead_parts_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
