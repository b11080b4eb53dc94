#pragma once

// The cluster finder's rules, cell by cell and with no thought of speed. It knows no noisy pads.

#include "support/digits.hpp"

#include <driftlane/tpc/clusters.hpp>

#include <cmath>
#include <map>
#include <set>

namespace driftlane::test {

/// sector, row, time, pad, sigma_time, sigma_pad, q_max, q_tot, flags
using ClusterRow = std::array<double, 9>;

inline std::vector<ClusterRow> rows_of(const tpc::Clusters& c) {
  std::vector<ClusterRow> rows(c.size());
  for (std::size_t i = 0; i < c.size(); ++i) {
    rows[i] = {1.0 * c.sector[i], 1.0 * c.row[i],   c.time[i],        c.pad[i],        c.sigma_time[i],
               c.sigma_pad[i],    1.0 * c.q_max[i], 1.0 * c.q_tot[i], 1.0 * c.flags[i]};
  }
  return rows;
}

class RowOracle {
public:
  using Cell = std::pair<int, int>; // Pad and time.

  RowOracle(std::map<Cell, int> charges, const tpc::ClusterSettings& settings)
      : charges_(std::move(charges)), s_(settings) {
    for (const auto& [cell, charge] : charges_) {
      if (is_candidate(cell)) candidates_.insert(cell);
    }
    for (const Cell& cell : candidates_) {
      if (is_peak(cell)) peaks_.insert(cell);
    }
  }

  void add_clusters(int sector, int row, std::vector<ClusterRow>& clusters) const {
    const int n_pads = tpc::pad_rows[row].n_pads;
    for (const Cell& peak : peaks_) {
      int total = 0;
      std::array<int, 2> first{}, second{}, n_split{};
      for (const auto& [dp, dt] : offsets(2, 2)) {
        const Share own = share(moved(peak, dp, dt));
        const bool is_outer = std::max(std::abs(dp), std::abs(dt)) == 2;
        if (is_outer && (own.is_near || share(moved(peak, sgn(dp), sgn(dt))).charge <= 16 * s_.inner_cut)) continue;
        total += own.charge;
        for (const auto& [axis, d] : {Cell{0, dp}, Cell{1, dt}}) {
          first[axis] += own.charge * d;
          second[axis] += own.charge * d * d;
          n_split[axis] += own.is_split && d != 0 ? 1 : 0;
        }
      }
      const auto mean = [&](int sum) { return static_cast<float>(sum) / static_cast<float>(total); };
      const auto packed = [](float value, double steps) { return std::floor(value * steps + 0.5) / steps; };
      const auto sigma = [&](int axis) {
        return packed(std::sqrt(mean(second[axis]) - mean(first[axis]) * mean(first[axis])), 32);
      };
      const auto p = static_cast<float>(peak.first);
      float pad = mean(first[0]) + p;
      const auto is_at = [&](int outermost) {
        if (std::abs(peak.first - outermost) != 1) return peak.first == outermost;
        return s_.edge_rule == tpc::EdgeRule::o2_2024 ||
               (s_.edge_rule == tpc::EdgeRule::two_pads && share({outermost, peak.second}).charge >= 16);
      };
      if (is_at(0) && s_.edge_rule != tpc::EdgeRule::one_pad) pad = std::min(pad, p);
      if (is_at(n_pads - 1) && s_.edge_rule != tpc::EdgeRule::one_pad) pad = std::max(pad, p);
      const float time = mean(first[1]) + static_cast<float>(peak.second);
      const int q_max = q(peak) / 16, q_tot = (total + 8) / 16;
      if (q_tot <= s_.total_cut || time < s_.time_shift || (second[1] == 0 && q(peak) <= 16 * s_.one_time_cut) ||
          (second[0] == 0 && q(peak) <= 16 * s_.one_pad_cut)) {
        continue;
      }
      const int flags = int{n_split[0] >= s_.min_split} + 2 * int{n_split[1] >= s_.min_split} +
                        4 * int{is_at(0) || is_at(n_pads - 1)} + 8 * int{second[0] == 0 || second[1] == 0};
      clusters.push_back({1.0 * sector, 1.0 * row, packed(time - s_.time_shift, 64), packed(pad, 64), sigma(1),
                          sigma(0), 1.0 * q_max, 1.0 * q_tot, 1.0 * flags});
    }
  }

private:
  struct Share {
    int charge;
    bool is_near, is_split;
  };

  static int sgn(int x) { return std::clamp(x, -1, 1); }
  static Cell moved(Cell cell, int dp, int dt) { return {cell.first + dp, cell.second + dt}; }
  static std::vector<Cell> offsets(int pads, int bins) {
    std::vector<Cell> all;
    for (int dp = -pads; dp <= pads; ++dp) {
      for (int dt = -bins; dt <= bins; ++dt) all.emplace_back(dp, dt);
    }
    return all;
  }

  [[nodiscard]] int q(Cell cell) const { return charges_.contains(cell) ? charges_.at(cell) : 0; }

  [[nodiscard]] bool is_candidate(Cell cell) const {
    return q(cell) > 16 * s_.peak_cut && std::ranges::all_of(offsets(1, 1), [&](Cell d) {
             return q(cell) >= q(moved(cell, d.first, d.second)) + (d > Cell{0, 0} ? 1 : 0);
           });
  }

  [[nodiscard]] bool is_peak(Cell cell) const {
    const auto is_valley = [&](int dp, int dt) {
      const int depth = q(cell) - q(moved(cell, dp, dt));
      return depth > 16 * s_.dip && 255 * depth > s_.dip_relative * q(cell);
    };
    return std::ranges::all_of(offsets(2, 3), [&](Cell d) {
      const Cell other = moved(cell, d.first, d.second);
      return !candidates_.contains(other) || q(other) <= q(cell) || is_valley(sgn(d.first), sgn(d.second)) ||
             (std::abs(d.second) == 3 && is_valley(sgn(d.first), 2 * sgn(d.second)));
    });
  }

  [[nodiscard]] Share share(Cell cell) const {
    if (!charges_.contains(cell)) return {0, false, false};
    int n_near = 0, n_far = 0;
    for (const auto& [dp, dt] : offsets(2, 2)) {
      if (!peaks_.contains(moved(cell, dp, dt))) continue;
      if (std::max(std::abs(dp), std::abs(dt)) < 2) {
        ++n_near;
      } else if (q(moved(cell, dp - sgn(dp), dt - sgn(dt))) > 16 * s_.inner_cut) {
        ++n_far;
      }
    }
    const int k = n_near > 0 ? n_near : n_far;
    return {q(cell) / std::max(k, 1), n_near > 0, k > 1};
  }

  std::map<Cell, int> charges_;
  tpc::ClusterSettings s_;
  std::set<Cell> candidates_, peaks_;
};

inline std::vector<ClusterRow> expected_clusters(const std::vector<Digit>& digits,
                                                 const tpc::ClusterSettings& settings) {
  std::map<std::pair<int, int>, std::map<RowOracle::Cell, int>> rows;
  for (const Digit& d : digits)
    rows[{d.sector, d.row}][{d.pad, d.time}] = static_cast<int>(std::clamp(d.adc * 16, 0.0F, 16383.0F));
  std::vector<ClusterRow> clusters;
  for (const auto& [line, charges] : rows) RowOracle(charges, settings).add_clusters(line.first, line.second, clusters);
  std::ranges::sort(clusters);
  return clusters;
}

} // namespace driftlane::test
