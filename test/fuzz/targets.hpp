#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace driftlane::fuzz {

/// Any input must give the same result, or the same `Error`, on `scalar` and on the best back end. All else is a fault.
struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  std::vector<std::string> (*seeds)(); ///< Valid inputs to start from.
  std::size_t max_length = 20'000;     ///< Of an input, in bytes.
};

/// Bytes from outside, and the stages behind their parsers.
std::vector<Target> parser_targets();
/// Valid tables, settings and conditions, which the input edits.
std::vector<Target> stage_targets();

inline std::vector<Target> all_targets() {
  std::vector<Target> targets = parser_targets();
  for (const Target& target : stage_targets()) targets.push_back(target);
  return targets;
}

} // namespace driftlane::fuzz
