#pragma once

// What the reader and the writer of a pixel folder share: the records, as they lie in the files.

#include <driftlane/pixel/conditions.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace driftlane::io::pixel_format {

static_assert(std::endian::native == std::endian::little, "the records are copied as they are");

inline constexpr std::string_view raw_file = "raw.bin";
inline constexpr std::string_view feds_file = "fedIds.bin";
inline constexpr std::string_view cabling_file = "cablingMap.bin";
inline constexpr std::string_view gains_file = "gain.bin";
inline constexpr std::string_view geometry_file = "cpefast.bin";
inline constexpr std::string_view beam_spot_file = "beamspot.bin";

inline constexpr std::size_t n_feds = 150;
inline constexpr std::size_t slots_per_fed = pixel::links_per_fed * pixel::rocs_per_link;
inline constexpr std::size_t n_slots = n_feds * slots_per_fed;
inline constexpr std::size_t n_gain_ranges = 2000;
inline constexpr std::size_t n_ladders = 148;
inline constexpr std::size_t n_endcaps = 2;
inline constexpr std::size_t n_barrel_layers = 4;
inline constexpr std::size_t disks_per_side = 3;
inline constexpr std::size_t modules_per_group = 16;

struct FragmentHeader {
  std::uint32_t fed;
  std::uint32_t n_bytes;
};

struct CablingTrailer {
  std::uint32_t highest_slot;
  std::array<std::byte, 124> padding;
};

using GainPreamble = std::array<std::byte, 8>;

struct GainRange {
  std::uint32_t begin;
  std::uint32_t end;
  std::int32_t n_columns;
};

struct GainScales {
  float pedestal_min, pedestal_max;
  float gain_min, gain_max;
  float pedestal_step, gain_step;
  std::uint32_t rows_per_block;
  std::uint32_t n_codes;
  std::uint32_t dead_code, noisy_code;
};

struct Sensors {
  float barrel_thickness, endcap_thickness;
  float pitch_x, pitch_y;
};

struct ModuleRecord {
  std::uint8_t is_barrel;
  std::uint8_t is_at_positive_z;
  std::uint16_t layer;
  std::uint16_t index;
  std::uint16_t padding;
  std::uint32_t raw_id;
  pixel::Vector2 shift, charge_width;
  pixel::Vector3 origin, sigma_x, sigma_y, centre, u, v, w;
};
static_assert(sizeof(ModuleRecord) == 112);

/// The order of the ladders' arrays.
inline constexpr std::array ladder_columns{&pixel::Ladders::z, &pixel::Ladders::x,     &pixel::Ladders::y,
                                           &pixel::Ladders::r, &pixel::Ladders::min_z, &pixel::Ladders::max_z};

/// Layers count through the barrel, the disks at +z and those at -z.
struct LayerIndex {
  std::array<std::uint32_t, n_barrel_layers + 2 * disks_per_side + 1> first_module;
  std::array<std::uint8_t, 116> layer_of_group;
};

struct BeamSpotRecord {
  pixel::BeamSpot position;
  std::array<float, 8> shape;
};

} // namespace driftlane::io::pixel_format
