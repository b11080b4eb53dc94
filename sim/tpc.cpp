#include "sim/tpc.hpp"

#include "sim/tpc_events.hpp"
#include "sim/tpc_readout.hpp"

#include <algorithm>

namespace driftlane::sim {
namespace {

/// Takes away some of the crossings of a row, and gives others a fainter copy nearby, as a delta electron would.
void lose_and_add_clusters(std::vector<Cloud>& clouds, const TpcSettings& settings, Random& random) {
  constexpr double nearest = 3, furthest = 6; // Pads or time bins.
  constexpr float faint = 0.6F;
  std::vector<Cloud> kept;
  for (auto first = clouds.begin(); first != clouds.end();) {
    const auto end = std::find_if(first, clouds.end(),
                                  [&](const Cloud& c) { return c.particle != first->particle || c.row != first->row; });
    if (!random.chance(settings.lost_clusters)) kept.insert(kept.end(), first, end);
    if (random.chance(settings.stray_clusters)) {
      const double distance = random.uniform(nearest, furthest);
      const Vector shift = from_cylindrical(distance, random.azimuth(), 0);
      std::transform(first, end, std::back_inserter(kept), [&](Cloud cloud) {
        cloud.pad += static_cast<float>(shift.x);
        cloud.time += static_cast<float>(shift.y);
        cloud.charge *= faint;
        return cloud;
      });
    }
    first = end;
  }
  clouds = std::move(kept);
}

void add_noisy_pad(Clouds& clouds, int time_bins, Random& random) {
  constexpr double mean_wait = 20, mean_charge = 40; // Time bins, ADC counts.
  auto& in_sector = clouds[static_cast<std::size_t>(random.uniform(0, tpc::n_sectors))];
  const auto row = static_cast<int>(random.uniform(0, tpc::n_rows));
  const auto pad = static_cast<float>(std::floor(random.uniform(0, tpc::pad_rows[row].n_pads)));
  for (double time = 0; (time += mean_wait * random.exponential()) < time_bins;) {
    in_sector.push_back({.particle = Cloud::no_particle,
                         .row = row,
                         .pad = pad,
                         .time = static_cast<float>(time),
                         .sigma_pad = 0.35F,
                         .sigma_time = 0.6F,
                         .charge = static_cast<float>(mean_charge * random.exponential())});
  }
}

} // namespace

TpcFrame simulate_tpc(const TpcSettings& settings, const tpc::Conditions& given) {
  check_settings(settings);
  const tpc::Conditions conditions = with_field(given);
  if (conditions.detector && (conditions.detector->rows.n_pads.size() != tpc::n_rows ||
                              conditions.detector->sectors_per_side != tpc::sectors_per_side))
    throw SettingError("digits are simulated for ALICE's Run 3 only; simulate points for another detector");
  Random random(settings.seed);
  Clouds clouds;
  const Distortions distortions{settings.distortion};
  Events events = simulate_events(
      settings, conditions, {}, random,
      [&](const std::vector<Segment>& segments, int particle, int /*collision*/, double time) {
        const Drift drift{particle, time + conditions.time_offset, conditions.drift_cm_per_bin};
        for (const auto& [from, to, ionisation] : segments) {
          const int side = from.z + to.z < 0 ? -1 : 1;
          drift({distortions.measured(from, side), distortions.measured(to, side), ionisation}, clouds, random);
        }
      });
  if (settings.lost_clusters > 0 || settings.stray_clusters > 0) {
    for (auto& in_sector : clouds) lose_and_add_clusters(in_sector, settings, random);
  }
  for (int i = 0; i < settings.noisy_pads; ++i) add_noisy_pad(clouds, settings.time_bins, random);

  TpcFrame frame{.collisions = std::move(events.collisions),
                 .particles = std::move(events.particles),
                 .conditions = true_conditions(settings, conditions, random)};
  frame.conditions.distortion_map = distortions.map();
  read_out(std::move(clouds), settings, random, frame);
  return frame;
}

} // namespace driftlane::sim
