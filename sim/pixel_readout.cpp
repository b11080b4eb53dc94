#include "sim/pixel_readout.hpp"

#include <algorithm>
#include <utility>

namespace driftlane::sim {
namespace {

using pixel::chip_columns, pixel::chip_rows, pixel::module_rows;

constexpr double electrons_per_cm = 680e3; // The most probable value in a thin slice of silicon.
constexpr double slice_length = 0.003;     // cm
constexpr double diffusion = 0.0007;       // Half the side of the square over which a slice's charge arrives, cm.
constexpr double noise = 150;              // Electrons.

int row_at(int pitch) { return pitch - (pitch >= chip_rows ? 1 : 0) - (pitch > chip_rows + 1 ? 1 : 0); }

int column_at(int pitch) {
  constexpr int pitches_per_chip = chip_columns + 2;
  return pitch / pitches_per_chip * chip_columns + std::clamp(pitch % pitches_per_chip - 1, 0, chip_columns - 1);
}

/// How charge at `position` cm from the module's centre falls on two neighbouring pitches.
struct Sharing {
  Sharing(double position, double pitch, int n_pitches) {
    const double start = (position - diffusion) / pitch + n_pitches / 2.0;
    first = static_cast<int>(std::floor(start));
    const double in_first = std::min(1.0, (first + 1 - start) * pitch / (2 * diffusion));
    shares = {in_first, 1 - in_first};
  }

  int first;
  std::array<double, 2> shares;
};

std::uint32_t word_of(const PixelModule& module, int row, int column, std::uint32_t adc) {
  // The chips of a module's two halves face each other, and are numbered around it.
  const bool is_upper = row >= chip_rows;
  const int from_first_chip = is_upper ? column : pixel::module_columns - 1 - column;
  const int chip_row = is_upper ? module_rows - 1 - row : row;
  const int chip_column = from_first_chip % chip_columns;
  const bool starts_at_upper = module.is_innermost() || (module.is_barrel && module.centre.z > 0);
  const int chip = from_first_chip / chip_columns + (is_upper == starts_at_upper ? 0 : chips_per_module / 2);

  const std::uint32_t link = (module.first_link + chip / module.chips_per_link) % pixel::links_per_fed + 1;
  const std::uint32_t roc = chip % module.chips_per_link + 1;
  const std::uint32_t address = module.is_innermost()
                                    ? chip_column << 7 | chip_row
                                    : chip_column / 2 << 8 | (2 * (chip_rows - chip_row) + chip_column % 2);
  return link << 26 | roc << 21 | address << 8 | adc;
}

/// Puts a 64-bit header and trailer around the words, padded to an even number.
PixelEvent::Fragment frame(std::uint32_t fed, int event, std::vector<std::uint32_t> words) {
  constexpr std::uint32_t header_marker = 5U << 28, trailer_marker = 10U << 28;
  words.resize(words.size() + words.size() % 2);
  words.insert(words.begin(), {fed << 8, header_marker | (event + 1)});
  words.insert(words.end(), {0, trailer_marker | static_cast<std::uint32_t>(words.size() / 2 + 1)});
  const auto bytes = std::as_bytes(std::span(words));
  return {fed, {bytes.begin(), bytes.end()}};
}

} // namespace

PixelReadout::PixelReadout(const PixelDetector& detector, float threshold)
    : detector_(&detector), threshold_(threshold),
      charges_(std::size_t{1} * detector.conditions.topology.n_rows * detector.conditions.topology.n_cols) {}

std::vector<ChargedPixel> PixelReadout::collect(std::span<const Crossing> crossings, Random& random) {
  const int n_rows = detector_->conditions.topology.n_rows;
  std::vector<ChargedPixel> pixels;
  for (auto crossing = crossings.begin(); crossing != crossings.end(); charged_.clear()) {
    const int module = crossing->module;
    for (; crossing != crossings.end() && crossing->module == module; ++crossing) deposit(*crossing, random);
    for (const int cell : charged_) {
      const double electrons = std::exchange(charges_[cell], 0) + noise * random.normal();
      if (electrons >= threshold_) pixels.push_back({module, cell % n_rows, cell / n_rows, electrons});
    }
  }
  return pixels;
}

PixelEvent PixelReadout::fragments(int event, std::span<const ChargedPixel> pixels) const {
  const std::vector<std::uint32_t>& feds = detector_->conditions.feds;
  std::vector<std::vector<std::uint32_t>> words(feds.size());
  for (const ChargedPixel& pixel : pixels) {
    const PixelModule& module = detector_->modules[pixel.module];
    words[module.first_link / pixel::links_per_fed].push_back(word_of(module, pixel.row, pixel.column, to_adc(pixel)));
  }
  PixelEvent result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    std::ranges::sort(words[i]); // By link, chip and column, as a FED sends them.
    result.fragments.push_back(frame(feds[i], event, std::move(words[i])));
  }
  return result;
}

int PixelReadout::counts(const ChargedPixel& pixel) const {
  constexpr int largest = 15;
  const pixel::UniformGain& gain = detector_->conditions.uniform_gain;
  const double linear = std::max(0.0, (pixel.electrons - gain.baseline) / gain.electrons_per_count);
  return std::min(static_cast<int>(std::min(linear, gain.kink + (linear - gain.kink) / square(gain.mode - 1))),
                  largest);
}

void PixelReadout::deposit(const Crossing& crossing, Random& random) {
  const int index = crossing.module;
  const PixelModule& module = detector_->modules[index];
  const pixel::Conditions& conditions = detector_->conditions;
  const double thickness = module.is_barrel ? conditions.barrel_thickness : conditions.endcap_thickness;
  const pixel::Vector2 shift = conditions.modules.shift[index], width = conditions.modules.charge_width[index];
  const Vector path = thickness / crossing.direction.z * crossing.direction;

  // The Lorentz drift grows with depth, so the charge still arrives along a line.
  const Vector middle = crossing.position - Vector{shift[0], shift[1]};
  const Vector line = path - Vector{width[0], width[1]};
  const int n_slices = 1 + static_cast<int>(norm(path) / slice_length);
  const double most_probable = electrons_per_cm * norm(path) / n_slices;
  for (int slice = 0; slice < n_slices; ++slice) {
    const Vector arrival = middle + ((slice + 0.5) / n_slices - 0.5) * line;
    const double moyal = -std::log(square(random.normal())); // Close to Landau's distribution.
    const double electrons = most_probable * (1 + 0.2 * moyal);
    const Sharing x(arrival.x, module.pitch_x, module.n_pitches_x), y(arrival.y, module.pitch_y, module.n_pitches_y);
    for (const int i : {0, 1}) {
      for (const int j : {0, 1}) add(module, x.first + i, y.first + j, electrons * x.shares[i] * y.shares[j]);
    }
  }
}

void PixelReadout::add(const PixelModule& module, int pitch_x, int pitch_y, double electrons) {
  if (electrons <= 0 || pitch_x < 0 || pitch_x >= module.n_pitches_x || pitch_y < 0 || pitch_y >= module.n_pitches_y)
    return;
  const pixel::Topology& topology = detector_->conditions.topology;
  const bool has_big_pixels = topology.rows_per_chip > 0;
  const int cell =
      has_big_pixels ? column_at(pitch_y) * module_rows + row_at(pitch_x) : pitch_y * topology.n_rows + pitch_x;
  if (charges_[cell] == 0) charged_.push_back(cell);
  charges_[cell] += electrons;
}

/// The inverse of the calibration.
std::uint32_t PixelReadout::to_adc(const ChargedPixel& pixel) const {
  const auto [index, row, column, electrons] = pixel;
  const auto [electrons_per_vcal, offset] =
      detector_->modules[index].is_innermost() ? std::pair(50, -670) : std::pair(47, -60);
  const pixel::Gains& gains = detector_->conditions.gains;
  const std::size_t at = gains.begin[index] + 2 * ((column * module_rows + row) / gains.rows_per_block);
  const double gain = gains.gain_min + gains.gain_step * static_cast<double>(gains.codes[at]);
  const double pedestal = gains.pedestal_min + gains.pedestal_step * static_cast<double>(gains.codes[at + 1]);
  return std::lround(std::min(255.0, pedestal + (electrons - offset) / (electrons_per_vcal * gain)));
}

} // namespace driftlane::sim
