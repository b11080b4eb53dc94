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

PixelReadout::PixelReadout(pixel::Conditions conditions, std::vector<PixelModule> modules, float threshold)
    : conditions_(std::move(conditions)), modules_(std::move(modules)), threshold_(threshold),
      charges_(module_rows * pixel::module_columns) {}

PixelEvent PixelReadout::operator()(int event, std::span<const Crossing> crossings, Random& random) {
  std::vector<std::vector<std::uint32_t>> words(conditions_.feds.size());
  for (auto crossing = crossings.begin(); crossing != crossings.end();) {
    const int index = crossing->module;
    for (; crossing != crossings.end() && crossing->module == index; ++crossing) deposit(*crossing, random);
    read_module(index, words[modules_[index].first_link / pixel::links_per_fed], random);
  }
  PixelEvent result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    result.fragments.push_back(frame(conditions_.feds[i], event, std::move(words[i])));
  }
  return result;
}

void PixelReadout::deposit(const Crossing& crossing, Random& random) {
  const int index = crossing.module;
  const double thickness = modules_[index].is_barrel ? conditions_.barrel_thickness : conditions_.endcap_thickness;
  const pixel::Vector2 shift = conditions_.modules.shift[index], width = conditions_.modules.charge_width[index];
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
    const Sharing x(arrival.x, conditions_.pitch_x, pitches_x), y(arrival.y, conditions_.pitch_y, pitches_y);
    for (const int i : {0, 1}) {
      for (const int j : {0, 1}) collect(x.first + i, y.first + j, electrons * x.shares[i] * y.shares[j]);
    }
  }
}

void PixelReadout::collect(int pitch_x, int pitch_y, double electrons) {
  if (electrons <= 0 || pitch_x < 0 || pitch_x >= pitches_x || pitch_y < 0 || pitch_y >= pitches_y) return;
  const int cell = column_at(pitch_y) * module_rows + row_at(pitch_x);
  if (charges_[cell] == 0) charged_.push_back(cell);
  charges_[cell] += electrons;
}

void PixelReadout::read_module(int index, std::vector<std::uint32_t>& words, Random& random) {
  const auto n_earlier = std::ssize(words);
  for (const int cell : charged_) {
    const double electrons = std::exchange(charges_[cell], 0) + noise * random.normal();
    if (electrons < threshold_) continue;
    const int row = cell % module_rows, column = cell / module_rows;
    words.push_back(word_of(modules_[index], row, column, to_adc(index, row, column, electrons)));
  }
  charged_.clear();
  std::sort(words.begin() + n_earlier, words.end()); // By link, chip and column, as a FED sends them.
}

/// The inverse of the calibration.
std::uint32_t PixelReadout::to_adc(int index, int row, int column, double electrons) const {
  const auto [electrons_per_vcal, offset] = modules_[index].is_innermost() ? std::pair(50, -670) : std::pair(47, -60);
  const pixel::Gains& gains = conditions_.gains;
  const std::size_t at = gains.begin[index] + 2 * ((column * module_rows + row) / gains.rows_per_block);
  const double gain = gains.gain_min + gains.gain_step * static_cast<double>(gains.codes[at]);
  const double pedestal = gains.pedestal_min + gains.pedestal_step * static_cast<double>(gains.codes[at + 1]);
  return std::lround(std::min(255.0, pedestal + (electrons - offset) / (electrons_per_vcal * gain)));
}

} // namespace driftlane::sim
