#include "sim/tpc_readout.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace driftlane::sim {
namespace {

constexpr float largest_adc = 1023;
constexpr float smallest_label = 0.5F; // ADC

/// A cell is a pad's number in its sector. This is each row's first, then their count.
constexpr auto first_cell = [] {
  std::array<int, tpc::n_rows + 1> first{};
  for (int row = 0; row < tpc::n_rows; ++row) first[row + 1] = first[row] + tpc::pad_rows[row].n_pads;
  return first;
}();
constexpr int n_cells = first_cell.back();

float to_quarters(float adc) { return std::round(4 * adc) / 4; }

int first_bin(float centre, float sigma) { return static_cast<int>(std::floor(centre - Cloud::reach * sigma + 0.5F)); }
int end_bin(float centre, float sigma) { return static_cast<int>(std::floor(centre + Cloud::reach * sigma + 1.5F)); }

/// A Gaussian's integrals over those of the bins 0 to `n_bins` - 1 that it reaches. Whole numbers are bin centres.
struct Profile {
  int first = 0;
  std::vector<float> weights;

  void assign(float centre, float sigma, int n_bins) {
    const float scale = 1 / (std::numbers::sqrt2_v<float> * sigma);
    const auto below = [&](int bin) { return std::erf((static_cast<float>(bin) - 0.5F - centre) * scale) / 2; };
    first = std::max(first_bin(centre, sigma), 0);
    const int end = std::min(end_bin(centre, sigma), n_bins);
    weights.clear();
    float lower = below(first);
    for (int bin = first; bin < end; ++bin) {
      const float upper = below(bin + 1);
      weights.push_back(upper - std::exchange(lower, upper));
    }
  }
};

struct Share {
  std::int32_t particle;
  float charge;
};

/// One time bin of one sector: for each cell, a list of what the particles gave to it.
class Slice {
public:
  void add(int cell, Share share) {
    int link = heads_[cell];
    while (link != none && links_[link].share.particle != share.particle) link = links_[link].next;
    if (link != none) {
      links_[link].share.charge += share.charge;
      return;
    }
    links_.push_back({share, heads_[cell]});
    heads_[cell] = static_cast<int>(links_.size()) - 1;
    mark(cell);
  }

  /// Has the cell visited even if it gets no share.
  void mark(int cell) { marked_[cell / 64] |= std::uint64_t{1} << cell % 64; }

  /// Calls `visit(cell, shares)` for the cells in use, in order, and empties the slice.
  template <class Visitor> void drain(Visitor visit) {
    for (int word = 0; word < n_words; ++word) {
      for (std::uint64_t& bits = marked_[word]; bits != 0; bits &= bits - 1) {
        const int cell = 64 * word + std::countr_zero(bits);
        shares_.clear();
        for (int link = std::exchange(heads_[cell], none); link != none; link = links_[link].next) {
          shares_.push_back(links_[link].share);
        }
        visit(cell, std::span(shares_));
      }
    }
    links_.clear();
  }

private:
  static constexpr int none = -1;
  static constexpr int n_words = (n_cells + 63) / 64;

  struct Link {
    Share share;
    int next;
  };

  std::vector<int> heads_ = std::vector<int>(n_cells, none);
  std::vector<Link> links_;
  std::vector<Share> shares_;
  std::array<std::uint64_t, n_words> marked_{};
};

/// Sweeps over each sector's time bins, with a ring of the slices that clouds can still reach.
class Readout {
public:
  Readout(const TpcSettings& settings, Random& random)
      : settings_(settings), random_(random),
        noise_probability_(std::erfc(settings.threshold / (std::numbers::sqrt2 * settings.noise)) / 2) {
    if (noise_probability_ * n_cells * tpc::n_sectors * settings.time_bins > max_rows) {
      throw SettingError("sim_tpc.noise alone would give more digits than a frame holds; raise sim_tpc.threshold");
    }
  }

  void read_sector(int sector, std::vector<Cloud> clouds) {
    const auto start = [](const Cloud& cloud) { return first_bin(cloud.time, cloud.sigma_time); };
    std::ranges::stable_sort(clouds, {},
                             [](const Cloud& cloud) { return cloud.time - Cloud::reach * cloud.sigma_time; });
    int longest = 1;
    for (const Cloud& cloud : clouds) longest = std::max(longest, end_bin(cloud.time, cloud.sigma_time) - start(cloud));
    ring_.resize(std::bit_ceil(static_cast<unsigned>(longest)));

    auto cloud = clouds.begin();
    double noisy_cell = quiet_cells();
    for (int time = 0; time < settings_.time_bins; ++time, noisy_cell -= n_cells) {
      for (; cloud != clouds.end() && start(*cloud) <= time; ++cloud) spread(*cloud);
      while (noisy_cell < n_cells) {
        slice(time).mark(static_cast<int>(noisy_cell));
        noisy_cell += 1 + quiet_cells();
      }
      slice(time).drain([&](int cell, std::span<Share> shares) { sample(sector, time, cell, shares); });
    }
  }

  void silence(int sector, int row) { is_dead_[sector][row] = true; }

  void move_to(TpcFrame& frame) {
    frame.digits = {std::move(sector_), std::move(row_), std::move(pad_), std::move(time_), std::move(adc_)};
    frame.digit_labels = {std::move(label_digit_), std::move(label_particle_), std::move(label_adc_)};
  }

private:
  Slice& slice(int time) { return ring_[time & (ring_.size() - 1)]; }

  /// The number of cells before the next in which noise alone passes the threshold. Far cheaper than a draw for each.
  double quiet_cells() { return std::floor(random_.exponential() / -std::log1p(-noise_probability_)); }

  void spread(const Cloud& cloud) {
    pads_.assign(cloud.pad, cloud.sigma_pad, tpc::pad_rows[cloud.row].n_pads);
    times_.assign(cloud.time, cloud.sigma_time, settings_.time_bins);
    for (int time = times_.first; const float in_time : times_.weights) {
      Slice& bin = slice(time++);
      for (int cell = first_cell[cloud.row] + pads_.first; const float in_pad : pads_.weights) {
        bin.add(cell++, {cloud.particle, cloud.charge * in_time * in_pad});
      }
    }
  }

  void sample(int sector, int time, int cell, std::span<Share> shares) {
    const double noise =
        shares.empty() ? random_.normal_above(settings_.threshold / settings_.noise) : random_.normal();
    auto charge = static_cast<float>(settings_.noise * noise);
    for (const Share& share : shares) charge += share.charge;
    if (charge < settings_.threshold) return;
    const auto row = std::ranges::upper_bound(first_cell, cell) - first_cell.begin() - 1;
    if (is_dead_[sector][row]) return;

    std::ranges::sort(shares, {}, [](Share share) { return std::pair(-share.charge, share.particle); });
    for (const Share& share : shares) {
      if (share.charge < smallest_label) break;
      if (share.particle == Cloud::no_particle) continue;
      label_digit_.push_back(static_cast<std::uint32_t>(adc_.size()));
      label_particle_.push_back(share.particle);
      label_adc_.push_back(to_quarters(share.charge));
    }
    sector_.push_back(static_cast<std::uint8_t>(sector));
    row_.push_back(static_cast<std::uint8_t>(row));
    pad_.push_back(static_cast<std::uint8_t>(cell - first_cell[row]));
    time_.push_back(time);
    adc_.push_back(to_quarters(std::min(charge, largest_adc)));
  }

  TpcSettings settings_;
  Random& random_;
  double noise_probability_;
  std::vector<Slice> ring_;
  Profile pads_, times_;
  std::array<std::array<bool, tpc::n_rows>, tpc::n_sectors> is_dead_{};

  std::vector<std::uint8_t> sector_, row_, pad_;
  std::vector<std::uint32_t> time_, label_digit_;
  std::vector<std::int32_t> label_particle_;
  std::vector<float> adc_, label_adc_;
};

} // namespace

void read_out(Clouds clouds, const TpcSettings& settings, Random& random, TpcFrame& frame) {
  Readout readout(settings, random);
  const tpc::DeadPads& dead = frame.conditions.dead_pads;
  for (std::size_t i = 0; i < dead.size(); ++i) readout.silence(dead.sector[i], dead.row[i]);
  for (int sector = 0; sector < tpc::n_sectors; ++sector) readout.read_sector(sector, std::move(clouds[sector]));
  readout.move_to(frame);
}

} // namespace driftlane::sim
