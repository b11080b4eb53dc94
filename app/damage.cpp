#include "app/damage.hpp"

#include "app/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace driftlane::app {
namespace {

constexpr std::size_t most_listed = 5;

/// After the first few rows of a table of damage, says where the rest are.
void point_to_rest(std::size_t count, std::string_view noun, std::string_view table) {
  if (count > most_listed) warn(fmt::format("{} in all; see the table {}", counted(count, noun), table));
}

} // namespace

std::string describe_fault(const tpc::PageFaults& faults, std::size_t row, std::span<const Path> files) {
  return fmt::format("{}: damaged page at offset {}, CRU {}: {}", files[faults.buffer[row]].string(),
                     faults.offset[row], faults.cru[row], tpc::describe(faults.cause[row]));
}

void DamagedPages::add(const tpc::PageFaults& faults, std::span<const Path> files) {
  for (std::size_t row = 0; row < faults.size() && listed_.size() < most_listed; ++row) {
    listed_.push_back(describe_fault(faults, row, files));
  }
  count_ += faults.size();
}

void DamagedPages::report() const {
  for (const std::string& line : listed_) warn(line);
  point_to_rest(count_, "page fault", tpc::PageFaults::name);
}

void SkippedRows::add(const Column<std::uint32_t>& rows, std::size_t first_row) {
  for (std::size_t i = 0; i < rows.size() && listed_.size() < most_listed; ++i) listed_.push_back(first_row + rows[i]);
  count_ += rows.size();
}

void SkippedRows::report(std::string_view item, const Path& file) const {
  if (count_ == 0) return;
  warn(fmt::format("{}: skipped {} with unusable values: {} {}{}", file.string(), counted(count_, item),
                   count_ == 1 ? "row" : "rows", fmt::join(listed_, ", "), count_ > most_listed ? ", ..." : ""));
}

void report_late_digits(std::size_t count, const Path& file) {
  if (count == 0) return;
  warn(fmt::format("{}: ignored {} after the end of the frame; see cluster.orbits and cluster.triggered", file.string(),
                   counted(count, "digit")));
}

void report_pixel_damage(const pixel::FoundHits& hits, const Path& folder) {
  const pixel::DroppedFragments& dropped = hits.dropped_fragments;
  for (std::size_t row = 0; row < std::min(dropped.size(), most_listed); ++row) {
    warn(fmt::format("{}: dropped the fragment of FED {} in event {}: a CRC fault or broken framing", folder.string(),
                     pixel::first_fed + dropped.fed[row], dropped.event[row]));
  }
  point_to_rest(dropped.size(), "dropped fragment", pixel::DroppedFragments::name);
  if (hits.errors.size() > 0) {
    warn(fmt::format("{}: {}; see the table {}", folder.string(), counted(hits.errors.size(), "error word"),
                     pixel::Errors::name));
  }
}

} // namespace driftlane::app
