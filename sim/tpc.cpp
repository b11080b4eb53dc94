#include "sim/tpc.hpp"

#include "sim/column_of.hpp"
#include "sim/tpc_readout.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace driftlane::sim {
namespace {

/// From the nominal vertex, a straight track beyond this misses the pads.
constexpr double max_eta = 1.8;

struct Collision {
  Vector vertex;
  double time;
};

/// A row of `Particles`.
struct Record {
  Particle particle;
  int collision;
  int mother = Particles::no_mother;
  bool is_primary = false;
  std::optional<State> entry;
  double turns = 0;
};

std::vector<Collision> draw_collisions(const TpcSettings& settings, const tpc::Conditions& conditions, Random& random) {
  constexpr double beam_width = 0.005, beam_length = 6; // Standard deviations, cm.
  constexpr double margin = 10;                         // Time bins.
  const double earliest = std::min(margin, settings.time_bins / 2.0);
  const double latest = settings.time_bins - tpc::drift_length / conditions.drift_cm_per_bin - margin;
  std::vector<Collision> collisions(settings.collisions);
  for (Collision& collision : collisions) {
    collision = {{beam_width * random.normal(), beam_width * random.normal(), beam_length * random.normal()},
                 random.uniform(earliest, std::max(earliest, latest))};
  }
  std::ranges::stable_sort(collisions, {}, &Collision::time);
  return collisions;
}

/// An electron or positron that starts anywhere in the gas and spirals for several turns at the nominal field.
Particle draw_looper(Random& random) {
  const double radius = random.uniform(tpc_inner_radius, tpc_outer_radius);
  const double z = random.uniform(-tpc::drift_length, tpc::drift_length);
  const double pt = random.uniform(0.01, 0.08);
  const double tgl = random.uniform(-0.5, 0.5);
  return {random.sign() * pdg::electron,
          {from_cylindrical(radius, random.azimuth(), z), pt * from_cylindrical(1, random.azimuth(), tgl)}};
}

/// The x, y and z columns of `field(row)`.
template <class Rows, class Field> auto components(const Rows& rows, Field field) {
  const auto along = [&](double Vector::* axis) {
    return column_of<float>(rows, [&](const auto& row) { return std::invoke(field, row).*axis; });
  };
  return std::tuple{along(&Vector::x), along(&Vector::y), along(&Vector::z)};
}

Particles tabulate(const std::vector<Record>& records) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  static constexpr State nowhere{{nan, nan, nan}, {nan, nan, nan}};
  Particles p{.collision = column_of<std::int32_t>(records, &Record::collision),
              .pdg = column_of<std::int32_t>(records, [](const Record& r) { return r.particle.pdg; }),
              .charge = column_of<std::int8_t>(records, [](const Record& r) { return r.particle.charge(); }),
              .mother = column_of<std::int32_t>(records, &Record::mother),
              .is_primary = column_of<std::uint8_t>(records, &Record::is_primary),
              .turns = column_of<float>(records, &Record::turns)};
  std::tie(p.vx, p.vy, p.vz) = components(records, [](const Record& r) { return r.particle.state.position; });
  std::tie(p.px, p.py, p.pz) = components(records, [](const Record& r) { return r.particle.state.momentum; });
  std::tie(p.tpc_x, p.tpc_y, p.tpc_z) =
      components(records, [](const Record& r) { return r.entry.value_or(nowhere).position; });
  std::tie(p.tpc_px, p.tpc_py, p.tpc_pz) =
      components(records, [](const Record& r) { return r.entry.value_or(nowhere).momentum; });
  return p;
}

Collisions tabulate(const std::vector<Collision>& collisions) {
  Collisions table{.time = column_of<float>(collisions, &Collision::time)};
  std::tie(table.x, table.y, table.z) = components(collisions, &Collision::vertex);
  return table;
}

} // namespace

TpcFrame simulate_tpc(const TpcSettings& settings, const tpc::Conditions& conditions) {
  check_settings(settings);
  check_settings(conditions);
  Random random(settings.seed);
  const std::vector<Collision> collisions = draw_collisions(settings, conditions, random);

  std::vector<Record> records;
  for (int number = 0; number < settings.collisions; ++number) {
    const Vector vertex = collisions[number].vertex;
    for (const Particle& primary : collide(vertex, settings.multiplicity, max_eta, settings.strangeness, random)) {
      records.push_back({.particle = primary, .collision = number, .is_primary = true});
    }
    for (int i = random.poisson(settings.loopers); i > 0; --i) records.push_back({draw_looper(random), number});
  }

  // Daughters join the end of the list while it is worked through.
  Clouds clouds;
  const Solenoid field{conditions.bz_tesla, settings.field_drop};
  const Distortions distortions{settings.distortion};
  for (int row = 0; std::cmp_less(row, records.size()); ++row) {
    const int collision = records[row].collision;
    const Flight flight = fly(records[row].particle, field, settings.material, random);
    const Drift drift{row, collisions[collision].time + conditions.time_offset, conditions.drift_cm_per_bin};
    for (const auto& [from, to, ionisation] : flight.segments) {
      const int side = from.z + to.z < 0 ? -1 : 1;
      drift({distortions.measured(from, side), distortions.measured(to, side), ionisation}, clouds, random);
    }
    records[row].entry = flight.entry;
    records[row].turns = flight.turns;
    for (const Particle& daughter : flight.daughters) records.push_back({daughter, collision, row});
  }

  TpcFrame frame{.collisions = tabulate(collisions), .particles = tabulate(records), .conditions = conditions};
  frame.conditions.field_map = field.map();
  frame.conditions.distortion_map = distortions.map();
  read_out(std::move(clouds), settings, random, frame);
  return frame;
}

} // namespace driftlane::sim
