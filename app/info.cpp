#include "app/parts.hpp"
#include "app/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

void describe_tables(const io::TableReader& file) {
  for (const auto& [name, value] : file.attributes())
    print_attribute(name, std::visit([](const auto& plain) { return fmt::format("{}", plain); }, value));
  for (const std::string& table : file.tables()) {
    fmt::print("{}: {}\n", table, counted(file.table_rows(table), "row"));
    for (const std::string& column : file.columns(table)) {
      fmt::print("  {:<16} {}\n", column, file.read(table, column, {}).type().name());
    }
  }
  for (const std::string& column : file.left_out()) fmt::print("{} does not hold numbers\n", column);
}

void describe_frame(const Part& part, const tpc::DecodedDigits& digits) {
  const auto identity = io::typed<io::TimeFrames>(part.outputs.front());
  fmt::print("frame {}", part.place.number.value_or(0));
  if (identity.run[0] != io::TimeFrames::unknown)
    fmt::print(", number {} of run {}", identity.counter[0], identity.run[0]);
  fmt::print(", from orbit {}", identity.first_orbit[0]);
  fmt::print(": {}, {}", counted(digits.size(), "digit"),
             counted(part.pages.in_files(digits.faults).size(), "page fault"));
  if (digits.size() > 0) {
    const auto [first, last] = std::ranges::minmax(digits.time);
    const std::set<int> sectors(digits.sector.begin(), digits.sector.end());
    fmt::print("; time bins {} to {}, in {}", first, last, counted(sectors.size(), "sector"));
  }
  fmt::print("\n");
}

void describe_pages(const Path& path) {
  const Parts parts = page_parts({&path, 1}, Configuration{});
  tpc::Decoder decode(Device::cpu());
  fmt::print("TPC pages: {}\n", counted(parts.frames.size(), "time frame"));
  while (auto part = parts.next()) {
    part->pages = part->load_pages();
    describe_frame(*part, io::blaming(path, [&] { return decode(part->pages.pages()); }));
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

void print_info(const Path& input, const Extensions& extensions) {
  const std::string_view kind = raw_kind_of(input);
  if (kind == raw_pages) describe_pages(input);
  if (kind == fed_words) describe_pixel_folder(input);
  if (kind.empty()) describe_tables(open_tables(input, extensions));
}

void print_devices() {
  static constexpr std::string_view row = "{:<10} {:<12} {}\n";
  fmt::print(row, "cpu", "available", "the default; here it is " + Device::cpu().name());
  for (const DeviceStatus& device : Device::list()) {
    fmt::print(row, device.name, device.is_available ? "available" : "unavailable", device.note);
  }
}

} // namespace driftlane::app
