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
  warn(fmt::format("{}: skipped {} with unusable values{}: {} {}{}", file.string(), counted(count_, item),
                   item == "point" ? " or off the pad rows" : "", count_ == 1 ? "row" : "rows",
                   fmt::join(listed_, ", "), count_ > most_listed ? ", ..." : ""));
}

void report_late_digits(std::size_t count, const Path& file) {
  if (count == 0) return;
  warn(fmt::format("{}: ignored {} after the end of the frame; see cluster.orbits and cluster.triggered", file.string(),
                   counted(count, "digit")));
}

void PixelDamage::add(const pixel::Damage& damage, std::size_t first_event, std::size_t first_digi) {
  const pixel::FragmentErrors& faults = damage.fragment_errors;
  for (std::size_t row = 0; row < faults.size() && listed_.size() < most_listed; ++row) {
    listed_.push_back(fmt::format("{} the fragment of FED {} in event {}, which has error {}",
                                  faults.is_dropped[row] != 0 ? "dropped" : "kept", pixel::first_fed + faults.fed[row],
                                  first_event + faults.event[row], faults.type[row]));
  }
  n_fragment_errors_ += faults.size();
  n_error_words_ += damage.errors.size();
  skipped_digis_.add(damage.skipped_digis, first_digi);
}

void PixelDamage::report(const Path& input) const {
  for (const std::string& line : listed_) warn(fmt::format("{}: {}", input.string(), line));
  point_to_rest(n_fragment_errors_, "fragment error", pixel::FragmentErrors::name);
  if (n_error_words_ > 0)
    warn(fmt::format("{}: {}; see the table {}", input.string(), counted(n_error_words_, "error word"),
                     pixel::Errors::name));
  skipped_digis_.report("digi", input);
}

} // namespace driftlane::app
