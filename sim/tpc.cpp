#include "sim/tpc.hpp"

#include "sim/tpc_distortions.hpp"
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

struct Pad {
  int sector, row;
  float pad;
};

Pad draw_pad(Random& random) {
  const auto sector = static_cast<int>(random.uniform(0, tpc::n_sectors));
  const auto row = static_cast<int>(random.uniform(0, tpc::n_rows));
  return {sector, row, static_cast<float>(std::floor(random.uniform(0, tpc::pad_rows[row].n_pads)))};
}

void add_noise_of(const Pad& noisy, Clouds& clouds, int time_bins, Random& random) {
  constexpr double mean_wait = 20, mean_charge = 40; // Time bins, ADC counts.
  for (double time = 0; (time += mean_wait * random.exponential()) < time_bins;) {
    clouds[noisy.sector].push_back({.particle = Cloud::no_particle,
                                    .row = noisy.row,
                                    .pad = noisy.pad,
                                    .time = static_cast<float>(time),
                                    .sigma_pad = 0.35F,
                                    .sigma_time = 0.6F,
                                    .charge = static_cast<float>(mean_charge * random.exponential())});
  }
}

/// Adds the `late` clouds of the frame before, and replaces them by those that reach beyond this one.
void carry_over(std::vector<Cloud>& clouds, std::vector<Cloud>& late, float time_bins) {
  clouds.insert(clouds.end(), late.begin(), late.end());
  late.clear();
  for (Cloud cloud : clouds) {
    cloud.time -= time_bins;
    if (cloud.time + Cloud::reach * cloud.sigma_time > -1) late.push_back(cloud);
  }
}

} // namespace

struct TpcStream::State {
  TpcSettings settings;
  tpc::Conditions conditions;
  Random random;
  int n_frames = 0, n_particles = 0;
  std::vector<Pad> noisy_pads;
  Clouds late;

  Events ionise(Clouds& clouds) {
    const Distortions distortions{settings.distortion};
    const auto drift_all = [&](const std::vector<Segment>& segments, int particle, int /*collision*/, double time) {
      const Drift drift{n_particles + particle, time + conditions.time_offset, conditions.drift_cm_per_bin};
      for (const auto& [from, to, ionisation] : segments) {
        const int side = from.z + to.z < 0 ? -1 : 1;
        drift({distortions.measured(from, side), distortions.measured(to, side), ionisation}, clouds, random);
      }
    };
    return simulate_events(settings, conditions, Vessel(conditions.detector.value_or(tpc::Detector{})), random,
                           drift_all, n_frames);
  }

  void add_flaws(Clouds& clouds) {
    if (settings.lost_clusters > 0 || settings.stray_clusters > 0) {
      for (auto& in_sector : clouds) lose_and_add_clusters(in_sector, settings, random);
    }
    for (int i = 0; i < settings.noisy_pads; ++i) {
      if (n_frames == 0) noisy_pads.push_back(draw_pad(random));
      add_noise_of(noisy_pads[i], clouds, settings.time_bins, random);
    }
  }

  TpcFrame next() {
    Clouds clouds;
    Events events = ionise(clouds);
    add_flaws(clouds);
    for (int sector = 0; sector < tpc::n_sectors; ++sector)
      carry_over(clouds[sector], late[sector], static_cast<float>(settings.time_bins));
    if (n_frames++ == 0) {
      conditions = true_conditions(settings, conditions, random);
      conditions.distortion_map = Distortions{settings.distortion}.map();
      conditions.distortion_scale = 1;
    }
    if (n_particles + events.particles.size() > max_rows)
      throw SettingError("the stream has more particles than its labels can count; lower sim_tpc.frames");
    n_particles += static_cast<int>(events.particles.size());

    TpcFrame frame{
        .collisions = std::move(events.collisions), .particles = std::move(events.particles), .conditions = conditions};
    read_out(std::move(clouds), settings, random, frame);
    return frame;
  }
};

TpcStream::TpcStream(const TpcSettings& settings, const tpc::Conditions& conditions)
    : state_(std::make_unique<State>(settings, with_field(conditions), Random(settings.seed))) {
  check_settings(settings);
  state_->conditions = with_material(state_->conditions, settings.material);
  if (conditions.detector && (conditions.detector->rows.n_pads.size() != tpc::n_rows ||
                              conditions.detector->sectors_per_side != tpc::sectors_per_side))
    throw SettingError("digits are simulated for ALICE's Run 3 only; simulate points for another detector");
  if (settings.frames > 1 && settings.time_bins % static_cast<int>(2 * tpc::bins_per_orbit) != 0)
    throw SettingError("with several frames, sim_tpc.time_bins must be a multiple of 891, as 14256 for 32 orbits");
}

TpcStream::TpcStream(TpcStream&& other) noexcept = default;
TpcStream::~TpcStream() = default;

std::optional<TpcFrame> TpcStream::next() {
  return state_->n_frames < state_->settings.frames ? std::optional(state_->next()) : std::nullopt;
}

TpcFrame simulate_tpc(const TpcSettings& settings, const tpc::Conditions& conditions) {
  if (settings.frames > 1) throw SettingError("simulate_tpc gives one frame; for sim_tpc.frames, use TpcStream");
  return TpcStream(settings, conditions).next().value_or(TpcFrame{});
}

} // namespace driftlane::sim
