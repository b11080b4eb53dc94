#include "io/pixel_folder.hpp"
#include "io/pixel_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace driftlane::io {
namespace {

using namespace pixel_format;

/// The content of one file, as it is built.
class Bytes {
public:
  template <class T> void put(const T& value) { put_array(std::span(&value, 1)); }

  template <class Range> void put_array(const Range& values) {
    const auto bytes = std::as_bytes(std::span(values));
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  /// A count, then the items.
  template <class Range> void put_list(const Range& values) {
    put(static_cast<std::uint32_t>(values.size()));
    put_array(values);
  }

  [[nodiscard]] std::span<const std::byte> view() const { return bytes_; }

private:
  std::vector<std::byte> bytes_;
};

template <Table T> void check_rows(const T& table, std::size_t fewest, std::size_t most) {
  check_shape(table);
  if (table.size() < fewest || table.size() > most) {
    throw InputError(
        fmt::format("{} has {} rows, but a pixel folder holds {} to {}", T::name, table.size(), fewest, most));
  }
}

template <class T> std::vector<T> all_slots(const Column<T>& column, std::type_identity_t<T> unused) {
  std::vector<T> values(column.begin(), column.end());
  values.resize(n_slots, unused);
  return values;
}

pixel::Vector3 cross(const pixel::Vector3& a, const pixel::Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

Bytes raw_bytes(std::span<const pixel::RawEvent> events) {
  Bytes file;
  for (const pixel::RawEvent& event : events) {
    file.put(static_cast<std::uint32_t>(event.size()));
    for (const pixel::Fragment& fragment : event) {
      file.put(FragmentHeader{fragment.fed, static_cast<std::uint32_t>(fragment.bytes.size())});
      file.put_array(fragment.bytes);
    }
  }
  return file;
}

Bytes fed_bytes(const std::vector<std::uint32_t>& feds) {
  Bytes file;
  file.put_list(feds);
  return file;
}

Bytes cabling_bytes(const pixel::Cabling& cabling) {
  check_rows(cabling, 0, n_slots);
  std::vector<std::uint32_t> feds(n_slots);
  for (std::size_t slot = 1; slot < cabling.size() && slot <= cabling.highest_slot; ++slot) {
    feds[slot] = pixel::first_fed + (slot - 1) / slots_per_fed;
  }
  Bytes file;
  file.put_array(feds);
  file.put_array(all_slots(cabling.link, 0));
  file.put_array(all_slots(cabling.roc, 0));
  file.put_array(all_slots(cabling.raw_id, pixel::no_module));
  file.put_array(all_slots(cabling.chip, pixel::no_module));
  file.put_array(all_slots(cabling.module, pixel::no_module));
  file.put_array(all_slots(cabling.is_bad, 1));
  file.put(CablingTrailer{.highest_slot = cabling.highest_slot});
  file.put_list(all_slots(cabling.is_skipped, 1));
  return file;
}

Bytes gain_bytes(const pixel::Gains& gains) {
  check_rows(gains, 0, n_gain_ranges);
  std::vector<GainRange> ranges(n_gain_ranges);
  for (std::size_t module = 0; module < gains.size(); ++module) {
    ranges[module] = {gains.begin[module], gains.end[module], gains.n_columns[module]};
  }
  constexpr std::uint32_t highest_code = 253; // The two above it mark dead and noisy columns.
  Bytes file;
  file.put(GainPreamble{});
  file.put_array(ranges);
  file.put(GainScales{.pedestal_min = gains.pedestal_min,
                      .pedestal_max = gains.pedestal_min + highest_code * gains.pedestal_step,
                      .gain_min = gains.gain_min,
                      .gain_max = gains.gain_min + highest_code * gains.gain_step,
                      .pedestal_step = gains.pedestal_step,
                      .gain_step = gains.gain_step,
                      .rows_per_block = gains.rows_per_block,
                      .n_codes = highest_code,
                      .dead_code = gains.dead_code,
                      .noisy_code = gains.noisy_code});
  file.put_list(gains.codes);
  return file;
}

std::vector<ModuleRecord> module_records(const pixel::Modules& modules) {
  std::vector<ModuleRecord> records(modules.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    records[i] = {.is_barrel = modules.is_barrel[i],
                  .is_at_positive_z = static_cast<std::uint8_t>(modules.centre[i][2] > 0),
                  .layer = modules.layer[i],
                  .index = static_cast<std::uint16_t>(i),
                  .raw_id = modules.raw_id[i],
                  .shift = modules.shift[i],
                  .charge_width = modules.charge_width[i],
                  .origin = modules.origin[i],
                  .sigma_x = modules.sigma_x[i],
                  .sigma_y = modules.sigma_y[i],
                  .centre = modules.centre[i],
                  .u = modules.u[i],
                  .v = modules.v[i],
                  .w = cross(modules.u[i], modules.v[i])};
  }
  return records;
}

std::size_t layer_of(const ModuleRecord& module) {
  const std::size_t in_part = module.layer - 1;
  if (module.is_barrel != 0) return in_part;
  return n_barrel_layers + (module.is_at_positive_z != 0 ? 0 : disks_per_side) + in_part;
}

LayerIndex layer_index(const std::vector<ModuleRecord>& modules) {
  LayerIndex index{};
  for (std::size_t layer = 0; layer + 1 < index.first_module.size(); ++layer) {
    index.first_module[layer] = std::ranges::count_if(modules, [&](const auto& m) { return layer_of(m) < layer; });
  }
  index.first_module.back() = modules.size();
  for (std::size_t first = 0; first < modules.size(); first += modules_per_group) {
    index.layer_of_group[first / modules_per_group] = layer_of(modules[first]);
  }
  return index;
}

Bytes geometry_bytes(const pixel::Conditions& conditions) {
  check_rows(conditions.modules, 0, LayerIndex{}.layer_of_group.size() * modules_per_group);
  check_rows(conditions.ladders, n_ladders, n_ladders);
  check_rows(conditions.endcaps, n_endcaps, n_endcaps);
  const std::vector<ModuleRecord> records = module_records(conditions.modules);
  Bytes file;
  file.put(Sensors{conditions.barrel_thickness, conditions.endcap_thickness, conditions.pitch_x, conditions.pitch_y});
  file.put_list(records);
  for (const auto column : ladder_columns) file.put_array(conditions.ladders.*column);
  file.put_array(conditions.endcaps.z);
  file.put(layer_index(records));
  return file;
}

Bytes beam_spot_bytes(const pixel::BeamSpot& position) {
  Bytes file;
  file.put(BeamSpotRecord{.position = position});
  return file;
}

} // namespace

void write_pixel_folder(const Path& folder, std::span<const pixel::RawEvent> events,
                        const pixel::Conditions& conditions) {
  make_folder(folder);
  std::deque<PendingFile> files;
  const auto add = [&](std::string_view name, const Bytes& bytes) {
    files.emplace_back(folder / name).write(bytes.view());
  };
  add(raw_file, raw_bytes(events));
  add(feds_file, fed_bytes(conditions.feds));
  add(cabling_file, cabling_bytes(conditions.cabling));
  add(gains_file, gain_bytes(conditions.gains));
  add(geometry_file, geometry_bytes(conditions));
  add(beam_spot_file, beam_spot_bytes(conditions.beam_spot));
  for (PendingFile& file : files) file.finish();
  for (PendingFile& file : files) file.commit();
}

} // namespace driftlane::io
