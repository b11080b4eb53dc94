#pragma once

// DataDistribution's time-frame files (.tf): items of a header stack and a payload, from all detectors.

#include "io/page_frame.hpp"

namespace driftlane::io {

/// Whether a file starts as O2's headers do, be it whole or not.
[[nodiscard]] bool has_o2_signature(const Path& path);

/// Finds the TPC's pages, reading only headers. Frames are numbered as they come, through all the
/// files. Those with no pages are left out, and files with no ZS page at all are refused.
[[nodiscard]] std::vector<PageFrame> frames_of_tf_files(std::span<const Path> files);

} // namespace driftlane::io
