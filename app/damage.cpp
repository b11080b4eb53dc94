#include "app/damage.hpp"

#include "app/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace driftlane::app {
namespace {

constexpr std::size_t most_listed = 5;

/// Lists the first few rows of a table of damage, and says where the rest are.
template <Table T, class Describe> void list_damage(const T& table, std::string_view noun, Describe describe_row) {
  for (std::size_t row = 0; row < std::min(table.size(), most_listed); ++row) warn(describe_row(row));
  if (table.size() > most_listed)
    warn(fmt::format("{} in all; see the table {}", counted(table.size(), noun), T::name));
}

} // namespace

void report_page_faults(const tpc::PageFaults& faults, std::span<const Path> files) {
  list_damage(faults, "page fault", [&](std::size_t row) {
    return fmt::format("{}: damaged page at offset {}, CRU {}: {}", files[faults.buffer[row]].string(),
                       faults.offset[row], faults.cru[row], tpc::describe(faults.cause[row]));
  });
}

void report_skipped_rows(const Column<std::uint32_t>& rows, std::string_view item, const Path& file) {
  if (rows.empty()) return;
  const std::span listed(rows.data(), std::min(rows.size(), most_listed));
  warn(fmt::format("{}: skipped {} with unusable values: {} {}{}", file.string(), counted(rows.size(), item),
                   rows.size() == 1 ? "row" : "rows", fmt::join(listed, ", "),
                   rows.size() > most_listed ? ", ..." : ""));
}

void report_pixel_damage(const pixel::FoundHits& hits, const Path& folder) {
  const pixel::DroppedFragments& dropped = hits.dropped_fragments;
  list_damage(dropped, "dropped fragment", [&](std::size_t row) {
    return fmt::format("{}: dropped the fragment of FED {} in event {}: a CRC fault or broken framing", folder.string(),
                       pixel::first_fed + dropped.fed[row], dropped.event[row]);
  });
  if (hits.errors.size() > 0) {
    warn(fmt::format("{}: {}; see the table {}", folder.string(), counted(hits.errors.size(), "error word"),
                     pixel::Errors::name));
  }
}

} // namespace driftlane::app
