// Points of any TPC, with no pads and no digits.

#include "sim/column_of.hpp"
#include "sim/tpc_events.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <set>

namespace driftlane::sim {
namespace {

struct Point {
  int event, particle, row;
  Vector place;
  double charge;
};

class PadPlane {
public:
  PadPlane(const tpc::Detector& detector, const TpcSettings& settings, const tpc::DeadPads& dead, Random& random)
      : detector_(detector), settings_(settings), random_(random),
        sector_angle_(2 * std::numbers::pi / detector.sectors_per_side) {
    for (std::size_t i = 0; i < dead.size(); ++i) dead_rows_.emplace(dead.sector[i], dead.row[i]);
  }

  /// A point for each row whose middle the segment crosses.
  void measure(const Segment& segment, int event, int particle) {
    const Column<float>& radii = detector_.rows.radius;
    const double from = radius_of(segment.from), to = radius_of(segment.to);
    for (const float* row = std::ranges::upper_bound(radii, std::min(from, to));
         row != radii.end() && *row <= std::max(from, to); ++row) {
      const Vector way = segment.to - segment.from;
      const Point crossing{event, particle, static_cast<int>(row - radii.begin()),
                           segment.from + (*row - from) / (to - from) * way, 0};
      // In units of the pad's length, and capped as a track along the row splits into several clusters.
      const double path = std::min(norm(way) / std::abs(to - from), 3.0), rise = path * way.z / norm(way);
      const double along_row = std::sqrt(std::max(square(path) - square(rise) - 1, 0.0));
      if (!random_.chance(settings_.lost_clusters))
        add(crossing, std::hypot(error_y, with_angle * along_row), std::hypot(error_z, with_angle * rise),
            segment.ionisation * path);
      if (random_.chance(settings_.stray_clusters)) add(crossing, stray_distance, stray_distance, 1);
    }
  }

  void add_noisy_pad(int n_events) {
    constexpr double mean_wait = 10; // cm
    const auto row = static_cast<int>(random_.uniform(0, static_cast<double>(detector_.rows.size())));
    const Vector towards = from_cylindrical(1, random_.azimuth(), 0);
    Vector place = detector_.rows.radius[row] / radius_of(towards) * towards;
    const int side = random_.sign();
    for (int event = 0; event < n_events; ++event) {
      for (double depth = 0; (depth += mean_wait * random_.exponential()) < detector_.drift_length_cm;) {
        place.z = side * depth;
        add({event, -1, row, place, 0}, 0, 0, 1);
      }
    }
  }

  std::vector<Point> take_points() {
    std::ranges::stable_sort(points_, {}, &Point::event);
    return std::move(points_);
  }

private:
  // In cm, about as in ALICE's recorded points.
  static constexpr double error_y = 0.1, error_z = 0.14, with_angle = 0.15, stray_distance = 1.5;

  [[nodiscard]] int sector_of(const Vector& place) const {
    const double turns = (std::atan2(place.y, place.x) - detector_.first_sector_phi) / (2 * std::numbers::pi);
    return static_cast<int>((turns - std::floor(turns)) * detector_.sectors_per_side) % detector_.sectors_per_side;
  }

  [[nodiscard]] Vector normal_at(const Vector& place) const {
    const bool is_round = detector_.row_shape == tpc::RowShape::round;
    return from_cylindrical(1,
                            is_round ? std::atan2(place.y, place.x)
                                     : detector_.first_sector_phi + (sector_of(place) + 0.5) * sector_angle_,
                            0);
  }

  [[nodiscard]] double radius_of(const Vector& place) const {
    const Vector normal = normal_at(place);
    return place.x * normal.x + place.y * normal.y;
  }

  void add(Point point, double sigma_y, double sigma_z, double mean_charge) {
    constexpr double charge_shape = 6;
    const Vector along_row = cross({0, 0, 1}, normal_at(point.place));
    point.place = point.place + sigma_y * random_.normal() * along_row;
    point.place.z += sigma_z * random_.normal();
    point.charge = mean_charge * random_.gamma(charge_shape);

    const double radius = detector_.rows.radius[point.row],
                 half_width = radius * std::tan(sector_angle_ / 2) - detector_.blind_edge_cm;
    const bool is_on_pads =
        detector_.row_shape == tpc::RowShape::round || transverse(point.place) < std::hypot(radius, half_width);
    const int sector = sector_of(point.place) + (point.place.z < 0 ? detector_.sectors_per_side : 0);
    if (is_on_pads && std::abs(radius_of(point.place) - radius) < 0.05 && !dead_rows_.contains({sector, point.row}))
      points_.push_back(point);
  }

  tpc::Detector detector_;
  TpcSettings settings_;
  Random& random_;
  double sector_angle_;
  std::set<std::pair<int, int>> dead_rows_;
  std::vector<Point> points_;
};

} // namespace

PointEvents simulate_points(const TpcSettings& settings, const tpc::Conditions& given) {
  check_settings(settings);
  const tpc::Conditions conditions = with_material(with_field(given), settings.material);
  if (!given.detector || !conditions.detector)
    throw InputError("points need their detector, and the conditions state none");
  const tpc::Detector& detector = *conditions.detector;
  check_detector(detector);
  Random random(settings.seed);
  PointEvents result{.conditions = true_conditions(settings, conditions, random)};
  PadPlane pads(detector, settings, result.conditions.dead_pads, random);
  const Column<float>& radii = detector.rows.radius;
  Vessel vessel(detector);
  vessel.inner_radius = radii[0] - 0.5;
  vessel.outer_radius = radii[radii.size() - 1] + 0.5;
  Events events =
      simulate_events(settings, conditions, vessel, random,
                      [&](const std::vector<Segment>& segments, int particle, int collision, double /*time*/) {
                        for (const Segment& segment : segments) pads.measure(segment, collision, particle);
                      });
  for (int i = 0; i < settings.noisy_pads; ++i) pads.add_noisy_pad(settings.collisions);

  const std::vector<Point> points = pads.take_points();
  result.points = {.event = column_of<std::uint32_t>(points, &Point::event),
                   .x = column_of<float>(points, [](const Point& p) { return p.place.x; }),
                   .y = column_of<float>(points, [](const Point& p) { return p.place.y; }),
                   .z = column_of<float>(points, [](const Point& p) { return p.place.z; }),
                   .row = column_of<std::uint16_t>(points, &Point::row),
                   .charge = column_of<float>(points, &Point::charge)};
  result.point_particle = column_of<std::int32_t>(points, &Point::particle);
  result.particles = std::move(events.particles);
  result.collisions = std::move(events.collisions);
  std::vector<std::uint32_t> numbers(result.collisions.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  result.collisions.event = std::move(numbers);
  result.collisions.time = std::vector<float>(result.collisions.size());
  return result;
}

} // namespace driftlane::sim
