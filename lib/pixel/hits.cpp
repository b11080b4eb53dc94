// Every expression keeps the standalone's order of operations, and none is fused: its bits depend on that.

#include "pixel/hits.hpp"

namespace driftlane::DRIFTLANE_BACK_END {
namespace {

using namespace pixel;

/// One local axis of a module. Each chip's pixels at its inner edges are big: twice the pitch.
struct RowAxis {
  static constexpr int index = 0;
  static constexpr int n_pixels = module_rows;
  static constexpr float half_width = 81; ///< In pitches.
  static constexpr float edge_sigma = 0.0050F;

  /// A pixel's lower edge, in pitches.
  static Int edge(Int row) { return row + ones_where(row >= chip_rows) + ones_where(row > chip_rows); }
};

struct ColumnAxis {
  static constexpr int index = 1;
  static constexpr int n_pixels = module_columns;
  static constexpr float half_width = 216;
  static constexpr float edge_sigma = 0.0085F;

  static Int edge(Int column) {
    const Int chip = quotient<chip_columns>(column);
    return column + chip * 2 + ones_where(column > chip * chip_columns);
  }
};

struct ModuleFrame {
  Float thickness;
  std::array<Float, 2> shift, charge_width;
  std::array<Float, 3> origin;
};

struct Coordinate {
  Float position, variance;
  Int size;
};

template <class Axis>
Coordinate measure(const Extent<Int>& extent, float pitch, const ModuleFrame& module,
                   const std::array<Float, 3>& sigmas) {
  const Int first_low = Axis::edge(extent.first), first_high = Axis::edge(extent.first + 1);
  const Int last_low = Axis::edge(extent.last), last_high = Axis::edge(extent.last + 1);
  const Int n_spanned = extent.last - extent.first + 1;
  const Mask is_at_edge = extent.first == 0 || extent.last == Axis::n_pixels - 1;
  const Int charge = extent.last_charge + extent.first_charge;
  const Float edge_charge = to_float(select(charge == 0, 1, charge));
  const Float excess = to_float(extent.last_charge - extent.first_charge);

  const Float centre = module.shift[Axis::index] + pitch * (to_float(first_high + last_low) * 0.5F - Axis::half_width);
  // The track is taken to come straight from the detector's centre.
  const Float slope = (centre - module.origin[Axis::index]) * (-1.0F / module.origin[2]);
  const Float projected = abs(module.thickness * slope - module.charge_width[Axis::index]);
  const Float edge_widths = (pitch * 0.5F) * to_float(first_high - first_low + last_high - last_low);
  const Float width =
      select(n_spanned == 1, 0.0F, select(n_spanned == 2 && projected <= pitch, projected, edge_widths));

  const Float sigma_inside =
      select(n_spanned > 1, sigmas[0], select(first_high - first_low == 1, sigmas[1], sigmas[2]));
  constexpr int largest_size = 1023;
  const Int size = min((last_high - first_low) * 8 - to_int(8.0F * abs(excess) / edge_charge), largest_size);
  return {centre + (0.5F * (excess / edge_charge)) * width, square(select(is_at_edge, Axis::edge_sigma, sigma_inside)),
          select(is_at_edge, -size, size)};
}

/// CMS's integer azimuth. Its own polynomial must be followed to get the same integers.
Int iphi_of(Float x, Float y) {
  const Float ratio = (abs(x) - abs(y)) / (abs(x) + abs(y));
  const Float t = select(x < 0.0F, -ratio, ratio);
  const Float s = t * t;
  const Float series =
      t * (-10422.177734375F + s * (3349.97412109375F + s * (-1525.589599609375F + s * 406.64190673828125F)));
  const Int angle = select(x >= 0.0F, 8192, 24576) + to_int(series);
  return select(y < 0.0F, -angle, angle);
}

Float radius_of(Float x, Float y) { return sqrt(x * x + y * y); }

struct BuildHit {
  View<const int> roots, charges;
  View<const Record<Extents<Int>>> extents;
  DigiViews digis;

  View<const std::uint8_t> is_barrel;
  View<const Vector2> shift, charge_width;
  View<const Vector3> origin, sigma_x, sigma_y, centre, u, v;
  float barrel_thickness, endcap_thickness, pitch_x, pitch_y;
  BeamSpot beam_spot;

  struct {
    View<std::uint32_t> event;
    View<std::uint16_t> module;
    View<std::int32_t> charge;
    View<std::int16_t> size_x, size_y, iphi;
    View<float> x_local, y_local, xerr_local, yerr_local, x, y, z, r;
  } to;

  void operator()(Lanes at) const {
    const Int module = select(at.active(), gather(digis.module, at.load(roots)), 0);
    const auto extent = gather_record<Extents<Int>>(extents, at.safe_index());
    const ModuleFrame frame{select(gather(is_barrel, module) != 0, barrel_thickness, endcap_thickness),
                            gather(shift, module), gather(charge_width, module), gather(origin, module)};
    const Coordinate local_x = measure<RowAxis>(extent[0], pitch_x, frame, gather(sigma_x, module));
    const Coordinate local_y = measure<ColumnAxis>(extent[1], pitch_y, frame, gather(sigma_y, module));

    const auto along_x = gather(u, module), along_y = gather(v, module), middle = gather(centre, module);
    const auto global = [&](int i) {
      return along_x[i] * local_x.position + along_y[i] * local_y.position + middle[i];
    };
    const Float x = global(0) - beam_spot.x, y = global(1) - beam_spot.y;

    at.store(to.event, gather(digis.event, at.load(roots)));
    at.store(to.module, module);
    at.store(to.charge, at.load(charges));
    at.store(to.size_x, local_x.size);
    at.store(to.size_y, local_y.size);
    at.store(to.x_local, local_x.position);
    at.store(to.y_local, local_y.position);
    at.store(to.xerr_local, local_x.variance);
    at.store(to.yerr_local, local_y.variance);
    at.store(to.x, x);
    at.store(to.y, y);
    at.store(to.z, global(2) - beam_spot.z);
    at.store(to.r, radius_of(x, y));
    at.store(to.iphi, iphi_of(x, y));
  }
};

} // namespace

void build_hits(Executor& executor, const PixelClusters& clusters, const DigiViews& digis, const Conditions& conditions,
                Hits& hits) {
  const int n = clusters.root.size();
  const Modules& modules = conditions.modules;
  const auto in = [&](const auto& column) { return executor.input(column); };
  const auto out = [&](auto& column) { return executor.output(column, n); };
  executor.for_lanes(n,
                     BuildHit{clusters.root.view(),
                              clusters.charge.view(),
                              clusters.extents.view(),
                              digis,
                              in(modules.is_barrel),
                              in(modules.shift),
                              in(modules.charge_width),
                              in(modules.origin),
                              in(modules.sigma_x),
                              in(modules.sigma_y),
                              in(modules.centre),
                              in(modules.u),
                              in(modules.v),
                              conditions.barrel_thickness,
                              conditions.endcap_thickness,
                              conditions.pitch_x,
                              conditions.pitch_y,
                              conditions.beam_spot,
                              {out(hits.event), out(hits.module), out(hits.charge), out(hits.size_x), out(hits.size_y),
                               out(hits.iphi), out(hits.x_local), out(hits.y_local), out(hits.xerr_local),
                               out(hits.yerr_local), out(hits.x), out(hits.y), out(hits.z), out(hits.r)}},
                     Work::medium);
}

void shift_average_geometry(Executor& executor, const Conditions& conditions, Ladders& ladders, Endcaps& endcaps) {
  const auto shift = [&](const Column<float>& column, float by, Column<float>& shifted) {
    const int n = static_cast<int>(column.size());
    const auto to = executor.output(shifted, n);
    executor.for_lanes(n, [=, from = executor.input(column)](Lanes at) { at.store(to, at.load(from) - by); });
    return to;
  };
  const BeamSpot& beam = conditions.beam_spot;
  const auto x = shift(conditions.ladders.x, beam.x, ladders.x);
  const auto y = shift(conditions.ladders.y, beam.y, ladders.y);
  shift(conditions.ladders.z, beam.z, ladders.z);
  shift(conditions.ladders.min_z, beam.z, ladders.min_z);
  shift(conditions.ladders.max_z, beam.z, ladders.max_z);
  shift(conditions.endcaps.z, beam.z, endcaps.z);
  const int n = static_cast<int>(ladders.size());
  executor.for_lanes(
      n, [x, y, r = executor.output(ladders.r, n)](Lanes at) { at.store(r, radius_of(at.load(x), at.load(y))); });
}

} // namespace driftlane::DRIFTLANE_BACK_END
