#include "tpc/readout/encode.hpp"

#include "tpc/readout/pad_map.hpp"

#include <driftlane/tpc/pages.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <string>

namespace driftlane::tpc {
namespace {

using lib::zs::Sample;

constexpr int n_endpoints = 2;
constexpr int n_streams = lib::n_crus * n_endpoints;
constexpr std::uint32_t encodable_time_bins =
    lib::zs::orbits_per_frame * lib::zs::bc_per_orbit / lib::zs::bc_per_time_bin;

/// Where a pad is in its CRU's data; group and place are those of `Sample`.
struct Address {
  std::uint8_t endpoint;
  std::uint8_t group;
  std::uint8_t place;
};

/// By region, then by cell.
using Addresses = std::vector<std::array<Address, lib::cells_per_region>>;

Address address_of(bool is_upper_half, int group, int place) {
  return {static_cast<std::uint8_t>(is_upper_half), static_cast<std::uint8_t>(group), static_cast<std::uint8_t>(place)};
}

Addresses addresses_by_row(const lib::PadMap& map) {
  Addresses addresses(n_regions);
  for (int row = 0; row < n_rows; ++row) {
    const int region = pad_rows[row].region;
    const int middle = (map.first_row[region] + map.first_row[region + 1]) / 2;
    const int group = row - (row < middle ? map.first_row[region] : middle);
    for (int pad = 0; pad < pad_rows[row].n_pads; ++pad) {
      addresses[region][map.first_cell[row] + pad] = address_of(row >= middle, group, pad);
    }
  }
  return addresses;
}

Addresses addresses_by_link(const lib::PadMap& map) {
  Addresses addresses(n_regions);
  for (int region = 0; region < n_regions; ++region) {
    for (int fec = 0; fec < map.n_fecs[region]; ++fec) {
      for (int channel = 0; channel < lib::channels_per_fec; ++channel) {
        const int cell = map.cell_of_channel[region][fec * lib::channels_per_fec + channel];
        addresses[region][cell] = address_of(fec >= (map.n_fecs[region] + 1) / 2, fec, channel);
      }
    }
  }
  return addresses;
}

[[noreturn]] void reject(const char* column, std::size_t digit, const std::string& cause) {
  throw InputError(std::string("digits/") + column + " in row " + std::to_string(digit) + " is " + cause);
}

void check_below(const char* column, std::size_t digit, std::uint32_t value, std::uint32_t limit) {
  if (value >= limit) reject(column, digit, std::to_string(value) + ", but must be below " + std::to_string(limit));
}

std::vector<std::vector<Sample>> split_into_streams(const Digits& digits, const EncoderSettings& settings) {
  const lib::PadMap& map = lib::pad_map();
  const Addresses addresses = settings.version <= 2 ? addresses_by_row(map) : addresses_by_link(map);
  const float samples_per_count = settings.version == 1 ? 1 : 4;
  const auto largest_sample = static_cast<float>((1 << lib::zs::sample_bits(settings.version)) - 1);

  std::vector<std::vector<Sample>> streams(n_streams);
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const int sector = digits.sector[i], row = digits.row[i], pad = digits.pad[i];
    const std::uint32_t time = digits.time[i];
    const float charge = digits.adc[i];
    check_below("sector", i, sector, n_sectors);
    check_below("row", i, row, n_rows);
    check_below("pad", i, pad, pad_rows[row].n_pads);
    check_below("time", i, time, encodable_time_bins);
    if (std::isnan(charge)) reject("adc", i, "not a number");
    if (charge < settings.threshold) continue;

    const int region = pad_rows[row].region;
    const auto [endpoint, group, place] = addresses[region][map.first_cell[row] + pad];
    const auto value = static_cast<std::uint64_t>(std::min(charge * samples_per_count + 0.5F, largest_sample));
    streams[(sector * n_regions + region) * n_endpoints + endpoint].emplace_back(time, group, place, value);
  }
  return streams;
}

/// Of the samples in one cell the last in order stays, which is the largest.
lib::zs::Samples sorted_and_distinct(std::vector<Sample>& samples) {
  std::ranges::sort(samples);
  const auto repeats = std::ranges::unique(samples | std::views::reverse, {}, &Sample::cell);
  return lib::zs::Samples(samples).subspan(repeats.size());
}

} // namespace

std::vector<std::byte> encode(const Digits& digits, const EncoderSettings& settings, std::uint32_t first_orbit) {
  check_settings(settings);
  check_shape(digits);
  auto streams = split_into_streams(digits, settings);
  std::vector<std::byte> pages;
  for (int number = 0; number < n_streams; ++number) {
    const lib::zs::Stream stream{settings.version, number / n_endpoints, number % n_endpoints, first_orbit};
    lib::zs::append_pages(pages, stream, sorted_and_distinct(streams[number]));
  }
  return pages;
}

} // namespace driftlane::tpc
