// A mixture of Gaussians in the logarithm of dE/dx, by expectation and maximisation: Dempster, Laird and Rubin, J. Roy.
// Stat. Soc. B 39 (1977) 1. The species' shares are free in each octave of momentum.

#include "dedx/curve.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

namespace driftlane::lib {
namespace {

constexpr int n_species = DedxSample::n_species, n_octaves = 7;

/// Of the species, and then of tracks that fit none.
using Shares = std::array<double, n_species + 1>;
/// The logarithm of the minimum, and the two powers.
using Parameters = std::array<double, 3>;

int octave_of(const DedxSample& sample) {
  return std::clamp(static_cast<int>(sample.log_p / std::numbers::ln2 + 3), 0, n_octaves - 1);
}

Parameters gradient_of(const DedxSample& sample, int species) {
  return {1, sample.log_bethe[species][0], sample.log_bethe[species][1]};
}

Shares normalised(Shares shares) {
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
  return shares;
}

/// The normal equations of a linear fit.
struct LeastSquares {
  std::array<Parameters, 3> matrix{};
  Parameters vector{};

  void add(const Parameters& gradient, double residual, double weight) {
    for (int i = 0; i < 3; ++i) {
      vector[i] += weight * gradient[i] * residual;
      for (int j = 0; j < 3; ++j) matrix[i][j] += weight * gradient[i] * gradient[j];
    }
  }

  /// By Gauss and Seidel, which holds a parameter by passing it over.
  [[nodiscard]] Parameters step(const std::array<bool, 3>& is_free) const {
    Parameters step{};
    for (int turn = 0; turn < 90; ++turn) {
      const int i = turn % 3;
      const double done = std::inner_product(step.begin(), step.end(), matrix[i].begin(), 0.0);
      if (is_free[i]) step[i] += (vector[i] - done) / matrix[i][i];
    }
    return step;
  }
};

class Mixture {
public:
  Mixture(std::span<const DedxSample> samples, const DedxSettings& given)
      : samples_(samples), given_(given), parameters_{std::log(given.minimum), is_stated(given.fall) ? given.fall : 1,
                                                      is_stated(given.rise) ? given.rise : 1},
        resolution_(is_stated(given.resolution) ? given.resolution : 0.12) {
    shares_.fill(usual_shares);
    if (!is_stated(given.minimum)) start_from_pions();
  }

  void improve() {
    constexpr double density_of_strays = 0.25, weight_of_prior = 25; // The powers are 1 within 0.2.
    std::array<Shares, n_octaves> counts{};
    counts.fill(usual_shares);
    LeastSquares fit;
    double squares = 0, n_fitting = 0;
    for (const DedxSample& sample : samples_) {
      const double weight = sample.weight / (resolution_ * resolution_);
      Shares odds = shares_[octave_of(sample)];
      for (int i = 0; i < n_species; ++i)
        odds[i] *=
            std::sqrt(weight / (2 * std::numbers::pi)) * std::exp(-weight * std::pow(residual(sample, i), 2) / 2);
      odds.back() *= density_of_strays;
      odds = normalised(odds);
      std::ranges::transform(counts[octave_of(sample)], odds, counts[octave_of(sample)].begin(), std::plus{});
      for (int i = 0; i < n_species; ++i) {
        fit.add(gradient_of(sample, i), residual(sample, i), odds[i] * weight);
        squares += odds[i] * sample.weight * std::pow(residual(sample, i), 2);
        n_fitting += odds[i];
      }
    }
    fit.add({1, 0, 0}, 0, 1);
    fit.add({0, 1, 0}, 1 - parameters_[1], weight_of_prior);
    fit.add({0, 0, 1}, 1 - parameters_[2], weight_of_prior);
    const Parameters step = fit.step({!is_stated(given_.minimum), !is_stated(given_.fall), !is_stated(given_.rise)});
    std::ranges::transform(parameters_, step, parameters_.begin(), std::plus{});
    std::ranges::transform(counts, shares_.begin(), normalised);
    if (!is_stated(given_.resolution)) resolution_ = std::clamp(std::sqrt(squares / (n_fitting + 1e-9)), 0.001, 1.0);
  }

  [[nodiscard]] DedxSettings curve() const {
    DedxSettings result = given_;
    fall_back(result.minimum, static_cast<float>(std::clamp(std::exp(parameters_[0]), 1e-20, 1e20)));
    fall_back(result.fall, static_cast<float>(std::clamp(parameters_[1], 0.0, 3.0)));
    fall_back(result.rise, static_cast<float>(std::clamp(parameters_[2], 0.0, 3.0)));
    fall_back(result.resolution, static_cast<float>(resolution_));
    return result;
  }

private:
  static constexpr Shares usual_shares{0.05, 0.75, 0.1, 0.07, 0.01, 0.02};

  [[nodiscard]] double residual(const DedxSample& sample, int species) const {
    const Parameters gradient = gradient_of(sample, species);
    return sample.log_dedx - std::inner_product(gradient.begin(), gradient.end(), parameters_.begin(), 0.0);
  }

  /// Nearly all others ionise more, so the pions' middle lies below the median.
  void start_from_pions() {
    parameters_[0] = 0;
    std::vector<double> residuals;
    residuals.reserve(samples_.size());
    for (const DedxSample& sample : samples_) residuals.push_back(residual(sample, DedxSample::pion));
    const auto middle = residuals.begin() + std::ssize(residuals) / 3;
    std::ranges::nth_element(residuals, middle);
    parameters_[0] = *middle;
  }

  std::span<const DedxSample> samples_;
  DedxSettings given_;
  Parameters parameters_;
  double resolution_;
  std::array<Shares, n_octaves> shares_{};
};

} // namespace

DedxSettings fit_dedx_curve(std::span<const DedxSample> samples, const DedxSettings& given) {
  constexpr std::size_t fewest_tracks = 100;
  constexpr int rounds = 30;
  if (samples.size() < fewest_tracks) {
    throw InputError("only " + std::to_string(samples.size()) +
                     " tracks have a dE/dx, 50 clusters and 0.15 to 20 GeV/c, but the fit of the curve needs 100. Give "
                     "more at once, or state minimum, fall, rise and resolution");
  }
  Mixture mixture(samples, given);
  for (int round = 0; round < rounds; ++round) mixture.improve();
  return mixture.curve();
}

} // namespace driftlane::lib
