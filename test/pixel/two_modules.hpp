#pragma once

// A tiny detector, and its data words.

#include <driftlane/pixel/conditions.hpp>

namespace driftlane::test {

using Words = std::vector<std::uint32_t>;

inline constexpr std::uint32_t disk_id = 0x14000000;

/// Two disk modules on links 1-2 and 3-4 of FED 1200, at x = 10 and z = 30, with their axes along x and y.
/// A count of ADC gives 47 * ADC - 60 electrons. Column 100 of module 1 is dead.
inline pixel::Conditions two_modules() {
  constexpr std::size_t n_slots = 385, codes_per_module = 4 * 416;
  Words link(n_slots), roc(n_slots), raw_id(n_slots, pixel::no_module), chip(n_slots), module = raw_id;
  for (std::uint32_t i = 0; i < 32; ++i) {
    link[i + 1] = i / 8 + 1;
    roc[i + 1] = i % 8 + 1;
    chip[i + 1] = i % 16;
    module[i + 1] = i / 16;
    raw_id[i + 1] = disk_id + i / 16;
  }
  std::vector<std::uint8_t> codes(2 * codes_per_module);
  codes[codes_per_module + 4 * 100 + 1] = 255;
  const auto both = []<class T>(T value) { return Column<T>{value, value}; };
  using pixel::Vector2, pixel::Vector3;
  auto topology = pixel::Topology::phase1();
  topology.layers = {{0, 2}, {2000, 4000}};
  return {.feds = {1200},
          .cabling = {std::move(link), std::move(roc), std::move(raw_id), std::move(chip), std::move(module),
                      std::vector<std::uint8_t>(n_slots), std::vector<std::uint8_t>(n_slots), 32},
          .gains = {{0, codes_per_module}, {codes_per_module, 2 * codes_per_module}, {416, 416}, std::move(codes), 1},
          .topology = topology,
          .modules = {{disk_id, disk_id + 1},
                      {0, 0},
                      {1, 1},
                      both(Vector2{0.001F, 0}),
                      both(Vector2{0.004F, 0}),
                      both(Vector3{0, 0, -1e6F}),
                      both(Vector3{1, 2, 3}),
                      both(Vector3{4, 5, 6}),
                      both(Vector3{10, 0, 30}),
                      both(Vector3{1, 0, 0}),
                      both(Vector3{0, 1, 0})},
          .ladders = {{4}, {4}, {1}, {9}, {-20}, {20}},
          .endcaps = {{30, -30}},
          .beam_spot = {1, 0, 2}};
}

inline std::uint32_t word(std::uint32_t link, std::uint32_t roc, std::uint32_t rest) {
  return link << 26U | roc << 21U | rest;
}

inline std::uint32_t pixel_word(std::uint32_t module, std::uint32_t row, std::uint32_t column, std::uint32_t adc) {
  const bool is_upper = row >= 80;
  const std::uint32_t chip = is_upper ? 8 + column / 52 : 7 - column / 52;
  const std::uint32_t r = is_upper ? 159 - row : row, c = is_upper ? column % 52 : 51 - column % 52;
  return word(1 + 2 * module + chip / 8, 1 + chip % 8, c / 2 << 16U | (2 * (80 - r) + c % 2) << 8U | adc);
}

inline Words framed(Words words) {
  words.resize(words.size() + words.size() % 2);
  words.insert(words.begin(), {1200U << 8U, 0x50000000});
  words.insert(words.end(), {0, 0xA0000000 | static_cast<std::uint32_t>(words.size() / 2 + 1)});
  return words;
}

/// With made-up tables for the cmssw rules: 10 + bin microns in x, 40 + bin for one pixel, 20 + bin in y; and factors
/// of 1 + bin in x and 2 + bin in y, in bins of 10,000 electrons.
inline pixel::Conditions with_error_tables(pixel::Conditions conditions) {
  const std::size_t n = conditions.modules.size();
  const auto by_bin = [n]<class T>(int n_bins, T first, T step) {
    std::vector<T> column(n * n_bins);
    for (std::size_t i = 0; i < column.size(); ++i)
      column[i] = static_cast<T>(first + static_cast<T>(i % n_bins) * step);
    return column;
  };
  using Byte = std::uint8_t;
  conditions.error_bins = {by_bin(16, Byte{10}, Byte{1}), by_bin(16, Byte{40}, Byte{1}), by_bin(16, Byte{20}, Byte{1})};
  conditions.charge_bins = {by_bin(5, 1.0F, 1.0F), by_bin(5, 2.0F, 1.0F), by_bin(5, 0, 10000)};
  pixel::Modules& modules = conditions.modules;
  modules.pixmx = std::vector<std::uint16_t>(n, 5000);
  modules.ape_xx = std::vector(n, 1e-6F);
  modules.ape_yy = std::vector(n, 2e-6F);
  modules.sx2 = std::vector<Byte>(n, 70);
  modules.sy1 = std::vector<Byte>(n, 80);
  modules.sy2 = std::vector<Byte>(n, 90);
  return conditions;
}

} // namespace driftlane::test
