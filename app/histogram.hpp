#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace driftlane::app {

/// A small histogram, drawn as text with a line per bin.
class Histogram {
public:
  static constexpr std::size_t n_bins = 13;
  static constexpr std::size_t line_width = 44;

  /// `centre` is that of the middle bin.
  Histogram(double centre, double bin_width)
      : first_centre_(centre - (n_bins - 1) * bin_width / 2), bin_width_(bin_width) {}

  /// Values outside the bins are ignored.
  void fill(double value);

  /// The bin's centre, its count and a bar.
  [[nodiscard]] std::string line(std::size_t bin) const;

private:
  double first_centre_;
  double bin_width_;
  std::array<std::size_t, n_bins> counts_{};
};

} // namespace driftlane::app
