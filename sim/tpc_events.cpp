#include "sim/tpc_events.hpp"

#include "sim/column_of.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace driftlane::sim {
namespace {

/// From the nominal vertex, a straight track beyond this misses the pads.
constexpr double max_eta = 1.8;
constexpr double beam_width = 0.005, beam_length = 6; // Standard deviations, cm.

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

std::vector<Collision> draw_collisions(const TpcSettings& settings, const tpc::Conditions& conditions, int frame,
                                       Random& random) {
  constexpr double margin = 10; // Time bins.
  const double length = settings.time_bins, earliest = frame > 0 ? 0 : std::min(margin, length / 2);
  const double latest =
      std::min(length, (settings.frames - frame) * length - tpc::drift_length / conditions.drift_cm_per_bin - margin);
  const double milliseconds = std::max(latest - earliest, 0.0) * tpc::microseconds_per_bin / 1000;
  std::vector<Collision> collisions(settings.rate_khz > 0 ? random.poisson(settings.rate_khz * milliseconds)
                                                          : settings.collisions);
  for (Collision& collision : collisions) {
    collision = {{settings.beam_x + beam_width * random.normal(), settings.beam_y + beam_width * random.normal(),
                  beam_length * random.normal()},
                 random.uniform(earliest, std::max(earliest, latest))};
  }
  std::ranges::stable_sort(collisions, {}, &Collision::time);
  return collisions;
}

/// In Pb-Pb, ALICE's dN/deta falls about as the cube of 1 - centrality: Phys. Rev. Lett. 116 (2016) 222302.
double draw_multiplicity(const TpcSettings& settings, Random& random) {
  return settings.multiplicity * (settings.minimum_bias ? 4 * std::pow(random.uniform(), 3) : 1);
}

/// An electron or positron that starts anywhere in the gas, with a pT between these in GeV/c.
Particle draw_electron(const Vessel& vessel, double least_pt, double most_pt, double steepest, Random& random) {
  const double radius = random.uniform(vessel.inner_radius, vessel.outer_radius);
  const double z = random.uniform(-vessel.half_length, vessel.half_length);
  const double pt = random.uniform(least_pt, most_pt);
  const double tgl = random.uniform(-steepest, steepest);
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

Events simulate_events(const TpcSettings& settings, const tpc::Conditions& conditions, const Vessel& vessel,
                       Random& random, const FlightVisitor& visit, int frame) {
  const std::vector<Collision> collisions = draw_collisions(settings, conditions, frame, random);
  std::vector<Record> records;
  for (int number = 0; std::cmp_less(number, collisions.size()); ++number) {
    const Vector vertex = collisions[number].vertex;
    const double multiplicity = draw_multiplicity(settings, random);
    for (const Particle& primary : collide(vertex, multiplicity, max_eta, settings.strangeness, random)) {
      records.push_back({.particle = primary, .collision = number, .is_primary = true});
    }
    // At 0.5 T a looper spirals for several turns, and a streak stays within a few cm.
    for (int i = random.poisson(settings.loopers); i > 0; --i)
      records.push_back({draw_electron(vessel, 0.01, 0.08, 0.5, random), number});
    for (int i = settings.streaks > 0 ? random.poisson(settings.streaks) : 0; i > 0; --i)
      records.push_back({draw_electron(vessel, 0.001, 0.005, 1.5, random), number});
  }

  // Daughters join the end of the list while it is worked through.
  const tpc::Solenoid field{conditions.bz_tesla, settings.field_drop};
  for (int row = 0; std::cmp_less(row, records.size()); ++row) {
    const int collision = records[row].collision;
    const Flight flight = fly(records[row].particle, vessel, field, random);
    visit(flight.segments, row, collision, collisions[collision].time);
    records[row].entry = flight.entry;
    records[row].turns = flight.turns;
    for (const Particle& daughter : flight.daughters) records.push_back({daughter, collision, row});
  }
  return {tabulate(collisions), tabulate(records)};
}

tpc::Conditions with_field(tpc::Conditions conditions) {
  constexpr float alice_field = 0.5F;
  if (!is_stated(conditions.bz_tesla))
    conditions.bz_tesla = conditions.field_map.size() > 0 ? conditions.field_map.at_centre() : alice_field;
  // Stages take a field beyond ALICE's for a mistake, unless the detector is stated.
  if (std::abs(conditions.bz_tesla) > tpc::strongest_in_alice && !conditions.detector) conditions.detector.emplace();
  check_conditions(conditions);
  return conditions;
}

tpc::Conditions with_material(tpc::Conditions conditions, float factor) {
  if (factor == 1) return conditions;
  constexpr float thinnest_gas = 1e18F; // cm
  tpc::Detector& detector = conditions.detector ? *conditions.detector : conditions.detector.emplace();
  const tpc::DetectorMaterial usual = material_of(detector);
  const auto scaled = [&](const Column<float>& values) {
    return column_of<float>(values, [&](float value) { return factor * value; });
  };
  detector.material = {usual.radius, scaled(usual.thickness), scaled(usual.energy_loss)};
  detector.gas_radiation_length_cm /= std::max(factor, detector.gas_radiation_length_cm / thinnest_gas * 1.001F);
  detector.gas_energy_loss *= factor;
  return conditions;
}

tpc::Conditions true_conditions(const TpcSettings& settings, tpc::Conditions conditions, Random& random) {
  conditions.field_map = tpc::Solenoid{conditions.bz_tesla, settings.field_drop}.map();
  if (settings.beam_x != 0 || settings.beam_y != 0) {
    conditions.beam_x_cm = settings.beam_x;
    conditions.beam_y_cm = settings.beam_y;
    conditions.beam_width_cm = static_cast<float>(beam_width);
  }

  const tpc::Detector detector = conditions.detector.value_or(tpc::Detector{});
  const int n_rows = static_cast<int>(detector.rows.size());
  std::vector<std::uint8_t> sectors;
  std::vector<std::uint16_t> rows;
  for (int i = 0; i < settings.dead_regions; ++i) {
    const auto sector = static_cast<std::uint8_t>(random.uniform(0, 2 * detector.sectors_per_side));
    const auto region = static_cast<int>(random.uniform(0, tpc::n_regions));
    for (int row = region * n_rows / tpc::n_regions; row < (region + 1) * n_rows / tpc::n_regions; ++row) {
      sectors.push_back(sector);
      rows.push_back(static_cast<std::uint16_t>(row));
    }
  }
  conditions.dead_pads = {std::move(sectors), std::move(rows)};
  return conditions;
}

} // namespace driftlane::sim
