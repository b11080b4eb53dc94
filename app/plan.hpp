#pragma once

#include "app/conditions.hpp"

namespace driftlane::app {

/// Digits and digis are an order of magnitude larger than all else, and compressed bytes only repeat the clusters. So
/// they are written only as the last table.
[[nodiscard]] bool is_bulky(std::string_view table);

/// What a run does with its input.
struct Plan {
  std::vector<const Step*> steps;
  std::vector<Step::Input> taken; ///< From the input, raw data included.
  std::vector<std::string> kept;  ///< The input's tables that go to the output as they are.
  /// The sections of the input's record that still hold for the output.
  std::vector<std::string_view> recorded_sections;
  std::string why_redone; ///< If it starts earlier than the input's latest table.

  [[nodiscard]] bool takes(std::string_view table) const;
  /// Whether it compresses clusters, and this table is one of those that the bytes replace.
  [[nodiscard]] bool packs_away(std::string_view table) const;
  [[nodiscard]] bool keeps(std::string_view table) const;
  [[nodiscard]] bool runs(std::string_view section) const;
};

/// The fewest steps that lead to `--until`. A table of the input that was made with other conditions or settings is
/// made anew, with its recorded settings where the user gives none. Throws with the cause if there is no way.
[[nodiscard]] Plan make_plan(const Input& input, RunConditions& conditions);

} // namespace driftlane::app
