#pragma once

#include <driftlane/pixel/hits.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace driftlane::lib {

/// The data words of one fragment, between its headers and its trailers.
struct FragmentWords {
  std::span<const std::byte> bytes;
  int event;
  int fed; ///< Less 1200.
};

struct FragmentIndex {
  std::vector<FragmentWords> fragments; ///< By event, then in the order of the FED list.
  pixel::DroppedFragments dropped;
};

/// Throws `InputError` for a FED list with an impossible or repeated FED.
FragmentIndex index_fragments(std::span<const pixel::RawEvent> events, std::span<const std::uint32_t> feds);

} // namespace driftlane::lib
