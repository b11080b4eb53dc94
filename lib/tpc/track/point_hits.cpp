#include "tpc/track/indexing.hpp"

namespace driftlane::DRIFTLANE_BACK_END::tracking {
namespace {

constexpr int no_row = -1;

/// The caller's points. Each optional column comes with whether it is there.
struct PointViews {
  View<const float> x, y, z, sigma_y, sigma_z;
  View<const std::uint16_t> row;
  View<const std::int8_t> side;
  bool has_row, has_side, has_errors;
};

/// Finds each point's sector and row.
struct PlacePoint {
  Model model;
  PointViews points;
  View<int> sector, row;

  void operator()(Lanes at) const {
    // In pad lengths from the row's middle, and in pitches for a stated row. Calibrations move points off their rows.
    constexpr float furthest = 0.55F, furthest_if_stated = 1;
    constexpr float most_drift_lengths = 2; // A collision out of time moves its points by up to one.
    const Vec2 position{at.load(points.x), at.load(points.y)};
    const Place place = model.locate(position, position, 0);
    const Int number = points.has_row ? at.load(points.row) : place.row_number;
    const Row own = model.row(min(number, model.n_rows - 1));
    Mask fits = number < model.n_rows && abs(at.load(points.z)) <= most_drift_lengths * model.drift_length &&
                abs(place.position.x - own.radius) <=
                    (points.has_row ? furthest_if_stated * own.pitch : furthest * own.pad_length);
    if (points.has_side) fits = fits && abs(at.load(points.side)) == 1;
    if (points.has_errors) {
      fits = fits && at.load(points.sigma_y) > 0.0F && at.load(points.sigma_z) > 0.0F &&
             is_finite(at.load(points.sigma_y) + at.load(points.sigma_z));
    }
    at.store(sector, place.sector);
    at.store(row, select(fits, number, no_row));
  }
};

struct PointReader {
  static constexpr float steps_per_cm = 2048;

  Model model;
  PointViews points;
  View<const int> volume, sector, row;

  [[nodiscard]] Mask is_usable(Lanes at) const { return at.load(row) != no_row; }
  [[nodiscard]] Line line(Lanes at) const { return {at.load(volume), at.load(sector), at.load(row)}; }
  [[nodiscard]] Float z(Lanes at) const { return at.load(points.z); }
  [[nodiscard]] Int along(Int point) const {
    return to_int(fma(gather(points.z, point), steps_per_cm, float{1 << (along_bits - 1)}));
  }
  [[nodiscard]] Int across(Int point) const {
    return to_int((angle_of({gather(points.x, point), gather(points.y, point)}) + pi) *
                  ((1 << (across_bits - 1)) / (2 * pi)));
  }
  /// Points hardly ever come in the index's order.
  [[nodiscard]] static Mask falls(Lanes /*at*/) { return true; }

  template <class Index> [[nodiscard]] PlacedHit hit(Index point) const {
    const Float z = read(points.z, point);
    const Across factors = points.has_errors
                               ? Across{square(read(points.sigma_y, point)), square(read(points.sigma_z, point))} *
                                     (1 / ErrorModel::stated_unit)
                               : Across{1.0F, 1.0F};
    const Mask is_on_c = points.has_side ? read(points.side, point) < 0 : z < 0.0F;
    const Vec2 position{read(points.x, point), read(points.y, point)};
    const Int its_sector = read(sector, point);
    return {{position, z, Hit::tag_of(is_on_c, its_sector, read(row, point), factors)},
            cross(model.frame(its_sector), position)};
  }
};

/// Counts the events from 0, in rising order.
void number_events(Executor& executor, View<const std::uint32_t> events, Hits& hits) {
  const int n = hits.n_input_rows;
  const RowsByNumber by_event = group_by_number(executor, events, n);
  hits.volume_of_point = executor.allocate<int>(n);
  executor.for_lanes(n, [n_events = by_event.size(), begin = by_event.begin.view(), order = by_event.rows.view(),
                         volumes = hits.volume_of_point.view()](Lanes at) {
    scatter(volumes, at.load(order), owner_of(begin, n_events, at.safe_index()), at.active());
  });
  hits.n_volumes = by_event.size();
  hits.event_of_volume = executor.allocate<int>(by_event.size());
  executor.for_lanes(by_event.size(), [events, begin = by_event.begin.view(), order = by_event.rows.view(),
                                       to = hits.event_of_volume.view()](Lanes at) {
    at.store(to, gather(events, gather(order, at.load(begin))));
  });
}

void refuse_if_most_are_skipped(Executor& executor, const Model& model, const tpc::Points& points, const Hits& hits) {
  // A few points may all be strays, as in the last part of a file.
  if (hits.skipped.size() <= hits.size() || hits.skipped.size() < tpc::DetectorRows::fewest) return;
  const int row = executor.read(hits.skipped.view());
  std::ostringstream text;
  text << hits.skipped.size() << " of " << points.size() << " points fit no row of the detector, which has "
       << model.n_rows << (model.is_round ? " round" : " flat") << " rows from " << model.first_radius << " to "
       << model.last_radius << " cm and a drift of " << model.drift_length << " cm. The first is row " << row
       << ", at x = " << points.x[row] << ", y = " << points.y[row] << ", z = " << points.z[row]
       << ". Are they in cm, and are the rows and sectors this TPC's?";
  throw InputError(text.str());
}

} // namespace

Hits make_hits(Executor& executor, const ModelStorage& storage, const tpc::Points& points) {
  constexpr int n_ticks = 512;
  const Model model = storage.model();
  const int n = static_cast<int>(points.size());
  const PointViews views{.x = executor.input(points.x),
                         .y = executor.input(points.y),
                         .z = executor.input(points.z),
                         .sigma_y = executor.input(points.sigma_y),
                         .sigma_z = executor.input(points.sigma_z),
                         .row = executor.input(points.row),
                         .side = executor.input(points.side),
                         .has_row = !points.row.empty(),
                         .has_side = !points.side.empty(),
                         .has_errors = !points.sigma_y.empty()};
  const auto sectors = executor.allocate<int>(n), rows = executor.allocate<int>(n);
  executor.for_lanes(n, PlacePoint{model, views, sectors.view(), rows.view()}, Work::medium);

  Hits hits{.index = {.n_rows = model.n_rows,
                      .lines_per_side = 0,
                      .n_ticks = n_ticks,
                      .slabs = {.ticks_per_cm = n_ticks / (2 * model.drift_length), .origin = -n_ticks / 2.0F}},
            .n_input_rows = n,
            .charges = {.of_points = executor.input(points.charge),
                        .kind = points.charge.empty() ? Charges::Kind::none : Charges::Kind::points}};
  number_events(executor, executor.input(points.event), hits);
  index_hits(executor, model, PointReader{model, views, hits.volume_of_point.view(), sectors.view(), rows.view()},
             (model.is_round ? 1 : model.sectors_per_side) * model.n_rows, hits);
  refuse_heaps(executor, hits);
  refuse_if_most_are_skipped(executor, model, points, hits);
  return hits;
}

} // namespace driftlane::DRIFTLANE_BACK_END::tracking
