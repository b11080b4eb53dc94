#include "sim/score.hpp"

#include "sim/particle.hpp"
#include "sim/tpc_transport.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <utility>

namespace driftlane::sim {
namespace {

constexpr double min_label_share = 0.1;
constexpr double min_purity = 0.9;
constexpr std::size_t min_matched_rows = 10;
constexpr std::size_t min_findable_rows = 70; // Of ALICE's 152, and that share of any others.
constexpr double max_eta = 0.9;
constexpr double min_pt = 0.1; // GeV/c
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

using RowSet = std::bitset<tpc::DetectorRows::most>;

double ratio(std::size_t part, std::size_t whole) {
  return whole == 0 ? nan : static_cast<double>(part) / static_cast<double>(whole);
}

struct Peak {
  double median = nan;
  double width = nan; ///< Half the central 68%.
};

Peak peak_of(std::vector<double> values) {
  if (values.empty()) return {};
  constexpr double huge = 1e9;
  std::ranges::replace_if(values, [](double value) { return !std::isfinite(value); }, huge);
  std::ranges::sort(values);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - std::floor(place));
  };
  return {quantile(0.5), (quantile(0.8413) - quantile(0.1587)) / 2};
}

/// Throws unless `holds(row)` for each row of the table.
template <Table T, class Predicate> void require(const T& table, std::string_view fault, Predicate holds) {
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (!holds(row)) throw InputError(std::string(T::name) + " row " + std::to_string(row) + " " + std::string(fault));
  }
}

void check_particles(const Particles& particles) {
  require(particles, "does not come after its mother", [&](std::size_t i) {
    return particles.mother[i] >= Particles::no_mother && std::cmp_less(particles.mother[i], i);
  });
}

void check_members(const tpc::FoundTracks& tracks, std::size_t n_clusters) {
  require(tracks.clusters, "names a track or a cluster that is not there", [&](std::size_t i) {
    return tracks.clusters.track[i] < tracks.size() && tracks.clusters.cluster[i] < n_clusters;
  });
}

void check_input(const TpcFrame& truth, const tpc::Clusters& clusters, const tpc::FoundTracks& tracks) {
  const auto& [digits, collisions, particles, labels, conditions] = truth;
  const auto is_row_of = [](const auto& table, auto index) { return static_cast<std::size_t>(index) < table.size(); };
  const auto place = [&](std::size_t i) {
    return std::tuple(digits.sector[i], digits.time[i], digits.row[i], digits.pad[i]);
  };
  require(digits, "is outside the TPC, or not in order of sector, time, row and pad",
          [&](std::size_t i) { return digits.row[i] < tpc::n_rows && (i == 0 || place(i - 1) <= place(i)); });
  check_particles(particles);
  require(labels, "is out of order, or names a digit or a particle that is not there", [&](std::size_t i) {
    return is_row_of(digits, labels.digit[i]) && is_row_of(particles, labels.particle[i]) &&
           (i == 0 || labels.digit[i - 1] <= labels.digit[i]);
  });
  require(clusters, "is outside the TPC", [&](std::size_t i) {
    return clusters.row[i] < tpc::n_rows && std::abs(clusters.time[i]) + std::abs(clusters.pad[i]) < 1e9F;
  });
  check_members(tracks, clusters.size());
}

/// Whether the particle comes from the decay of a charged one, whose track it then continues.
bool is_kink_daughter(const Particles& particles, std::size_t row) {
  return particles.mother[row] != Particles::no_mother && particles.charge[particles.mother[row]] != 0;
}

/// The first particle of a chain of kinks.
std::int32_t family_of(const Particles& particles, std::int32_t row) {
  while (is_kink_daughter(particles, row)) row = particles.mother[row];
  return row;
}

/// `rows` are those in which each particle left a signal.
std::vector<bool> findable_particles(const Particles& p, const std::vector<RowSet>& rows, std::size_t n_rows,
                                     double inner_radius, double outer_radius) {
  std::vector<bool> is_findable(p.size());
  for (std::size_t i = 0; i < p.size(); ++i) {
    const double pt = std::hypot(p.px[i], p.py[i]), radius = std::hypot(p.vx[i], p.vy[i]);
    is_findable[i] = rows[i].count() * tpc::n_rows >= min_findable_rows * n_rows && pt > min_pt &&
                     std::abs(p.pz[i]) < std::sinh(max_eta) * pt;
    if (is_kink_daughter(p, i) && radius > inner_radius && radius < outer_radius) {
      is_findable[i] = is_findable[p.mother[i]] = false;
    }
  }
  return is_findable;
}

/// Says which particles a cluster belongs to.
class Labeller {
public:
  explicit Labeller(const TpcFrame& truth) : labels_(truth.digit_labels) {
    const tpc::Digits& d = truth.digits;
    keys_.reserve(labels_.size());
    for (const std::uint32_t i : labels_.digit) keys_.push_back(key(d.sector[i], d.time[i], d.row[i], d.pad[i]));
  }

  /// Those with enough of the charge in the 3 x 3 samples around it; the one with the most comes first.
  [[nodiscard]] std::vector<std::int32_t> operator()(const tpc::Clusters& clusters, std::size_t cluster) const {
    const auto time = std::lround(clusters.time[cluster]), pad = std::lround(clusters.pad[cluster]);
    std::map<std::int32_t, double> charges;
    double total = 0;
    for (const int step : {-1, 0, 1}) {
      const std::int64_t middle = key(clusters.sector[cluster], time + step, clusters.row[cluster], pad);
      std::size_t i = std::ranges::lower_bound(keys_, middle - 1) - keys_.begin();
      for (; i < keys_.size() && keys_[i] <= middle + 1; ++i) {
        charges[labels_.particle[i]] += labels_.adc[i];
        total += labels_.adc[i];
      }
    }
    std::vector<std::int32_t> particles;
    for (const auto& [particle, charge] : charges) {
      if (charge >= min_label_share * total) particles.push_back(particle);
    }
    std::ranges::stable_sort(particles, std::greater{}, [&](std::int32_t particle) { return charges[particle]; });
    return particles;
  }

private:
  /// Sorts as the digits do.
  static std::int64_t key(std::int64_t sector, std::int64_t time, std::int64_t row, std::int64_t pad) {
    return (sector << 50) + time * (1 << 16) + (row << 8) + pad;
  }

  DigitLabels labels_;
  std::vector<std::int64_t> keys_;
};

struct Match {
  std::int32_t particle = no_particle; ///< The one that most clusters belong to.
  bool is_pure = false;
  std::size_t n_rows = 0; ///< With a cluster of that particle.
};

/// A cluster's or a point's row, and its particles.
using Origin = std::function<std::pair<int, std::vector<std::int32_t>>(std::uint32_t)>;

Match match(std::span<const std::uint32_t> track, const Particles& particles, const Origin& origin_of) {
  struct Votes {
    std::pair<int, int> shared_and_owned;
    RowSet rows;
  };
  std::map<std::int32_t, Votes> votes;
  std::vector<std::vector<std::int32_t>> labels;
  for (const std::uint32_t cluster : track) {
    auto [row, its_labels] = origin_of(cluster);
    labels.push_back(std::move(its_labels));
    for (const std::int32_t particle : labels.back()) {
      auto& [counts, rows] = votes[particle];
      ++counts.first;
      if (particle == labels.back().front()) ++counts.second;
      rows.set(row);
    }
  }
  if (votes.empty()) return {};

  const auto winner = std::ranges::max_element(votes, {}, [](const auto& v) { return v.second.shared_and_owned; });
  const std::int32_t family = family_of(particles, winner->first);
  const auto is_related = [&](std::int32_t particle) { return family_of(particles, particle) == family; };
  const auto n_right = std::ranges::count_if(labels, [&](const auto& l) { return std::ranges::any_of(l, is_related); });
  return {winner->first, ratio(n_right, track.size()) >= min_purity, winner->second.rows.count()};
}

SpeciesScore score_species(int code, const Particles& p, const TrackScore& tracks, const V0s& v0s) {
  std::vector<int> findable_daughters(p.size());
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (tracks.is_findable[i] && p.mother[i] != Particles::no_mother) ++findable_daughters[p.mother[i]];
  }

  std::vector<bool> has_candidate(p.size());
  std::vector<double> masses;
  for (std::size_t i = 0; i < v0s.size(); ++i) {
    const std::int32_t neg = tracks.particle.at(v0s.neg[i]), pos = tracks.particle.at(v0s.pos[i]);
    if (neg == no_particle || pos == no_particle || p.charge[neg] >= 0 || p.charge[pos] <= 0) continue;
    const std::int32_t mother = p.mother[neg];
    if (mother == Particles::no_mother || mother != p.mother[pos] || std::abs(p.pdg[mother]) != code) continue;
    has_candidate[mother] = true;
    const Column<float>& lambda_mass = p.pdg[mother] > 0 ? v0s.mass_lambda : v0s.mass_antilambda;
    masses.push_back(code == pdg::k0s ? v0s.mass_k0s[i] : lambda_mass[i]);
  }

  std::size_t findable = 0, found = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (std::abs(p.pdg[i]) != code || findable_daughters[i] != 2) continue;
    ++findable;
    if (has_candidate[i]) ++found;
  }
  const Peak peak = peak_of(std::move(masses));
  return {findable, found, ratio(found, findable), peak.median, peak.width};
}

TrackScore score_matches(const Particles& p, std::vector<bool> is_findable, const tpc::FoundTracks& tracks,
                         const Origin& origin_of) {
  std::vector<std::vector<std::uint32_t>> clusters_of(tracks.size());
  for (std::size_t i = 0; i < tracks.clusters.size(); ++i) {
    clusters_of[tracks.clusters.track[i]].push_back(tracks.clusters.cluster[i]);
  }

  struct Tally {
    std::size_t matches = 0;
    std::size_t fakes = 0;
    std::size_t most_rows = 0;
    float q_pt = 0; ///< Of the track with those rows.
  };
  std::vector<Tally> tallies(p.size());
  TrackScore score{.particle = std::vector(tracks.size(), no_particle), .is_findable = std::move(is_findable)};
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    const auto [particle, is_pure, n_rows] = match(clusters_of[track], p, origin_of);
    if (particle == no_particle) continue;
    Tally& tally = tallies[particle];
    if (!is_pure) ++tally.fakes;
    if (!is_pure || n_rows < min_matched_rows) continue;
    score.particle[track] = particle;
    ++tally.matches;
    if (n_rows > tally.most_rows) std::tie(tally.most_rows, tally.q_pt) = std::pair(n_rows, tracks.q_pt[track]);
  }

  std::size_t fakes = 0, clones = 0;
  std::vector<double> residuals;
  for (std::size_t i = 0; i < p.size(); ++i) {
    if (p.is_primary[i] == 0 || !score.is_findable[i]) continue;
    ++score.findable;
    fakes += tallies[i].fakes;
    if (tallies[i].matches == 0) continue;
    ++score.found;
    clones += tallies[i].matches - 1;
    if (p.turns[i] < 1) residuals.push_back(std::abs(tallies[i].q_pt) * std::hypot(p.tpc_px[i], p.tpc_py[i]) - 1);
  }
  score.efficiency = ratio(score.found, score.findable);
  score.fake_rate = ratio(fakes, score.findable);
  score.clone_rate = ratio(clones, score.findable);
  score.pt_resolution = peak_of(std::move(residuals)).width;
  return score;
}

} // namespace

TrackScore score_tracks(const TpcFrame& truth, const tpc::Clusters& clusters, const tpc::FoundTracks& tracks) {
  check_input(truth, clusters, tracks);
  std::vector<RowSet> rows(truth.particles.size());
  for (std::size_t i = 0; i < truth.digit_labels.size(); ++i) {
    rows[truth.digit_labels.particle[i]].set(truth.digits.row[truth.digit_labels.digit[i]]);
  }
  const Labeller labeller(truth);
  return score_matches(
      truth.particles, findable_particles(truth.particles, rows, tpc::n_rows, tpc_inner_radius, tpc_outer_radius),
      tracks,
      [&](std::uint32_t cluster) { return std::pair(int{clusters.row[cluster]}, labeller(clusters, cluster)); });
}

TrackScore score_tracks(const PointEvents& truth, const tpc::FoundTracks& tracks) {
  const tpc::Points& points = truth.points;
  const Column<float> radii = truth.conditions.detector.value_or(tpc::Detector{}).rows.radius;
  if (points.row.size() != points.size() || truth.point_particle.size() != points.size() || radii.empty())
    throw InputError("the truth needs a detector, and each point's row and particle");
  check_particles(truth.particles);
  check_members(tracks, points.size());
  require(points, "names a row or a particle that is not there", [&](std::size_t i) {
    return points.row[i] < std::min<std::size_t>(radii.size(), tpc::DetectorRows::most) &&
           std::cmp_less(truth.point_particle[i], truth.particles.size());
  });
  std::vector<RowSet> rows(truth.particles.size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (truth.point_particle[i] >= 0) rows[truth.point_particle[i]].set(points.row[i]);
  }
  return score_matches(truth.particles,
                       findable_particles(truth.particles, rows, radii.size(), radii[0], radii[radii.size() - 1]),
                       tracks, [&](std::uint32_t point) {
                         const std::int32_t particle = truth.point_particle[point];
                         return std::pair(int{points.row[point]}, std::vector(particle >= 0 ? 1 : 0, particle));
                       });
}

V0Score score_v0s(const TpcFrame& truth, const TrackScore& tracks, const V0s& v0s) {
  return {score_species(pdg::k0s, truth.particles, tracks, v0s),
          score_species(pdg::lambda, truth.particles, tracks, v0s)};
}

} // namespace driftlane::sim
