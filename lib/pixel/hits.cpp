// Every expression keeps CMS's order of operations, and none is fused: its bits depend on that.

#include "pixel/hits.hpp"

#include "pixel/hit_errors.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {
namespace {

using namespace pixel;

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

/// A module, as the hits need it.
struct Sensor {
  std::array<SensorAxis, 2> axes;
  Float thickness, per_depth; ///< The latter is -1 over the local z of the detector's centre.
  Int is_barrel;
  std::array<Float, 3> centre, u, v;
  std::array<SensorErrors, 2> errors;
};

Buffer<Record<Sensor>> describe_sensors(Executor& executor, const Conditions& conditions, const HitErrors& errors) {
  const Modules& modules = conditions.modules;
  const auto in = [&](const auto& column) { return executor.condition(column); };
  auto sensors = executor.allocate<Record<Sensor>>(static_cast<int>(modules.size()));
  // CMS's method takes a cloud to be as wide as the slope and the Lorentz drift make it. It leaves out the diffusion,
  // which is all that a detector with no such drift has.
  const bool has_widths = !modules.raw_id.empty() || std::ranges::any_of(modules.charge_width, [](const auto& width) {
    return width != pixel::Vector2{};
  });
  executor.for_lanes(
      sensors.size(), [errors, to = sensors.view(), is_barrel = in(modules.is_barrel), shifts = in(modules.shift),
                       widths = in(modules.charge_width), origins = in(modules.origin), centre = in(modules.centre),
                       u = in(modules.u), v = in(modules.v), pitches = in(modules.pitch),
                       has_pitches = !modules.pitch.empty(), usual_x = conditions.pitch_x, usual_y = conditions.pitch_y,
                       has_widths, n_rows = OptionalInput(executor, modules.n_rows, conditions.topology.n_rows),
                       n_cols = OptionalInput(executor, modules.n_cols, conditions.topology.n_cols),
                       barrel = conditions.barrel_thickness, endcap = conditions.endcap_thickness](Lanes at) {
        const Int module = at.safe_index();
        const auto shift = gather(shifts, module), width = gather(widths, module);
        const auto origin = gather(origins, module);
        const auto pitch = has_pitches ? gather(pitches, module) : std::array{Float(usual_x), Float(usual_y)};
        scatter_record(to, at.index(),
                       Sensor{{SensorAxis{pitch[0], shift[0], width[0], origin[0], n_rows.load(at)},
                               SensorAxis{pitch[1], shift[1], width[1], origin[1], n_cols.load(at)}},
                              select(at.load(is_barrel) != 0, Float(barrel), endcap),
                              has_widths ? -1.0F / origin[2] : Float(unstated),
                              at.load(is_barrel),
                              gather(centre, module),
                              gather(u, module),
                              gather(v, module),
                              errors.of_module(at)},
                       at.active());
      });
  return sensors;
}

struct BuildHit {
  View<const int> order;
  View<const Record<PixelCluster>> clusters;
  Places all;
  View<const Record<Sensor>> sensors;
  PixelAxis rows, columns;
  HitErrors errors;
  BeamSpot beam_spot;
  bool is_cmssw;

  struct {
    View<std::uint32_t> event;
    View<std::uint16_t> module;
    View<std::int32_t> charge;
    View<std::int16_t> size_x, size_y, iphi;
    View<float> x_local, y_local, xerr_local, yerr_local, x, y, z, r;
    View<std::uint8_t> status;
    View<int> place;
  } to;

  void operator()(Lanes at) const {
    const auto [lines, edges, charge, place] = gather_record<PixelCluster>(clusters, at.load(order));
    const Int module = all.module(place);
    const auto sensor = gather_record<Sensor>(sensors, module);
    const Coordinate local_x =
        rows.measure({-lines[0], lines[1], edges[0], edges[1]}, sensor.axes[0], sensor.thickness, sensor.per_depth);
    const Coordinate local_y =
        columns.measure({-lines[2], lines[3], edges[2], edges[3]}, sensor.axes[1], sensor.thickness, sensor.per_depth);
    const auto verdict = errors.of_hit(module, sensor.is_barrel != 0, sensor.errors, local_x, local_y, charge);

    const auto global = [&](int i) {
      return sensor.u[i] * local_x.position + sensor.v[i] * local_y.position + sensor.centre[i];
    };
    const Float x = global(0) - beam_spot.x, y = global(1) - beam_spot.y;

    at.store(to.place, place);
    at.store(to.event, all.event(place));
    at.store(to.module, module);
    at.store(to.charge, is_cmssw ? field(charge, 0, 24) : charge); // CMSSW keeps the status in the same word.
    at.store(to.size_x, local_x.size);
    at.store(to.size_y, local_y.size);
    at.store(to.x_local, local_x.position);
    at.store(to.y_local, local_y.position);
    at.store(to.xerr_local, verdict.variance_x);
    at.store(to.yerr_local, verdict.variance_y);
    at.store(to.x, x);
    at.store(to.y, y);
    at.store(to.z, global(2) - beam_spot.z);
    at.store(to.r, radius_of(x, y));
    at.store(to.iphi, iphi_of(x, y));
    if (is_cmssw) at.store(to.status, verdict.status);
  }
};

} // namespace

Buffer<int> make_hits(Executor& executor, const PixelClusters& clusters, const Places& places,
                      const Conditions& conditions, Rules rules, Hits& hits) {
  const int n = clusters.order.size();
  const Topology& topology = conditions.topology;
  const bool is_cmssw = rules == Rules::cmssw;
  const HitErrors errors(executor, conditions, rules);
  const auto sensors = describe_sensors(executor, conditions, errors);
  auto place = executor.allocate<int>(n);
  const auto out = [&](auto& column) { return executor.output(column, n); };
  executor.for_lanes(n,
                     BuildHit{clusters.order.view(),
                              clusters.records.view(),
                              places,
                              sensors.view(),
                              {topology.rows_per_chip, topology.outer_rows_are_big, topology.largest_size, is_cmssw},
                              {topology.cols_per_chip, topology.outer_cols_are_big, topology.largest_size, is_cmssw},
                              errors,
                              conditions.beam_spot,
                              is_cmssw,
                              {out(hits.event), out(hits.module), out(hits.charge), out(hits.size_x), out(hits.size_y),
                               out(hits.iphi), out(hits.x_local), out(hits.y_local), out(hits.xerr_local),
                               out(hits.yerr_local), out(hits.x), out(hits.y), out(hits.z), out(hits.r),
                               is_cmssw ? out(hits.status) : View<std::uint8_t>{}, place.view()}},
                     Work::medium);
  return place;
}

void shift_average_geometry(Executor& executor, const Conditions& conditions, Ladders& ladders, Endcaps& endcaps) {
  const auto shift = [&](const Column<float>& column, float by, Column<float>& shifted) {
    const int n = static_cast<int>(column.size());
    const auto to = executor.output(shifted, n);
    executor.for_lanes(n, [=, from = executor.condition(column)](Lanes at) { at.store(to, at.load(from) - by); });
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

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
