#include "io/pixel_folder.hpp"
#include "io/pixel_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace driftlane::io {
namespace {

using namespace pixel_format;

/// Walks through a file's bytes, and never past their end. `what` names an item for the error message.
class Cursor {
public:
  Cursor(Path path, std::span<const std::byte> bytes) : path_(std::move(path)), bytes_(bytes) {}

  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] bool at_end() const { return offset_ == bytes_.size(); }

  std::span<const std::byte> take_bytes(std::size_t count, std::string_view what) {
    if (count > bytes_.size() - offset_) {
      refuse(fmt::format("truncated or of another format: {} bytes are needed for {} at offset {}, but {} are left",
                         count, what, offset_, bytes_.size() - offset_));
    }
    return bytes_.subspan(std::exchange(offset_, offset_ + count), count);
  }

  template <class T> T take(std::string_view what) {
    T value;
    std::memcpy(&value, take_bytes(sizeof(T), what).data(), sizeof(T));
    return value;
  }

  template <class T> std::vector<T> take_array(std::size_t count, std::string_view what) {
    const auto bytes = take_bytes(count * sizeof(T), what);
    std::vector<T> values(count);
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin());
    return values;
  }

  /// A count, then that many items.
  template <class T> std::vector<T> take_list(std::string_view what) {
    return take_array<T>(take<std::uint32_t>(what), what);
  }

  [[noreturn]] void refuse(std::string_view cause) const { throw FileError(path_, cause); }

private:
  Path path_;
  std::span<const std::byte> bytes_;
  std::size_t offset_ = 0;
};

template <class Record, class T> Column<T> column_of(const std::vector<Record>& records, T Record::* field) {
  std::vector<T> values(records.size());
  std::ranges::transform(records, values.begin(), field);
  return values;
}

void parse_feds(Cursor& file, pixel::Conditions& conditions) {
  conditions.feds = file.take_list<std::uint32_t>("the FED ids");
  std::array<bool, n_feds> is_listed{};
  for (const std::uint32_t fed : conditions.feds) {
    if (fed < pixel::first_fed || fed >= pixel::first_fed + n_feds) {
      file.refuse(fmt::format("FED {} is outside {} to {}", fed, pixel::first_fed, pixel::first_fed + n_feds - 1));
    }
    if (std::exchange(is_listed[fed - pixel::first_fed], true)) file.refuse(fmt::format("FED {} is listed twice", fed));
  }
}

void parse_geometry(Cursor& file, pixel::Conditions& conditions) {
  const auto sensors = file.take<Sensors>("the thicknesses and pitches");
  conditions.barrel_thickness = sensors.barrel_thickness;
  conditions.endcap_thickness = sensors.endcap_thickness;
  conditions.pitch_x = sensors.pitch_x;
  conditions.pitch_y = sensors.pitch_y;

  const auto records = file.take_list<ModuleRecord>("the modules");
  conditions.modules = {.raw_id = column_of(records, &ModuleRecord::raw_id),
                        .is_barrel = column_of(records, &ModuleRecord::is_barrel),
                        .layer = column_of(records, &ModuleRecord::layer),
                        .shift = column_of(records, &ModuleRecord::shift),
                        .charge_width = column_of(records, &ModuleRecord::charge_width),
                        .origin = column_of(records, &ModuleRecord::origin),
                        .sigma_x = column_of(records, &ModuleRecord::sigma_x),
                        .sigma_y = column_of(records, &ModuleRecord::sigma_y),
                        .centre = column_of(records, &ModuleRecord::centre),
                        .u = column_of(records, &ModuleRecord::u),
                        .v = column_of(records, &ModuleRecord::v)};

  for (const auto column : ladder_columns)
    conditions.ladders.*column = file.take_array<float>(n_ladders, "the ladders");
  conditions.endcaps.z = file.take_array<float>(n_endcaps, "the endcaps");

  const auto starts = file.take<LayerIndex>("the layers").first_module;
  if (starts.back() != records.size()) {
    file.refuse(fmt::format("it has {} modules, but its layers have {}", records.size(), starts.back()));
  }
  if (starts.front() != 0 || !std::ranges::is_sorted(starts))
    file.refuse("its layers' first modules do not rise from 0");
  if (records.empty() || records.size() >= pixel::no_module) file.refuse("it must have 1 to 9998 modules");
  std::vector<std::uint16_t> sizes(starts.size() - 1);
  for (std::size_t layer = 0; layer < sizes.size(); ++layer) sizes[layer] = starts[layer + 1] - starts[layer];
  conditions.topology.layers.n_modules = std::move(sizes);
}

void parse_cabling(Cursor& file, pixel::Conditions& conditions) {
  pixel::Cabling& cabling = conditions.cabling;
  file.take_bytes(n_slots * sizeof(std::uint32_t), "the FEDs"); // A slot's number implies its FED.
  cabling.link = file.take_array<std::uint32_t>(n_slots, "the links");
  cabling.roc = file.take_array<std::uint32_t>(n_slots, "the rocs");
  cabling.raw_id = file.take_array<std::uint32_t>(n_slots, "the raw ids");
  cabling.chip = file.take_array<std::uint32_t>(n_slots, "the chips");
  cabling.module = file.take_array<std::uint32_t>(n_slots, "the modules");
  cabling.is_bad = file.take_array<std::uint8_t>(n_slots, "the bad flags");
  cabling.highest_slot = file.take<CablingTrailer>("the highest slot").highest_slot;
  cabling.is_skipped = file.take_list<std::uint8_t>("the unpacking flags");

  if (cabling.is_skipped.size() != n_slots) {
    file.refuse(fmt::format("it has {} unpacking flags for {} slots", cabling.is_skipped.size(), n_slots));
  }
  if (cabling.highest_slot >= n_slots) {
    file.refuse(fmt::format("its highest slot is {}, but it has only {}", cabling.highest_slot, n_slots));
  }
  constexpr std::uint32_t chips_per_module = 16;
  for (std::size_t slot = 0; slot < n_slots; ++slot) {
    if (cabling.module[slot] == pixel::no_module) continue;
    if (cabling.module[slot] >= conditions.modules.size() || cabling.chip[slot] >= chips_per_module) {
      file.refuse(fmt::format("slot {} is chip {} of module {}, but {} has {} modules of {} chips", slot,
                              cabling.chip[slot], cabling.module[slot], geometry_file, conditions.modules.size(),
                              chips_per_module));
    }
  }
}

void parse_gains(Cursor& file, pixel::Conditions& conditions) {
  file.take<GainPreamble>("the preamble");
  const auto ranges = file.take_array<GainRange>(n_gain_ranges, "the modules' ranges");
  const auto scales = file.take<GainScales>("the scales");
  conditions.gains = {.begin = column_of(ranges, &GainRange::begin),
                      .end = column_of(ranges, &GainRange::end),
                      .n_columns = column_of(ranges, &GainRange::n_columns),
                      .codes = file.take_list<std::uint8_t>("the codes"),
                      .gain_min = scales.gain_min,
                      .gain_step = scales.gain_step,
                      .pedestal_min = scales.pedestal_min,
                      .pedestal_step = scales.pedestal_step,
                      .rows_per_block = scales.rows_per_block,
                      .dead_code = scales.dead_code,
                      .noisy_code = scales.noisy_code};

  if (scales.rows_per_block == 0 || scales.rows_per_block > pixel::module_rows)
    file.refuse(fmt::format("its blocks have {} rows, but need 1 to {}", scales.rows_per_block, pixel::module_rows));
  const std::size_t n_codes = conditions.gains.codes.size();
  for (std::size_t module = 0; module < std::min(conditions.modules.size(), ranges.size()); ++module) {
    if (const GainRange& range = ranges[module]; range.begin > range.end || range.end > n_codes) {
      file.refuse(fmt::format("module {} has bytes {} to {} of the codes, but there are {}", module, range.begin,
                              range.end, n_codes));
    }
  }
}

void parse_beam_spot(Cursor& file, pixel::Conditions& conditions) {
  conditions.beam_spot = file.take<BeamSpotRecord>("the beam spot").position;
}

/// The geometry comes first, since the others are checked against it.
constexpr std::array parsers{std::pair{geometry_file, &parse_geometry}, std::pair{feds_file, &parse_feds},
                             std::pair{cabling_file, &parse_cabling}, std::pair{gains_file, &parse_gains},
                             std::pair{beam_spot_file, &parse_beam_spot}};

pixel::RawEvent take_event(Cursor& file, std::size_t number) {
  pixel::RawEvent event;
  for (auto left = file.take<std::uint32_t>("an event's header"); left > 0; --left) {
    const auto [fed, n_bytes] = file.take<FragmentHeader>("a fragment's header");
    if (n_bytes % sizeof(std::uint64_t) != 0) {
      file.refuse(fmt::format("in event {}, the fragment of FED {} has {} bytes, which is not a multiple of 8", number,
                              fed, n_bytes));
    }
    event.push_back({fed, file.take_bytes(n_bytes, "a fragment")});
  }
  return event;
}

} // namespace

PixelEvents::PixelEvents(const Path& folder) : PixelEvents(folder, 0, check_input(folder / raw_file)) {}

PixelEvents::PixelEvents(const Path& folder, std::size_t offset, std::size_t size)
    : PixelEvents(folder / raw_file, read_bytes(folder / raw_file, offset, size)) {}

PixelEvents::PixelEvents(const Path& source, std::vector<std::byte> bytes) : bytes_(std::move(bytes)) {
  for (Cursor file(source, bytes_); !file.at_end();) events_.push_back(take_event(file, events_.size()));
}

void for_each_pixel_event(const Path& folder, const std::function<void(std::size_t)>& visit) {
  MappedFile mapped(folder / raw_file);
  Cursor file(folder / raw_file, mapped.bytes());
  for (std::size_t number = 0; !file.at_end(); ++number) {
    const std::size_t start = file.offset();
    take_event(file, number);
    visit(file.offset() - start);
    mapped.release_before(file.offset());
  }
}

pixel::Conditions read_pixel_conditions(const Path& folder) {
  pixel::Conditions conditions;
  for (const auto& [name, parse] : parsers) {
    const std::vector<std::byte> bytes = read_bytes(folder / name);
    Cursor file(folder / name, bytes);
    parse(file, conditions);
    if (!file.at_end()) file.refuse("it is longer than its counts say");
  }
  return conditions;
}

std::vector<Path> pixel_files(const Path& folder) {
  std::vector<Path> files{folder / raw_file};
  for (const auto& [name, parse] : parsers) files.push_back(folder / name);
  return files;
}

} // namespace driftlane::io
