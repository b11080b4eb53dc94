#include "app/input.hpp"
#include "app/report.hpp"
#include "app/tpc_source.hpp"
#include "io/pixel_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <sstream>

namespace driftlane::app {
namespace {

/// Text of several lines, such as the settings, is indented under its name.
void print_attribute(std::string_view name, std::string_view value) {
  if (value.find('\n') == std::string_view::npos) {
    fmt::print("{}: {}\n", name, value);
    return;
  }
  fmt::print("{}:\n", name);
  std::istringstream lines{std::string(value)};
  for (std::string line; std::getline(lines, line);) fmt::print("  {}\n", line);
}

void describe_tables(const Path& path) {
  const io::TableReader file(path);
  for (const auto& [name, value] : file.attributes()) print_attribute(name, value);
  for (const std::string& table : file.tables()) {
    fmt::print("{}: {}\n", table, counted(file.table_rows(table), "row"));
    for (const std::string& column : file.columns(table)) {
      fmt::print("  {:<16} {}\n", column, file.stored_type(io::column_path(table, column)));
    }
  }
}

void describe_frame(std::uint32_t number, const tpc::Pages& pages, const tpc::DecodedDigits& digits) {
  fmt::print("frame {}", number);
  if (pages.first_orbit) fmt::print(", from orbit {}", *pages.first_orbit);
  fmt::print(": {}, {}", counted(digits.size(), "digit"), counted(digits.faults.size(), "page fault"));
  if (digits.size() > 0) {
    const auto [first, last] = std::ranges::minmax(digits.time);
    const std::set<int> sectors(digits.sector.begin(), digits.sector.end());
    fmt::print("; time bins {} to {}, in {}", first, last, counted(sectors.size(), "sector"));
  }
  fmt::print("\n");
}

void describe_pages(const Path& path) {
  const TpcSource source = page_source({&path, 1}, Configuration{});
  tpc::Decoder decode(Device::cpu());
  fmt::print("TPC pages: {}\n", counted(source.frames.size(), "time frame"));
  for (const auto& entry : source.frames) {
    const TpcFrame frame = entry.read();
    const tpc::Pages& pages = frame.pages.pages();
    describe_frame(frame.place.number, pages, blaming({&path, 1}, [&] { return decode(pages); }));
  }
}

void describe_pixel_folder(const Path& folder) {
  std::size_t n_events = 0;
  io::for_each_pixel_event(folder, [&](std::size_t /*bytes*/) { ++n_events; });
  const pixel::Conditions conditions = io::read_pixel_conditions(folder);
  fmt::print("pixel data: {}\n", counted(n_events, "event"));
  fmt::print("{}, {}, beam spot at ({:.4g}, {:.4g}, {:.4g}) cm\n", counted(conditions.feds.size(), "FED"),
             counted(conditions.modules.size(), "module"), conditions.beam_spot.x, conditions.beam_spot.y,
             conditions.beam_spot.z);
}

} // namespace

void print_info(const Path& input) {
  switch (kind_of(input)) {
  case InputKind::pages:
  case InputKind::time_frames: describe_pages(input); break;
  case InputKind::tables: describe_tables(input); break;
  case InputKind::pixel_folder: describe_pixel_folder(input); break;
  }
}

void print_devices() {
  static constexpr std::string_view row = "{:<10} {:<12} {}\n";
  fmt::print(row, "cpu", "available", "the default; here it is " + Device::cpu().name());
  for (const DeviceStatus& device : Device::list()) {
    fmt::print(row, device.name, device.is_available ? "available" : "unavailable", device.note);
  }
}

} // namespace driftlane::app
