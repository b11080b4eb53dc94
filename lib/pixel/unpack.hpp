#pragma once

#include "core/primitives.hpp"
#include "pixel/fragments.hpp"

namespace driftlane::DRIFTLANE_BACK_END {

/// The columns of `pixel::Digis`, while the steps still write to them.
struct DigiViews {
  View<std::uint32_t> event;
  View<std::uint16_t> module, row, col, adc;
  View<std::int32_t> cluster;
};

/// Digis and hits are grouped by *place*: event * number of modules + module.
struct Places {
  int n_modules;
  int count; ///< Also the place of a word that is no pixel.
};

struct UnpackedDigis {
  DigiViews views;
  Buffer<int> place;
};

/// Turns each word into a calibrated digi, without a cluster, and lists the error words.
/// Throws `InputError` if the cabling or the gains lead outside their tables.
UnpackedDigis unpack(Executor& executor, std::span<const FragmentWords> fragments, const pixel::Conditions& conditions,
                     const Places& places, pixel::Digis& digis, pixel::Errors& errors);

} // namespace driftlane::DRIFTLANE_BACK_END
