#pragma once

// Page files: nothing but pages, so only their orbits tell the time frames apart.

#include "io/page_frame.hpp"

namespace driftlane::io {

/// Cuts files into frames of `orbits` orbits, reading only headers. The frames come in rising order; those with no
/// pages are left out, but there is at least one. By default, frame 0 starts where `tpc::OrbitCensus` says.
///
/// A page that is before the first orbit, or alone and more than a frame from all others, belongs to no frame.
/// It stays with its neighbours in the file, where the decoder will report it.
[[nodiscard]] std::vector<PageFrame> frames_of_page_files(std::span<const Path> files, std::uint32_t orbits,
                                                          std::optional<std::uint32_t> first_orbit = std::nullopt);

/// The same, or the frames of time-frame files if the first file is one.
[[nodiscard]] std::vector<PageFrame> frames_of_files(std::span<const Path> files, std::uint32_t orbits,
                                                     std::optional<std::uint32_t> first_orbit);

/// What a page file covers.
struct PageSurvey {
  std::uint32_t first_orbit;
  std::uint32_t n_orbits = 0;
  tpc::LinkSet links;
};

[[nodiscard]] PageSurvey survey_page_file(const Path& file, std::uint32_t orbits);

} // namespace driftlane::io
