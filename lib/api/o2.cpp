#include <driftlane/tpc/o2.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace driftlane::tpc {

Digits from_o2(std::span<const std::span<const O2Digit>> arrays) {
  std::size_t n = 0;
  for (const auto array : arrays) n += array.size();
  const auto column = [&]<class T>(T (*value)(const O2Digit&)) {
    std::vector<T> values(n);
    auto next = values.begin();
    for (const auto array : arrays) next = std::ranges::transform(array, next, value).out;
    return values;
  };
  // An impossible CRU or time stays impossible, for the stage to refuse with its row.
  return {column(+[](const O2Digit& digit) { return static_cast<std::uint8_t>(std::min(digit.cru / n_regions, 255)); }),
          column(+[](const O2Digit& digit) { return digit.row; }),
          column(+[](const O2Digit& digit) { return digit.pad; }),
          column(+[](const O2Digit& digit) { return static_cast<std::uint32_t>(digit.time); }),
          column(+[](const O2Digit& digit) { return digit.charge; })};
}

NativeClusters to_o2(const Clusters& clusters) {
  check_shape(clusters);
  NativeClusters native;
  native.clusters.reserve(clusters.size());
  std::pair<int, int> last_line;
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    const auto require = [i](bool condition, std::string_view otherwise) {
      if (!condition) throw InputError("clusters row " + std::to_string(i) + " " + std::string(otherwise));
    };
    const auto packed = [&](float value, double steps, int bits) {
      const double number = std::floor(value * steps + 0.5);
      require(number >= 0 && number < (1 << bits), "has a value that ClusterNative cannot hold");
      return static_cast<std::uint32_t>(number);
    };
    const std::pair<int, int> line{clusters.sector[i], clusters.row[i]};
    require(line.first < n_sectors && line.second < n_rows, "is in a sector or row that does not exist");
    require(line >= last_line, "is out of order; clusters must come by sector and row");
    last_line = line;
    ++native.counts[line.first][line.second];
    native.clusters.push_back({packed(clusters.time[i], 64, 24) | std::uint32_t{clusters.flags[i]} << 24U,
                               static_cast<std::uint16_t>(packed(clusters.pad[i], 64, 16)),
                               static_cast<std::uint8_t>(packed(clusters.sigma_time[i], 32, 8)),
                               static_cast<std::uint8_t>(packed(clusters.sigma_pad[i], 32, 8)), clusters.q_max[i],
                               clusters.q_tot[i]});
  }
  return native;
}

} // namespace driftlane::tpc
