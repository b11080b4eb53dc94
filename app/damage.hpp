#pragma once

// Summaries on stderr of what a run had to leave out. Each is silent if there is nothing.

#include "app/commands.hpp"

#include <driftlane/pixel/hits.hpp>
#include <driftlane/tpc/pages.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace driftlane::app {

/// "FILE: damaged page at offset ..., CRU ...: cause"
[[nodiscard]] std::string describe_fault(const tpc::PageFaults& faults, std::size_t row, std::span<const Path> files);

/// The page faults of all frames. It keeps only the few that it will list.
class DamagedPages {
public:
  void add(const tpc::PageFaults& faults, std::span<const Path> files);
  void report() const;

private:
  std::vector<std::string> listed_;
  std::size_t count_ = 0;
};

/// Likewise, the rows of a table that a stage could not use.
class SkippedRows {
public:
  /// `rows` count from `first_row`.
  void add(const Column<std::uint32_t>& rows, std::size_t first_row = 0);
  /// `item` is what a row of the table is: "track".
  void report(std::string_view item, const Path& file) const;

private:
  std::vector<std::size_t> listed_;
  std::size_t count_ = 0;
};

void report_late_digits(std::size_t count, const Path& file);

class PixelDamage {
public:
  void add(const pixel::Damage& damage, std::size_t first_event, std::size_t first_digi);
  void report(const Path& input) const;

private:
  std::vector<std::string> listed_; // Fragment errors.
  std::size_t n_fragment_errors_ = 0, n_error_words_ = 0;
  SkippedRows skipped_digis_;
};

} // namespace driftlane::app
