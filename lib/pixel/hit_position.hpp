#pragma once

// A hit along one local axis. Every expression keeps CMS's order of operations, and none is fused.

#include "core/math.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// A cluster along one axis: its first and last line of pixels, and the charge in each of those.
struct Extent {
  Int first, last, first_charge, last_charge;
};

/// A module along one axis.
struct SensorAxis {
  Float pitch, shift, charge_width, origin;
  Int n_pixels;
};

struct Coordinate {
  Float position;
  Float half_width; ///< Of the module.
  Int size;
  Int n_spanned;
  Mask is_at_edge, is_one_big;
};

class PixelAxis {
public:
  PixelAxis(int chip_size, bool outer_are_big, int largest_size, bool is_cmssw)
      : per_chip_(chip_size > 0 ? 1 / static_cast<float>(chip_size) : 0), chip_size_(chip_size),
        outer_are_big_(outer_are_big), largest_size_(largest_size), is_cmssw_(is_cmssw) {}

  /// `per_depth` is -1 over the local z of the detector's centre. If it is NaN, the hit lies at the centroid.
  [[nodiscard]] Coordinate measure(const Extent& extent, const SensorAxis& sensor, Float thickness,
                                   Float per_depth) const {
    const Int n = sensor.n_pixels;
    const Float pitch = sensor.pitch;
    const auto [first_low, first_width] = line(extent.first, n);
    const auto [last_low, last_width] = line(extent.last, n);
    const Int n_spanned = extent.last - extent.first + 1, charge = extent.last_charge + extent.first_charge;
    const Mask is_at_edge = extent.first == 0 || extent.last == n - 1;
    const Float asymmetry =
        to_float(extent.last_charge - extent.first_charge) / to_float(select(charge == 0, 1, charge));

    // The two differ only in rounding.
    const Float middle = to_float(first_low + first_width + last_low);
    const Float half = to_float(n) * 0.5F, extra = to_float(chip_of(n) - (outer_are_big_ || chip_size_ == 0 ? 0 : 1));
    const Float centre = is_cmssw_ ? (sensor.shift + (pitch * 0.5F) * middle) - (half * pitch + extra * pitch)
                                   : sensor.shift + pitch * (middle * 0.5F - (half + extra));
    // The track is taken to come straight from the detector's centre.
    const Float projected = abs(thickness * ((centre - sensor.origin) * per_depth) - sensor.charge_width);
    const Float edge_widths = (pitch * 0.5F) * to_float(first_width + last_width);
    const Float width =
        select(n_spanned == 1, 0.0F, select(n_spanned == 2 && projected <= pitch, projected, edge_widths));

    const Int size = min(((last_low + last_width - first_low) << 3) - to_int(8.0F * abs(asymmetry)), largest_size_);
    return {centre + (0.5F * asymmetry) * width,
            (half + extra) * pitch,
            select(is_at_edge, -size, size),
            n_spanned,
            is_at_edge,
            n_spanned == 1 && first_width == 2};
  }

private:
  [[nodiscard]] Int chip_of(Int number) const { return truncate((to_float(number) + 0.5F) * per_chip_); }

  /// A line's lower edge and its width, in pitches.
  [[nodiscard]] std::array<Int, 2> line(Int number, Int n_pixels) const {
    if (chip_size_ == 0) return {number, 1};
    const Int chip = chip_of(number), within = number - chip * chip_size_;
    const Mask is_plain = Mask(!outer_are_big_) && (number == 0 || number == n_pixels - 1);
    return {number + (chip << 1) + min(within, 1) - (outer_are_big_ ? 0 : min(number, 1)),
            select((within == 0 || within == chip_size_ - 1) && !is_plain, 2, Int(1))};
  }

  float per_chip_;
  int chip_size_;
  bool outer_are_big_;
  int largest_size_;
  bool is_cmssw_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
