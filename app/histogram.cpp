#include "app/histogram.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace driftlane::app {

void Histogram::fill(double value) {
  const double bin = std::round((value - first_centre_) / bin_width_);
  if (bin >= 0 && bin < n_bins) ++counts_[static_cast<std::size_t>(bin)];
}

std::string Histogram::line(std::size_t bin) const {
  constexpr std::size_t longest_bar = line_width - 14;
  const std::size_t highest = std::max(std::ranges::max(counts_), longest_bar);
  const std::size_t bar = (counts_[bin] * longest_bar + highest / 2) / highest;
  return fmt::format("{:6.0f}{:5} {}", first_centre_ + bin * bin_width_, counts_[bin], std::string(bar, '#'));
}

} // namespace driftlane::app
