#pragma once

#include "sim/kinematics.hpp"
#include "support/tracks.hpp"

#include <map>

namespace driftlane::test {

/// Errors over their stated size, by quantity.
class Pulls {
public:
  void add(const std::string& quantity, double error, double sigma) { values_[quantity].push_back(error / sigma); }

  /// A position, with its covariance.
  void add(const std::string& name, const sim::Vector& error, const PointCovariance& cov) {
    add(name + " x", error.x, std::sqrt(cov[0]));
    add(name + " y", error.y, std::sqrt(cov[2]));
    add(name + " z", error.z, std::sqrt(cov[5]));
  }

  /// Each parameter of a track whose particle has this state nearby.
  void add(const TrackParameters& tracks, std::size_t row, sim::State truth, int charge, double bz_tesla) {
    const auto local = [c = std::cos(tracks.alpha[row]), s = std::sin(tracks.alpha[row])](sim::Vector v) {
      return sim::Vector{c * v.x + s * v.y, c * v.y - s * v.x, v.z};
    };
    truth = {local(truth.position), local(truth.momentum)};
    const double p = norm(truth.momentum), pt = transverse(truth.momentum);
    for (int round = 0; round < 3; ++round) {
      truth = sim::advance(truth, sim::turn_rate(charge, p, bz_tesla),
                           (tracks.x[row] - truth.position.x) * p / truth.momentum.x);
    }
    const TrackCovariance& cov = tracks.cov[row];
    add("y", tracks.y[row] - truth.position.y, std::sqrt(cov[0]));
    add("z", tracks.z[row] - truth.position.z, std::sqrt(cov[2]));
    add("snp", tracks.snp[row] - truth.momentum.y / pt, std::sqrt(cov[5]));
    add("tgl", tracks.tgl[row] - truth.momentum.z / pt, std::sqrt(cov[9]));
    add("q_pt", tracks.q_pt[row] - (charge == 0 ? 1 : charge) / pt, std::sqrt(cov[14]));
  }

  void check(double narrowest, double widest, double most_bias) const {
    REQUIRE_FALSE(values_.empty());
    for (auto [quantity, values] : values_) {
      INFO("the " << values.size() << " pulls of " << quantity);
      REQUIRE(values.size() >= 100);
      std::ranges::sort(values);
      CHECK(std::abs(values[values.size() / 2]) < most_bias);
      CHECK(spread_of(values) > narrowest);
      CHECK(spread_of(values) < widest);
    }
  }

private:
  std::map<std::string, std::vector<double>> values_;
};

} // namespace driftlane::test
