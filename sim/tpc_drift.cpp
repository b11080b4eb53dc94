#include "sim/tpc_drift.hpp"

#include <algorithm>
#include <numbers>

namespace driftlane::sim {
namespace {

// Ne-CO2-N2 under a stack of GEMs.
constexpr double collisions_per_cm = 8.5;       // At minimum ionisation, counting those whose electrons are amplified.
constexpr double transverse_diffusion = 0.0209; // cm / sqrt(cm)
constexpr double longitudinal_diffusion = 0.0221;
constexpr double adc_per_electron = 5.0;
constexpr double pad_response = 0.1; // Standard deviation, cm.
constexpr double shaping = 0.42;     // Standard deviation, time bins.

/// A piece of track that spreads further than this over the pads or in z, in cm, is no longer one Gaussian.
constexpr double longest_cloud = 0.8;

/// The electrons freed along a piece of track, with their mean and variance in units of its length.
struct Electrons {
  int count = 0;
  double mean = 0;
  double variance = 0;
};

Electrons ionise(double mean_collisions, Random& random) {
  // A collision frees more than k electrons with probability tail / k: Rutherford's law, and Landau's tail.
  constexpr double tail = 0.17, most_electrons = 200;
  int count = 0;
  double sum = 0, sum_of_squares = 0;
  for (int i = random.poisson(mean_collisions); i > 0; --i) {
    const int freed = 1 + static_cast<int>(std::min(tail / random.uniform(), most_electrons));
    const double place = random.uniform();
    count += freed;
    sum += freed * place;
    sum_of_squares += freed * place * place;
  }
  if (count == 0) return {};
  return {count, sum / count, std::max(0.0, sum_of_squares / count - square(sum / count))};
}

/// Adds the cloud of a piece of track that lies over one row, in the frame of side A's `sector` and the one opposite.
void add_cloud(const Drift& drift, int sector, int row, const Segment& piece, Clouds& clouds, Random& random) {
  const Vector along = piece.to - piece.from;
  const Electrons electrons = ionise(collisions_per_cm * piece.ionisation * norm(along), random);
  const Vector centre = piece.from + electrons.mean * along;
  const double distance = tpc::drift_length - std::abs(centre.z);
  if (electrons.count == 0 || distance < 0) return;
  if (centre.z < 0) sector += tpc::sectors_per_side;

  // With exponential gains, this share of the diffusion's variance moves the centroid; the rest widens the cloud.
  const double moving = 2.0 / (electrons.count + 1);
  const double variance_y = square(transverse_diffusion) * distance;
  const double variance_z = square(longitudinal_diffusion) * distance;
  const double y = centre.y + std::sqrt(moving * variance_y) * random.normal();
  const double drifted = distance + std::sqrt(moving * variance_z) * random.normal();
  const double width_y2 = (1 - moving) * variance_y + electrons.variance * square(along.y);
  const double width_z2 = (1 - moving) * variance_z + electrons.variance * square(along.z);

  const tpc::PadRow& pads = tpc::pad_rows[row];
  clouds[sector].push_back(
      {.particle = drift.particle,
       .row = row,
       .pad = static_cast<float>(tpc::side_of(sector) * y / pads.pad_width + (pads.n_pads - 1) / 2.0),
       .time = static_cast<float>(drift.collision_time + drifted / drift.cm_per_bin),
       .sigma_pad = static_cast<float>(std::sqrt(width_y2 + square(pad_response)) / pads.pad_width),
       .sigma_time = static_cast<float>(std::sqrt(width_z2 / square(drift.cm_per_bin) + square(shaping))),
       .charge = static_cast<float>(adc_per_electron * electrons.count * random.gamma(electrons.count))});
}

int sector_at(Vector position) {
  const double turns = std::atan2(position.y, position.x) / (2 * std::numbers::pi);
  return static_cast<int>((turns + 1) * tpc::sectors_per_side) % tpc::sectors_per_side;
}

} // namespace

void Drift::operator()(const Segment& segment, Clouds& clouds, Random& random) const {
  // The half of a segment that may lie in the next sector is shorter than that sector's dead margin.
  const int sector = sector_at(segment.from + segment.to);
  const Vector axis = from_cylindrical(1, tpc::sector_azimuth(sector), 0);
  const auto in_sector = [&](Vector a) { return Vector{dot(axis, a), cross(axis, a).z, a.z}; };
  Vector inner = in_sector(segment.from), outer = in_sector(segment.to);
  if (inner.x > outer.x) std::swap(inner, outer);
  const Vector along = outer - inner;

  const auto lower_edge = [](const tpc::PadRow& row) { return row.x - row.pad_length / 2.0; };
  const auto upper_edge = [](const tpc::PadRow& row) { return row.x + row.pad_length / 2.0; };
  auto row = static_cast<int>(std::ranges::upper_bound(tpc::pad_rows, inner.x, {}, upper_edge) - tpc::pad_rows.begin());
  for (; row < tpc::n_rows && lower_edge(tpc::pad_rows[row]) < outer.x; ++row) {
    const double begin = std::max(0.0, (lower_edge(tpc::pad_rows[row]) - inner.x) / along.x);
    const double end = std::min(1.0, (upper_edge(tpc::pad_rows[row]) - inner.x) / along.x);
    const double extent = (end - begin) * std::max(std::abs(along.y), std::abs(along.z));
    const int n_pieces = 1 + static_cast<int>(extent / longest_cloud);
    const auto point = [&](int i) { return inner + (begin + (end - begin) * i / n_pieces) * along; };
    for (int i = 0; i < n_pieces; ++i) {
      add_cloud(*this, sector, row, {point(i), point(i + 1), segment.ionisation}, clouds, random);
    }
  }
}

} // namespace driftlane::sim
