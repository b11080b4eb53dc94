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

/// Calls `visit` for each ZS page of a file, and returns the file's size.
template <class Visitor> std::size_t walk_pages(const Path& path, Visitor visit) {
  MappedFile file(path);
  try {
    tpc::for_each_page(file.bytes(), [&](const tpc::PageHeader& page) {
      visit(page);
      file.release_before(page.offset);
    });
  } catch (const tpc::PageChainError& error) {
    throw FileError(path, error.what());
  }
  return file.bytes().size();
}

/// Tells which frame an orbit belongs to.
class FrameGrid {
public:
  FrameGrid(std::span<const Path> files, Orbit length, std::optional<Orbit> first) : length_(length) {
    tpc::OrbitCensus census(length);
    for (const Path& file : files) walk_pages(file, [&](const tpc::PageHeader& page) { census.add(page); });
    if (census.empty()) refuse_without_pages(files);
    lone_ = census.lone_orbits();
    first_ = first.value_or(census.first_orbit());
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
  std::map<std::uint32_t, PageFrame> found;
  for (std::uint32_t file = 0; file < files.size(); ++file) {
    std::optional<std::uint32_t> current;
    std::size_t start = 0;
    const auto cut_at = [&](std::size_t offset) {
      ranges[current].push_back({file, start, offset - start});
      start = offset;
    };
    cut_at(walk_pages(files[file], [&](const tpc::PageHeader& page) {
      const auto frame = grid.frame_of(page.orbit);
      if (!frame) return;
      found[*frame].links.set(page.link);
      found[*frame].orbits = std::max(found[*frame].orbits, page.orbit - grid.first_orbit_of(*frame) + 1);
      if (current && frame != current) cut_at(page.offset);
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
    const bool is_followed = ranges.contains(number + 1);
    frames.push_back({.number = number,
                      .first_orbit = grid.first_orbit_of(number),
                      .ranges = std::move(its_ranges),
                      .links = found[number].links,
                      .orbits = is_followed ? orbits : found[number].orbits,
                      .is_followed = is_followed});
  }
  return frames;
}

std::vector<PageFrame> frames_of_files(std::span<const Path> files, std::uint32_t orbits,
                                       std::optional<std::uint32_t> first_orbit) {
  return has_o2_signature(files.front()) ? frames_of_tf_files(files) : frames_of_page_files(files, orbits, first_orbit);
}

PageSurvey survey_page_file(const Path& file, std::uint32_t orbits) {
  const FrameGrid grid({&file, 1}, orbits, std::nullopt);
  PageSurvey survey{grid.first_orbit_of(0)};
  walk_pages(file, [&](const tpc::PageHeader& page) {
    if (!grid.frame_of(page.orbit)) return;
    survey.n_orbits = std::max(survey.n_orbits, page.orbit - survey.first_orbit + 1);
    survey.links.set(page.link);
  });
  return survey;
}

} // namespace driftlane::io
