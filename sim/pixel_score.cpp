#include "sim/pixel_score.hpp"

#include "sim/column_of.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace driftlane::sim {
namespace {

double share(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::size_t>(whole, 1));
}

/// The one with most votes, and those; -1 if there are none.
std::pair<int, int> winner(const std::map<int, int>& votes) {
  const auto most = std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; });
  return most == votes.end() ? std::pair(-1, 0) : std::pair<int, int>(*most);
}

std::vector<int> match_tracks(const HitLabels& labels, const pixel::TrackHits& track_hits, std::size_t n_tracks) {
  std::vector<std::map<int, int>> votes(n_tracks);
  std::vector<int> sizes(n_tracks), particles(n_tracks);
  for (std::size_t row = 0; row < track_hits.size(); ++row) {
    ++sizes.at(track_hits.track[row]);
    for (const std::uint32_t& hit : std::ranges::equal_range(labels.hit, track_hits.hit[row]))
      ++votes[track_hits.track[row]][static_cast<int>(labels.particle[&hit - labels.hit.begin()])];
  }
  for (std::size_t track = 0; track < n_tracks; ++track) {
    const auto [particle, n] = winner(votes[track]);
    particles[track] = 4 * n > 3 * sizes[track] ? particle : -1;
  }
  return particles;
}

void score_vertices(const PixelBatch& truth, const pixel::FoundVertices& found, const std::vector<int>& n_findable,
                    PixelScore& score) {
  constexpr int fewest_primaries = 4;
  constexpr float furthest = 0.1F; // cm
  std::vector<std::map<int, int>> votes(found.size());
  for (std::size_t track = 0; track < score.particle.size(); ++track) {
    if (score.particle[track] >= 0 && found.tracks.vertex[track] >= 0)
      ++votes.at(found.tracks.vertex[track])[truth.particles.collision[score.particle[track]]];
  }
  std::set<int> matched;
  std::size_t n_fakes = 0;
  for (std::size_t vertex = 0; vertex < found.size(); ++vertex) {
    const auto [collision, n] = winner(votes[vertex]);
    const bool is_true = n >= 2 && std::abs(found.z[vertex] - truth.collisions.z[collision]) < furthest;
    n_fakes += is_true ? 0 : 1;
    if (is_true && n_findable[collision] >= fewest_primaries) matched.insert(collision);
  }
  score.findable_collisions =
      static_cast<int>(std::ranges::count_if(n_findable, [](int n) { return n >= fewest_primaries; }));
  score.vertex_efficiency = share(matched.size(), score.findable_collisions);
  score.vertex_fake_rate = share(n_fakes, found.size());
}

} // namespace

HitLabels label_hits(const PixelBatch& truth, const pixel::Hits& hits) {
  constexpr float pitch = 0.015F, margin = 0.01F; // cm; the former is the largest.
  const TrueHits& crossings = truth.true_hits;
  std::vector<std::pair<std::size_t, std::uint32_t>> labels;
  for (std::size_t row = 0, first = 0; row < crossings.size(); ++row) {
    const std::pair place(crossings.event[row], crossings.module[row]);
    const auto place_of = [&](std::size_t hit) { return std::pair(hits.event[hit], hits.module[hit]); };
    while (first < hits.size() && place_of(first) < place) ++first;
    std::pair<float, std::size_t> nearest{1, hits.size()}; // In units of the cluster's half size.
    for (std::size_t hit = first; hit < hits.size() && place_of(hit) == place; ++hit) {
      const auto off = [](float distance, int size) {
        return std::abs(distance) / (static_cast<float>(std::abs(size)) * pitch / 16 + margin);
      };
      nearest = std::min(nearest, {std::max(off(hits.x_local[hit] - crossings.x_local[row], hits.size_x[hit]),
                                            off(hits.y_local[hit] - crossings.y_local[row], hits.size_y[hit])),
                                   hit});
    }
    if (nearest.second < hits.size()) labels.emplace_back(nearest.second, crossings.particle[row]);
  }
  std::ranges::sort(labels);
  return {column_of<std::uint32_t>(labels, [](const auto& label) { return label.first; }),
          column_of<std::uint32_t>(labels, [](const auto& label) { return label.second; })};
}

PixelScore score_pixel_tracks(const PixelBatch& truth, const pixel::Hits& hits, const pixel::TrackHits& track_hits,
                              const pixel::FoundVertices& found, float pt_min, float pt_max) {
  const std::size_t n_tracks = found.tracks.size();
  PixelScore score{match_tracks(label_hits(truth, hits), track_hits, n_tracks)};
  std::set matched(score.particle.begin(), score.particle.end());
  matched.erase(-1);
  const std::size_t n_fakes = std::ranges::count(score.particle, -1);
  score.fake_rate = share(n_fakes, n_tracks);
  score.duplicate_rate = share(n_tracks - n_fakes - matched.size(), n_tracks);

  const PixelParticles& particles = truth.particles;
  std::vector<int> n_findable(truth.collisions.size());
  std::size_t n_found = 0;
  for (int i = 0; std::cmp_less(i, particles.size()); ++i) {
    const float pt = std::hypot(particles.px[i], particles.py[i]);
    if (particles.is_primary[i] == 0 || particles.n_layers[i] < 3 || pt < pt_min || pt >= pt_max) continue;
    ++score.findable;
    n_found += matched.count(i);
    n_findable.at(particles.collision[i]) += particles.n_layers[i] >= 4 ? 1 : 0;
  }
  score.efficiency = share(n_found, score.findable);
  score_vertices(truth, found, n_findable, score);
  return score;
}

} // namespace driftlane::sim
