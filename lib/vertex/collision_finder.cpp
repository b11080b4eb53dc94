#include "core/engine.hpp"
#include "vertex/event_vertex.hpp"
#include "vertex/peaks.hpp"

#include <driftlane/tpc/collisions.hpp>

namespace driftlane::DRIFTLANE_BACK_END::vertexing {
namespace {

constexpr int no_peak = -1;
/// Makes times positive, so that they sort as their bits do. They are rounded to what survives that.
constexpr float lift = 0x1P14F;

/// Which peaks of the two sides belong together.
struct Pairing {
  View<const Peak> peaks;
  int n_on_a, n;
  float drift, z_sigma;

  [[nodiscard]] float widest_gap() const { return 2 * 4 * z_sigma / drift; }

  /// Roughly the logarithm of the odds that two peaks are one collision.
  [[nodiscard]] float odds(const Peak& a, const Peak& b) const {
    const float time = 0.5F * (a.time + b.time), z = 0.5F * (a.time - b.time) * drift / z_sigma;
    const float n_tracks = to_float(a.n_tracks + b.n_tracks), excess = to_float(a.n_tracks - b.n_tracks);
    const float imbalance = excess * excess / (n_tracks * (2 + 0.05F * n_tracks));
    return 1 + min(sqrt(to_float(min(a.n_tracks, b.n_tracks))), 4.0F) - 0.5F * z * z - imbalance +
           time_limit_odds(a, time) + time_limit_odds(b, time);
  }

  /// A track that leaves through the pads allows no later collision than its own, and so tells its time.
  [[nodiscard]] float time_limit_odds(const Peak& peak, float time) const {
    const float slack = (peak.latest - time) * drift; // cm
    if (slack < -2 || (time - peak.earliest) * drift < -2) return -3;
    return slack < 1.5F ? 3 : 0;
  }

  /// The likeliest of the other side's peaks that have no partner yet.
  [[nodiscard]] int favourite_of(int own, View<const int> partners) const {
    int other = own < n_on_a ? n_on_a : 0;
    const int end = own < n_on_a ? n : n_on_a;
    for (int step = static_cast<int>(std::bit_floor(static_cast<unsigned>(n))); step > 0; step /= 2) {
      if (other + step <= end && peaks[other + step - 1].time < peaks[own].time - widest_gap()) other += step;
    }
    int best = no_peak;
    for (float best_odds = 0; other < end && peaks[other].time <= peaks[own].time + widest_gap(); ++other) {
      const float its_odds = odds(peaks[min(own, other)], peaks[max(own, other)]);
      if (partners[other] == no_peak && its_odds > best_odds) best = other, best_odds = its_odds;
    }
    return best;
  }

  struct Collision {
    float time, z;
    int n_tracks;
  };

  /// A pair's is given for its peak on side A. A lone peak has only its tracks' time limits to tell time from z.
  [[nodiscard]] Collision collision_of(int own, int partner) const {
    const Peak& peak = peaks[own];
    float time = peak.latest - peak.time < 0.5F * widest_gap() ? max(peak.latest - 1, peak.time - 0.5F * widest_gap())
                                                               : peak.time;
    int n_tracks = peak.n_tracks;
    if (partner != no_peak) {
      time = 0.5F * (peak.time + peaks[partner].time);
      n_tracks = own < n_on_a ? n_tracks + peaks[partner].n_tracks : 0;
    }
    return {time, (time - peak.time) * (own < n_on_a ? drift : -drift), n_tracks};
  }
};

/// Peaks that are each other's favourites pair off, and those left over choose again.
Buffer<int> pair_off(Executor& executor, const Pairing& pairing) {
  auto partners = executor.filled(pairing.n, no_peak);
  const auto favourites = executor.allocate<int>(pairing.n);
  for (int round = 0; round < 3; ++round) {
    executor.for_each(pairing.n, [pairing, partners = partners.view(), favourites = favourites.view()](int own) {
      favourites[own] = partners[own] == no_peak ? pairing.favourite_of(own, partners) : no_peak;
    });
    executor.for_each(pairing.n, [partners = partners.view(), favourites = favourites.view()](int own) {
      if (favourites[own] != no_peak && favourites[favourites[own]] == own) partners[own] = favourites[own];
    });
  }
  return partners;
}

class CollisionFinder final : public EngineOf<tpc::CollisionFinder> {
public:
  CollisionFinder(const DeviceContext& device, const tpc::CollisionSettings& settings)
      : executor_(device), settings_(settings) {}

  Collisions run(const tpc::Tracks& tracks, const tpc::Conditions& conditions) override {
    check_made_with(tracks, conditions);
    const Executor::Call call(executor_);
    if (!tracks.event.empty()) return fit_event_vertices(executor_, tracks, conditions, settings_);
    const Peaks peaks = find_peaks(executor_, tracks, conditions);
    const Pairing pairing{peaks.peaks.view(), peaks.n_on_a, peaks.peaks.size(), conditions.drift_cm_per_bin,
                          settings_.z_sigma};
    const auto partners = pair_off(executor_, pairing);

    const auto times = executor_.allocate<float>(pairing.n), places = executor_.allocate<float>(pairing.n);
    const auto sizes = executor_.allocate<int>(pairing.n);
    executor_.for_each(pairing.n, [pairing, partners = partners.view(), time = times.view(), z = places.view(),
                                   size = sizes.view()](int i) {
      const auto collision = pairing.collision_of(i, partners[i]);
      time[i] = (collision.time + lift) - lift, z[i] = collision.z, size[i] = collision.n_tracks;
    });
    auto kept = compact(executor_, pairing.n, [sizes = sizes.view(), least = settings_.min_tracks](Lanes at) {
      return at.load(sizes) >= least;
    });
    sort_by(executor_, kept, 31, [times = times.view()](Int i) { return bits_of(max(gather(times, i) + lift, 0.0F)); });

    Collisions found;
    const auto out = [&](auto& column) { return executor_.output(column, kept.size()); };
    executor_.for_lanes(kept.size(), [beam_x = conditions.beam_x_cm, beam_y = conditions.beam_y_cm, kept = kept.view(),
                                      times = times.view(), places = places.view(), x = out(found.x), y = out(found.y),
                                      z = out(found.z), time = out(found.time)](Lanes at) {
      at.store(x, beam_x);
      at.store(y, beam_y);
      at.store(z, gather(places, at.load(kept)));
      at.store(time, gather(times, at.load(kept)));
    });
    return found;
  }

private:
  Executor executor_;
  tpc::CollisionSettings settings_;
};

} // namespace
} // namespace driftlane::DRIFTLANE_BACK_END::vertexing

DRIFTLANE_ENGINE(tpc::CollisionFinder, vertexing::CollisionFinder)
