#include "io/page_files.hpp"

#include "io/tf_files.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace driftlane::io {
namespace {

/// The counter wraps, so orbits lie on a circle and only their differences have a meaning.
using Orbit = std::uint32_t;
using PageCounts = std::map<Orbit, std::size_t>;

/// Calls `visit(offset, orbit)` for each ZS page of a file, and returns the file's size.
template <class Visitor> std::size_t walk_pages(const Path& path, Visitor visit) {
  MappedFile file(path);
  try {
    tpc::for_each_page(file.bytes(), [&](std::size_t offset, Orbit orbit) {
      visit(offset, orbit);
      file.release_before(offset);
    });
  } catch (const tpc::PageChainError& error) {
    throw FileError(path, error.what());
  }
  return file.bytes().size();
}

/// Orbits with a single page and no other within `reach`: most likely a corrupted header. None, if all are such.
std::set<Orbit> lone_orbits(const PageCounts& counts, Orbit reach) {
  std::set<Orbit> lone;
  for (auto entry = counts.begin(); entry != counts.end(); ++entry) {
    const auto [orbit, n_pages] = *entry;
    const Orbit before = std::prev(entry == counts.begin() ? counts.end() : entry)->first;
    const Orbit after = (std::next(entry) == counts.end() ? counts.begin() : std::next(entry))->first;
    if (n_pages == 1 && orbit - before > reach && after - orbit > reach) lone.insert(orbit);
  }
  if (lone.size() == counts.size()) lone.clear();
  return lone;
}

/// On a circle, the earliest is the one after the widest gap.
Orbit earliest_orbit(const PageCounts& counts) {

  Orbit earliest = counts.begin()->first;
  Orbit widest_gap = 0;
  for (Orbit before = counts.rbegin()->first; const auto& [orbit, n_pages] : counts) {
    if (const Orbit gap = orbit - std::exchange(before, orbit); gap > widest_gap) {
      widest_gap = gap;
      earliest = orbit;
    }
  }
  return earliest;
}

/// Tells which frame an orbit belongs to.
class FrameGrid {
public:
  FrameGrid(std::span<const Path> files, Orbit length, std::optional<Orbit> first) : length_(length) {
    PageCounts counts;
    for (const Path& file : files) walk_pages(file, [&](std::size_t /*offset*/, Orbit orbit) { ++counts[orbit]; });
    if (counts.empty())
      throw FileError(files.front(), files.size() > 1 ? "neither it nor the files with it have a ZS page of the TPC"
                                                      : "has no ZS page of the TPC");
    lone_ = lone_orbits(counts, length);
    for (const Orbit orbit : lone_) counts.erase(orbit);
    first_ = first.value_or(earliest_orbit(counts));
  }

  [[nodiscard]] std::optional<std::uint32_t> frame_of(Orbit orbit) const {
    if (static_cast<std::int32_t>(orbit - first_) < 0 || lone_.contains(orbit)) return std::nullopt;
    return (orbit - first_) / length_;
  }

  [[nodiscard]] Orbit first_orbit_of(std::uint32_t frame) const { return first_ + frame * length_; }

private:
  Orbit length_;
  Orbit first_ = 0;
  std::set<Orbit> lone_;
};

} // namespace

std::vector<PageFrame> frames_of_page_files(std::span<const Path> files, std::uint32_t orbits,
                                            std::optional<std::uint32_t> first_orbit) {
  // Two walks, because remembering every page of the first would take memory in step with the files.
  const FrameGrid grid(files, orbits, first_orbit);
  std::map<std::optional<std::uint32_t>, std::vector<PageRange>> ranges;
  for (std::uint32_t file = 0; file < files.size(); ++file) {
    std::optional<std::uint32_t> current;
    std::size_t start = 0;
    const auto cut_at = [&](std::size_t offset) {
      ranges[current].push_back({file, start, offset - start});
      start = offset;
    };
    cut_at(walk_pages(files[file], [&](std::size_t offset, Orbit orbit) {
      const auto frame = grid.frame_of(orbit);
      if (!frame || frame == current) return;
      if (current) cut_at(offset);
      current = frame;
    }));
  }

  // A file with no page of any frame goes with the first, so that its damage is still reported.
  if (auto unplaced = ranges.extract(std::nullopt)) {
    std::vector<PageRange>& first = ranges.empty() ? ranges[0] : ranges.begin()->second;
    first.insert(first.end(), unplaced.mapped().begin(), unplaced.mapped().end());
    std::ranges::stable_sort(first, {}, &PageRange::file);
  }

  std::vector<PageFrame> frames;
  frames.reserve(ranges.size());
  for (auto& [frame, its_ranges] : ranges) {
    const std::uint32_t number = frame.value_or(0);
    frames.push_back({number, grid.first_orbit_of(number), std::move(its_ranges)});
  }
  return frames;
}

std::vector<PageFrame> frames_of_files(std::span<const Path> files, std::uint32_t orbits,
                                       std::optional<std::uint32_t> first_orbit) {
  return has_o2_signature(files.front()) ? frames_of_tf_files(files) : frames_of_page_files(files, orbits, first_orbit);
}

} // namespace driftlane::io
