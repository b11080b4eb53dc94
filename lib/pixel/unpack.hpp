#pragma once

#include "pixel/calibration.hpp"
#include "pixel/fragments.hpp"

namespace driftlane::DRIFTLANE_BACK_END::pixels {

/// Turns each data word into a pixel with its ADC count. It keeps its memory from call to call.
class Unpacker {
public:
  explicit Unpacker(pixel::Rules rules) : rules_(rules) {}

  /// A fragment's words, and their rows among the pixels.
  struct Stretch {
    View<const int> words;
    int begin, end;
    FragmentIndex::Origin origin;
  };

  /// It lists the errors in `damage`. If they are given, it applies `calibration` while a fragment is in the cache, and
  /// fills `event_column`. Throws `InputError` if the cabling leads outside the detector.
  Pixels operator()(Executor& executor, std::span<const pixel::RawEvent> events, const pixel::Conditions& conditions,
                    pixel::Damage& damage, const Calibration* calibration, Column<std::uint32_t>* event_column);

private:
  pixel::Rules rules_;
  FragmentIndex index_;
  std::vector<Stretch> stretches_;
};

} // namespace driftlane::DRIFTLANE_BACK_END::pixels
