#pragma once

// Summaries on stderr of what a run had to leave out. Each is silent if there is nothing.

#include "app/commands.hpp"

#include <driftlane/pixel/hits.hpp>
#include <driftlane/tpc/pages.hpp>

#include <span>
#include <string_view>

namespace driftlane::app {

void report_page_faults(const tpc::PageFaults& faults, std::span<const Path> files);

/// `item` is what a row of the table is: "track".
void report_skipped_rows(const Column<std::uint32_t>& rows, std::string_view item, const Path& file);

void report_pixel_damage(const pixel::FoundHits& hits, const Path& folder);

} // namespace driftlane::app
