#pragma once

#include "pixel/two_modules.hpp"
#include "sim/pixel.hpp"
#include "support/devices.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace driftlane::test {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;

struct HitsAndDigis : pixel::FoundHits {
  pixel::Digis digis;
};

/// The hits, which must be the same at once and in steps.
inline HitsAndDigis find_in(const Device& device, std::span<const pixel::RawEvent> events,
                            const pixel::Conditions& conditions, pixel::Rules rules = pixel::Rules::standalone) {
  pixel::HitFinder find(device, {rules});
  const HitsAndDigis found{find(events, conditions),
                           find.cluster(find.calibrate(find.unpack(events, conditions), conditions), conditions)};
  const pixel::FoundHits in_steps = find.build_hits(found.digis, conditions);
  CHECK(found.size() == in_steps.size());
  if (found.size() > 0) CHECK(differences<pixel::Hits>(found, in_steps).empty());
  CHECK((values(found.index.phi_bins) == values(in_steps.index.phi_bins)));
  return found;
}

inline HitsAndDigis find_in(const Device& device, const Words& fragment,
                            const pixel::Conditions& conditions = two_modules(),
                            pixel::Rules rules = pixel::Rules::standalone) {
  const std::vector<pixel::RawEvent> events{{{1200, std::as_bytes(std::span(fragment))}}};
  return find_in(device, events, conditions, rules);
}

} // namespace driftlane::test
